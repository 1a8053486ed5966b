"""A row's missed and false tags. They are not stored, since only its data set has its text."""

from collections.abc import Mapping, Sequence
from typing import Any

from probeserve.messages import MessageString
from probeserve.tags.strings import AnyTag, Place, strings_in
from probeserve.tags.tallies import unmatched
from service.exports.filters import Row


def has_tagger(row: Row) -> bool:
    return any("tags" in found for found in row.get("predictions", {}).values())


def with_wrong_tags(row: Row) -> Row:
    """`row` has been joined to its input."""
    if "tags" not in row or not has_tagger(row):
        return row
    known, strings = row["tags"], strings_in(row.get("text") or row["messages"])
    predictions = dict(row["predictions"])
    for name, found in row["predictions"].items():
        if "tags" in found:
            predictions[name] = found | {
                "missed_tags": _quoted(unmatched(known, found["tags"]), strings),
                "false_tags": _quoted(unmatched(found["tags"], known), strings),
            }
    return row | {"predictions": predictions}


def as_if_tagged(sample: Row) -> Row:
    """With the fields that any row may have, whether or not this one has known tags."""
    empty: Row = {"missed_tags": [], "false_tags": []}
    found = sample.get("predictions", {}).items()
    return sample | {"predictions": {k: one | empty if "tags" in one else one for k, one in found}}


def _quoted(tags: Sequence[AnyTag], strings: Mapping[Place, MessageString]) -> list[dict[str, Any]]:
    return [{**tag, "text": strings[Place.of(tag)].text[tag["start"] : tag["end"]]} for tag in tags]
