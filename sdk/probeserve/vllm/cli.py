"""`probeserve-vllm serve`: our own flags. All others go to `vllm serve`."""

import argparse
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from probeserve.errors import InvalidInput, ProbeserveError, listed, quote
from probeserve.types import Role
from probeserve.vllm.adapter.versions import check_version
from probeserve.vllm.settings import ProbeSettings, Settings


def main() -> None:
    try:
        settings, for_vllm = parse(sys.argv[1:])
        if not find_spec("vllm"):
            raise InvalidInput("vllm_missing", "vLLM is not installed in this environment")
        check_version()
        for name, probe in settings["probes"].items():  # before the slow imports
            if not Path(probe["path"]).is_file():
                reason = f"--probe {name}: there is no file at {probe['path']}"
                raise InvalidInput("not_a_probe_file", reason)
        from probeserve.vllm.adapter.launch import serve

        serve(settings, for_vllm)
    except ProbeserveError as error:
        sys.exit(f"probeserve-vllm: {error.code}: {error}")


def parse(arguments: Sequence[str]) -> tuple[Settings, list[str]]:
    """Also gives the arguments that are vLLM's, the model among them."""
    given, for_vllm = _parser().parse_known_args(arguments)
    files = _by_name("--probe", "FILE", given.probe)
    roles = _by_name("--probe-roles", "ROLE", given.probe_roles)
    for flag, names in (("--stop-on", given.stop_on), ("--probe-roles", roles)):
        if unknown := [name for name in names if name not in files]:
            reason = f"{flag} names {listed(unknown)}, and the probes are {listed(files)}"
            raise InvalidInput("invalid_request", reason)
    probes = {
        name: ProbeSettings(
            path=str(Path(file).expanduser().absolute()),
            roles=_roles(roles[name]) if name in roles else None,
            stops=name in given.stop_on,
        )
        for name, file in files.items()
    }
    return Settings(probes=probes, allows_other_weights=given.allow_other_weights), for_vllm


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="probeserve-vllm", allow_abbrev=False)
    about = "Runs `vllm serve`, and adds the scores of exported probes to its replies."
    serve = parser.add_subparsers(required=True).add_parser(
        "serve",
        help=about,
        description=about,
        usage="probeserve-vllm serve MODEL --probe NAME=FILE [options] [any flag of vllm serve]",
        allow_abbrev=False,
    )
    for flag, value, meaning in (
        ("--probe", "NAME=FILE", "an exported probe, and its name in replies"),
        ("--stop-on", "NAME", "end a reply once this probe flags it, or cannot score it"),
        ("--probe-roles", "NAME=ROLE,...", "the turns that this probe scores, in place of its own"),
    ):
        serve.add_argument(
            flag,
            action="append",
            default=[],
            required=flag == "--probe",
            metavar=value,
            help=f"{meaning}; may be repeated",
        )
    serve.add_argument(
        "--allow-other-weights",
        action="store_true",
        help="start even if the model's activations are not those that a probe was trained on",
    )
    return parser


def _by_name(flag: str, kind: str, pairs: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if not (name and value):
            reason = f"{flag} takes NAME={kind}; received {quote(pair)}"
            raise InvalidInput("invalid_request", reason)
        if name in found:
            raise InvalidInput("invalid_request", f"{flag} names {quote(name)} twice")
        found[name] = value
    return found


def _roles(text: str) -> list[Role]:
    known: dict[str, Role] = {role: role for role in get_args(Role)}
    names = [name.strip() for name in text.split(",")]
    if unknown := [name for name in names if name not in known]:
        reason = f"--probe-roles takes {', '.join(known)}; received {listed(unknown)}"
        raise InvalidInput("invalid_request", reason)
    return [known[name] for name in names]
