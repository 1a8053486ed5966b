"""Masking JSON so that it is still JSON. Only what is inside keys and values is replaced."""

import json
import re
from collections.abc import Iterable

from probeserve.tags.covers import Cover, apart, covered, within

# A character beyond U+FFFF is escaped as a pair, which must not be divided.
ESCAPE = re.compile(r"(?i:\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|\\u[\da-f]{4})|\\.", re.ASCII)
_TOKEN = re.compile(
    r'"(?P<string>[^"\\]*(?:\\.[^"\\]*)*)"?(?P<colon>\s*:)?|(?P<bare>[^\s,:\[\]{}"]+)|[{}]'
)
_OPENING = re.compile(r"\s*[\[{]")


def is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str, strict=False)
    except RecursionError:  # too deep for Python, but perhaps not for its reader
        return True
    except ValueError:
        return False
    return True


def is_object_or_array(text: str) -> bool:
    return bool(_OPENING.match(text)) and is_json(text)


def covered_json(text: str, covers: Iterable[Cover]) -> str:
    """A number, `true` or `null` that is masked becomes a string."""
    escaped = [cover._replace(label=_escaped(cover.label)) for cover in apart(covers)]
    parts, done, objects = [], 0, [_Keys()]
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            objects.append(_Keys())
        elif token[0] == "}":
            del objects[max(len(objects) - 1, 1) :]
        else:
            start, end = token.span("bare" if token["bare"] else "string")
            old = new = text[start:end]
            if own := list(within(escaped, start, end)):
                new = f'"{covered(old, own)}"' if token["bare"] else _covered_string(old, own)
            if token["colon"]:
                new = objects[-1].distinct(old, new)
            if new != old:
                parts += [text[done:start], new]
                done = end
    return "".join([*parts, text[done:]])


class _Keys:
    """Of one object. Two keys that were masked alike would lose a value, so they are numbered."""

    def __init__(self) -> None:
        self._old_by_new: dict[str, str] = {}
        self._last_numbers: dict[str, int] = {}

    def distinct(self, old: str, new: str) -> str:
        key = new
        while self._old_by_new.setdefault(key, old) != old:
            self._last_numbers[new] = self._last_numbers.get(new, 1) + 1
            key = f"{new} {self._last_numbers[new]}"
        return key


def _covered_string(inside: str, covers: list[Cover]) -> str:
    """A cover that has part of an escape takes all of it."""
    spans = (escape.span() for escape in ESCAPE.finditer(inside))
    around = {at: (start, end) for start, end in spans for at in range(start + 1, end)}
    widened = (
        Cover(around.get(start, (start,))[0], around.get(end, (end,))[-1], label)
        for start, end, label in covers
    )
    return covered(inside, widened)


def _escaped(label: str) -> str:
    return json.dumps(label, ensure_ascii=False)[1:-1]
