"""A probe as one safetensors file: weights, directions, and the card in the metadata."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from probeserve.errors import InvalidInput, quote
from probeserve.probes.heads import make_head
from probeserve.probes.thresholds import thresholds_of
from probeserve.probes.versions import NEWEST, lowest_version
from probeserve.types import ProbeCard

FORMAT = "probeserve-probe"

_DIRECTIONS = "directions."

Tensors = Mapping[str, np.ndarray]


class StoredProbe(NamedTuple):
    card: ProbeCard
    weights: bytes
    directions: bytes | None


def write(probe: StoredProbe) -> bytes:
    tensors = load(probe.weights)
    version = lowest_version(probe.card, tensors)
    if probe.directions:
        tensors |= {_DIRECTIONS + name: x for name, x in load(probe.directions).items()}
    card = json.dumps(probe.card)
    metadata = {"format": FORMAT, "format_version": str(version), "card": card}
    return save(tensors, metadata | {"sha256": checksum(card, tensors)})


def read(path: Path) -> StoredProbe:
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            _check_format(metadata)
            tensors = file.get_tensors()
        if checksum(metadata["card"], tensors) != metadata["sha256"]:
            raise damaged("its contents do not match its checksum")
        card = json.loads(metadata["card"])
        weights = {n: x for n, x in tensors.items() if not n.startswith(_DIRECTIONS)}
        axes = {n.removeprefix(_DIRECTIONS): x for n, x in tensors.items() if n not in weights}
        if not weights or not all(np.isfinite(x).all() for x in tensors.values()):
            raise damaged("its weights are missing or not finite")
        flagged = [threshold["label"] for threshold in thresholds_of(card)]
        if not set(flagged) <= set(card["labels"]):
            raise damaged("its threshold is for a label that it lacks")
        head = make_head(card["task"], card["labels"])
        if flagged and head.categories not in ([], flagged):
            raise damaged("it has no threshold for some categories")
        if head.is_per_token != bool(card.get("tag_threshold")) or (flagged and head.is_per_token):
            raise damaged("its threshold does not suit its task")
        _check_tagging(card, head.is_per_token)
    except SafetensorError as error:
        raise damaged(f"it is not a whole safetensors file: {quote(str(error))}") from None
    except (KeyError, IndexError, TypeError, ValueError, RecursionError):
        raise damaged("its card cannot be read") from None
    return StoredProbe(card, save(weights), save(axes) if axes else None)


def checksum(card: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(card.encode())
    for name, x in sorted(tensors.items()):
        digest.update(f"\n{name} {x.dtype.name} {list(x.shape)}\n".encode() + x.tobytes())
    return digest.hexdigest()


def _check_tagging(card: ProbeCard, is_per_token: bool) -> None:
    """Large margins do no harm, since a window gives at most a quarter of itself to each."""
    margins = card.get("margins", [0, 0])
    if len(margins) != 2 or not all(type(size) is int and size >= 0 for size in margins):
        raise damaged("its margins are not two counts of tokens")
    if any(margins) and not is_per_token:
        raise damaged("it has margins, which only a tagging probe may have")
    if is_per_token and not card["labels"]:
        raise damaged("it has no labels")
    if is_per_token and not 0 <= card["tag_threshold"]["value"] <= 1:
        raise damaged("its threshold is not from 0 to 1")


def _check_format(metadata: Mapping[str, str]) -> None:
    if metadata.get("format") != FORMAT:
        reason = "this safetensors file is not an exported probe"
        raise InvalidInput("not_a_probe_file", reason, "file")
    if (version := int(metadata["format_version"])) > NEWEST:
        reason = f"the format version is {quote(version)}, and the newest known is {NEWEST}"
        raise InvalidInput("probe_format_newer", f"{reason}; upgrade probeserve", "file")


def damaged(how: str) -> InvalidInput:
    return InvalidInput("probe_file_damaged", f"the probe file is damaged: {how}", "file")
