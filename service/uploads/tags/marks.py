"""A cell that lists tags by their offsets, under the names that tools give the parts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from probeserve.errors import InvalidInput, quote
from probeserve.tags.strings import Place
from probeserve.types import Advice
from schemas.tags import MAX_TAGS
from service.uploads.cells import as_label, as_offset, invalid, parse_printed
from service.uploads.columns import simplify
from service.uploads.table import is_blank

# For each part, its names from the surest down. Beside spaCy's `start_char`, `start` counts tokens.
_NAMES = {
    "start": "startchar charstart start startoffset begin startposition startindex beginoffset",
    "end": "endchar charend end endoffset stop endposition endindex",
    "label": "label labels entitytype entitygroup labeltype type tag category class entity",
    "quote": "text quote spantext entityvalue mention value",
    "message": "message",
    "field": "field",
}
_SHAPES = "an object with a start, an end and a label, or a list of those three"
NAME_THE_NUMBERS = Advice(option="tag_names")


class Mark(NamedTuple):
    """A tag as the file has it. What its offsets count is not yet known."""

    start: int
    end: int
    label: object
    quote: str | None
    place: Place


def as_list(cell: object) -> list[Any] | None:
    found = parse_printed(cell)
    return found if isinstance(found, list) else None


def is_mark(item: object) -> bool:
    parts = _parts_of(item)
    return "label" in parts and all(type(parts.get(edge)) is int for edge in ("start", "end"))


def is_quoted(item: object) -> bool:
    return "quote" in _parts_of(item)


def read_marks(items: Sequence[object], names: Sequence[str]) -> list[Mark]:
    if len(items) > MAX_TAGS:
        raise invalid(f"it has {len(items)} tags; the limit is {MAX_TAGS}")
    marks = []
    for at, item in enumerate(items):
        try:
            marks.append(_mark(item, names))
        except InvalidInput as error:
            raise invalid(f"tags[{at}] {error.message}", *error.advice) from None
    return marks


def named(label: object, names: Sequence[str]) -> object:
    """A number is a position among the names, if there are any."""
    if not names or type(number := as_offset(label)) is not int:
        return label
    if not 0 <= number < len(names):
        reason = f"has the number {number}, but only 0 to {len(names) - 1} have names"
        raise invalid(reason, NAME_THE_NUMBERS)
    return names[number]


def _mark(item: object, names: Sequence[str]) -> Mark:
    parts = _parts_of(item)
    if not {"start", "end", "label"} <= parts.keys():
        raise invalid(f"must be {_SHAPES}; it is {quote(item)}")
    for part in ("start", "end", "message"):
        if type(parts.get(part, 0)) is not int:
            raise invalid(f"must have a whole number as its {part}; it has {quote(parts[part])}")
    if not isinstance(parts.get("field", ""), str):
        raise invalid(f"must have a string as its field; it has {quote(parts['field'])}")
    labels = parts["label"] if isinstance(parts["label"], list) else [parts["label"]]
    if len(labels) != 1:
        raise invalid(f"has the labels {quote(labels)}; a character may have only one tag")
    label = as_label(named(labels[0], names))
    return Mark(parts["start"], parts["end"], label, parts.get("quote"), Place.of(parts))


def _parts_of(item: object) -> dict[str, Any]:
    if isinstance(item, list | tuple) and len(item) in (3, 4):
        item = dict(zip(("start", "end", "label", "quote"), item, strict=False))
    if not isinstance(item, Mapping):
        return {}
    filled = {simplify(key): value for key, value in item.items() if not is_blank(value)}
    if "entity" in filled:  # Rasa's `value` is what the passage means, and not what it says
        filled.pop("value", None)
    parts = {}
    for part, names in _NAMES.items():
        if name := next((name for name in names.split() if name in filled), None):
            is_number = part in ("start", "end", "message")
            parts[part] = as_offset(filled[name]) if is_number else filled[name]
    if not isinstance(parts.get("quote", ""), str):
        del parts["quote"]
    return parts
