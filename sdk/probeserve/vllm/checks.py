"""Whether the served model is each probe's own, as far as can be told before it is loaded."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import try_to_load_from_cache

from probeserve.errors import InvalidInput
from probeserve.local.checks import check_shape, checked_encoder, precision_warnings
from probeserve.models.revisions import fingerprint
from probeserve.types import Message, Notice
from probeserve.vllm.probes import ServedProbe, ServedProbes, blamed


class ServedModel(NamedTuple):
    name: str  # on the hub, or a folder
    revision: str | None
    config: Any  # transformers'
    tokenizer: Any
    dtype: str


def check_probes(probes: ServedProbes, model: ServedModel) -> list[str]:
    """Returns the warnings."""
    warnings = []
    for name, served in probes.by_name.items():
        try:
            found = list(_check(served, model))
        except InvalidInput as error:
            raise blamed(error, name) from None
        warnings += [f"{one['code']}: --probe {name}: {one['message']}" for one in found]
    return warnings


def _check(served: ServedProbe, model: ServedModel) -> Iterator[Notice]:
    card = served.probe.card
    check_shape(served.probe, model.config)
    checked_encoder(card, model.tokenizer, [[Message(role="user", content="")]])
    if (revision := _revision(model, card["revision"])) != card["revision"]:
        fact = f"the probe was trained on {card['model']} at {card['revision']}"
        yield Notice(
            code="revision_mismatch", message=f"{fact}, and this is {model.name} at {revision}"
        )
    yield from precision_warnings(card, model.dtype)
    if served.stops and not served.probe.form.signs:
        fact = f"a {card['method']} probe can flag a harmless reply by its first few tokens"
        yield Notice(code="stops_early", message=f"{fact}; stop on a rolling monitor")


def _revision(model: ServedModel, wanted: str) -> str:
    """The hub's cache names its folders by commit."""
    folder = Path(model.name)
    if not folder.is_dir():
        config = try_to_load_from_cache(model.name, "config.json", revision=model.revision)
        return Path(config).parent.name if isinstance(config, str) else "an unknown revision"
    if not wanted.startswith("sha256:"):
        return wanted if folder.resolve().name == wanted else "an unknown revision"
    return _fingerprint(folder)


_fingerprint = cache(fingerprint)  # it reads all the weights
