"""A copy of what a caller sent, with `<LABEL>` in each tag's place."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, overload

from probeserve.shapes.fields import json_of
from probeserve.shapes.names import ARGUMENTS
from probeserve.shapes.paths import Steps, replaced, steps_of, value_at
from probeserve.tags.covers import Cover, covered
from probeserve.tags.json_text import covered_json, is_json, is_object_or_array

Tags = Iterable[Mapping[str, Any]]


@overload
def masked(sent: str, tags: Tags) -> str: ...  # type: ignore[overload-overlap]
@overload
def masked(sent: Sequence[Any], tags: Tags) -> list[Any]: ...
def masked(sent: str | Sequence[Any], tags: Tags) -> str | list[Any]:
    """The tags have places as they were sent, and may overlap. Messages may have any shape."""
    if isinstance(sent, str):
        return covered(sent, map(_cover_of, tags))
    covers: dict[Steps, list[Cover]] = {}
    for tag in tags:
        covers.setdefault(steps_of(tag["message"], tag.get("field")), []).append(_cover_of(tag))
    values = {at: _covered_value(value_at(sent, at), own, at) for at, own in covers.items()}
    return list(replaced(sent, values))


def _cover_of(tag: Mapping[str, Any]) -> Cover:
    return Cover(tag["start"], tag["end"], tag["label"])


def _covered_value(value: Any, covers: list[Cover], at: Steps) -> Any:
    if not isinstance(value, str):
        return json.loads(covered_json(json_of(value), covers))
    stays_json = is_json(value) if at[-1] in ARGUMENTS else is_object_or_array(value)
    return covered_json(value, covers) if stays_json else covered(value, covers)
