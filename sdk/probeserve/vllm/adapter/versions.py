"""The releases of vLLM that have been tested. docs/vllm.md says how far."""

from importlib.metadata import version

from probeserve.errors import InvalidInput

TESTED = ("0.32", "0.33", "0.34", "0.35", "0.36")


def check_version(found: str | None = None) -> None:
    found = found or version("vllm")
    if ".".join(found.split(".")[:2]) not in TESTED:
        fact = f"this is vLLM {found}, and probeserve-vllm follows {TESTED[0]} to {TESTED[-1]}"
        raise InvalidInput("vllm_unsupported", f"{fact}; install one of those")
