"""Tokens with a tag each, as a text with tagged passages."""

import re
from collections.abc import Iterator, Sequence

import regex

from probeserve.errors import InvalidInput, quote
from service.uploads.cells import as_name, as_offset, invalid
from service.uploads.tags.counting import Edges
from service.uploads.tags.marks import NAME_THE_NUMBERS, as_list, named

OUTSIDE = "O"
# BIO and IOB1; E and S of BIOES; L and U of BILOU; M of BMES.
PREFIXED = re.compile(r"([BIESLUM])-(.+)|([BI])(?:_(.+))?")

_UNNAMED = "entity"  # for a bare B or I
_GAP = re.compile(r"\s*")
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}\u3001-\u303f\uff01-\uff65]"
)


def as_tokens(cell: object) -> list[str] | None:
    found = as_list(cell)
    return found if found and all(isinstance(token, str) for token in found) else None


def joined(tokens: Sequence[str]) -> str:
    """By spaces, except within the scripts that have none."""
    parts: list[str] = []
    for token in filter(None, map(str.strip, tokens)):
        if parts and not (_UNSPACED.match(parts[-1][-1]) and _UNSPACED.match(token[0])):
            parts.append(" ")
        parts.append(token)
    return "".join(parts)


def locate(tokens: Sequence[str], text: str) -> list[Edges] | None:
    """None unless the text is these tokens, with only spaces between them."""
    found, end = [], 0
    for token in map(str.strip, tokens):
        start = _GAP.match(text, end).end() if token else end  # type: ignore[union-attr]
        if not text.startswith(token, start):
            return None
        found.append((start, end := start + len(token)))
    return None if text[end:].strip() else found


def read_token_tags(
    tags: Sequence[object], places: Sequence[Edges], names: Sequence[str]
) -> list[dict[str, object]]:
    if len(tags) != len(places):
        raise invalid(f"it has {len(places)} tokens but {len(tags)} tags")
    found: list[dict[str, object]] = []
    for label, run in _runs([_spelled(at, tag, names) for at, tag in enumerate(tags)]):
        if filled := [places[at] for at in run if places[at][0] < places[at][1]]:
            found.append({"start": filled[0][0], "end": filled[-1][1], "label": label})
        else:
            raise invalid(f"token {run[0]} has the tag {quote(label)}, but holds only spaces")
    return found


def _spelled(at: int, tag: object, names: Sequence[str]) -> str:
    if tag == OUTSIDE:  # most are
        return OUTSIDE
    if not names and type(as_offset(tag)) is int:
        reason = "its tags are numbers, and the file does not say what they stand for"
        raise invalid(reason, NAME_THE_NUMBERS)
    try:
        tag = named(tag, names)
    except InvalidInput as error:
        raise invalid(f"token {at} {error.message}", *error.advice) from None
    if not (isinstance(tag, str) and tag.strip()):
        raise invalid(f"token {at} must have a tag such as O or B-PER; it has {quote(tag)}")
    return str(as_name(tag))


def _runs(tags: Sequence[str]) -> Iterator[tuple[str, range]]:
    """One rule serves every scheme: a tag goes on with an open passage, or else starts one."""
    label, first = None, 0
    for at, tag in enumerate([*tags, OUTSIDE]):
        prefix, own = _split(tag)
        if label is not None and (own != label or prefix in "BSU"):
            yield label, range(first, at)
            label = None
        if label is None:
            label, first = own, at
        if label is not None and prefix in "ELSU":
            yield label, range(first, at + 1)
            label = None


def _split(tag: str) -> tuple[str, str | None]:
    if found := PREFIXED.fullmatch(tag):
        return found[1] or found[3], found[2] or found[4] or _UNNAMED
    return "I", None if tag == OUTSIDE else tag
