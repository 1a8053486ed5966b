"""Tags in JSON: reading through its escapes, and masking it so that it is still JSON."""

import json
import re
from collections.abc import Iterable

from probeserve.tags.covers import Cover, apart, covered, within

# A character beyond U+FFFF is escaped as a pair, which must not be divided.
_ESCAPE = re.compile(
    r'\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]'
)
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


def unescaped(text: str) -> tuple[str, list[int]]:
    """With a character for each escape. The list has where each was written, and then the end."""
    parts, offsets, done = [], list[int](), 0
    for escape in _ESCAPE.finditer(text):
        parts += [text[done : escape.start()], json.loads(f'"{escape[0]}"')]
        offsets += range(done, escape.start() + 1)
        done = escape.end()
    return "".join([*parts, text[done:]]), [*offsets, *range(done, len(text) + 1)]


def covered_json(text: str, covers: Iterable[Cover]) -> str:
    """Only keys and values are masked. A masked number, `true` or `null` becomes a string."""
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
    spans = (escape.span() for escape in _ESCAPE.finditer(inside))
    around = {at: (start, end) for start, end in spans for at in range(start + 1, end)}
    widened = (
        Cover(around.get(start, (start,))[0], around.get(end, (end,))[-1], label)
        for start, end, label in covers
    )
    return covered(inside, widened)


def _escaped(label: str) -> str:
    return json.dumps(label, ensure_ascii=False)[1:-1]
