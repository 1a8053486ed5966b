"""From a place in a rendered conversation back to the caller's own characters."""

import html
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from probeserve.tags.json_text import unescaped


class Passage(NamedTuple):
    """Characters of the rendered text, and those of the message's string that they came from."""

    start: int
    end: int
    source: int  # the index of that string
    source_start: int
    source_end: int

    def source_of(self, start: int, end: int) -> tuple[int, int]:
        if self.end - self.start != self.source_end - self.source_start:
            return self.source_start, self.source_end  # rewritten, so it cannot be divided
        shift = self.source_start - self.start
        return max(start, self.start) + shift, min(end, self.end) + shift


def _as_json(text: str, ensure_ascii: bool) -> str:
    return json.dumps(text, ensure_ascii=ensure_ascii)[1:-1]


def _as_html(text: str) -> str:
    return html.escape(text).replace("&quot;", "&#34;").replace("&#x27;", "&#39;")  # as Jinja does


_ESCAPES: list[Callable[[str], str]] = [
    partial(_as_json, ensure_ascii=False),
    partial(_as_json, ensure_ascii=True),
    _as_html,
]
_ESCAPED_AS_ONE = re.compile(r"[A-Za-z0-9 ]+|.", re.DOTALL)
_WORD_OR_GAP = re.compile(r"\S+|\s+")


def divide(passage: Passage, rendered: str, content: str) -> Iterator[Passage]:
    """Into the smallest passages whose sources are known, where the template rewrote the text."""
    start, end, source, source_start, source_end = passage
    for size, source_size in _sizes(rendered[start:end], content[source_start:source_end]):
        yield Passage(start, start + size, source, source_start, source_start + source_size)
        start, source_start = start + size, source_start + source_size


def _sizes(written: str, source: str) -> Iterator[tuple[int, int]]:
    """The lengths of matching substrings. Lazy, since most of a long text is never read."""
    if written == source:
        return iter([(len(written), len(source))])
    for escape in _ESCAPES:
        if escape(source) == written:
            return ((len(escape(unit)), len(unit)) for unit in _units(source))
        if escape(written) == source:  # a string in a tool call's arguments
            return ((len(unit), len(escape(unit))) for unit in _units(written))
    (plain, ours), (other, theirs) = unescaped(written), unescaped(source)
    if plain == other:  # both are JSON, but they escape different characters
        units = (found.span() for found in _ESCAPED_AS_ONE.finditer(plain))
        return ((ours[end] - ours[start], theirs[end] - theirs[start]) for start, end in units)
    if len(written.split()) == len(source.split()) and written == written.strip():
        pairs = zip(_WORD_OR_GAP.finditer(written), _WORD_OR_GAP.finditer(source), strict=False)
        return ((len(one[0]), len(other[0])) for one, other in pairs)
    return iter([(len(written), len(source))])


def _units(text: str) -> Iterator[str]:
    return (found[0] for found in _ESCAPED_AS_ONE.finditer(text))
