"""Finding what a chat template did with each string, by rendering it again between marks.

A template may look for keywords in a message, as Qwen3's looks for `</think>`. Marks go around the
text between them, so that it cuts a marked message just as it cuts the real one. A template
takes a tool call's arguments apart, so there each string is marked, and a mark stands in for each
number.
"""

import json
import re
import secrets
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from probeserve.tokens.offsets import Passage

_STRING = r"""['"]([^'"\\\s]{2,40})['"]"""
_LOOKED_FOR = re.compile(
    rf"(?:split|partition|startswith|endswith|find|replace|fix)\(\s*{_STRING}"
    rf"|{_STRING}\s+(?:not\s+)?in\s"
    rf"|set\s+[\w.]+\s*=\s*{_STRING}\s*-?%}}"
)
_GAP = re.compile(r"(?:\s|\\[nrt])*")  # whitespace, perhaps escaped as in JSON
_JSON_VALUE = re.compile(r'"((?:[^"\\]|\\.)*+)"|-?\d[\d.eE+-]*')
_OPENS, _CLOSES, _STANDS_IN = "012"


class _Fragment(NamedTuple):
    """A keyword, or the text between two. The whitespace around it is the template's to trim."""

    source: int
    start: int
    end: int
    is_marked: bool
    is_number: bool = False


class Trace(NamedTuple):
    unmarked: str
    passages: list[Passage]  # in the order that they were rendered
    shortened: set[int]  # sources of which a part, or all, is missing
    torn: set[int]  # those cut where no keyword is, so that one mark of a pair is missing


@lru_cache(16)
def keywords_of(template: str) -> re.Pattern[str]:
    strings = {"".join(groups) for groups in _LOOKED_FOR.findall(template)}
    words = sorted((s for s in strings if not s.isidentifier()), key=lambda s: (-len(s), s))
    return re.compile("|".join(map(re.escape, words)) or "(?!)")


class Marks:
    def __init__(
        self,
        contents: Sequence[str],
        keywords: re.Pattern[str],
        parsed: Collection[int],
        unmarked: Collection[int],
    ) -> None:
        """`parsed` says which of the contents are JSON that the template gets parsed."""
        self._contents, self._keywords, self._parsed = contents, keywords, parsed
        # Digits outlast any escaping or change of case, and a caller cannot guess these.
        self._stem = f"9{secrets.randbelow(10**18):018}"
        self._fragments: list[_Fragment] = []
        self.marked = [
            text if at in unmarked else self._mark(at, text) for at, text in enumerate(contents)
        ]

    def find(self, rendered: str) -> Trace:
        """`rendered` was made from `marked`."""
        text, *rest = re.split(rf"{self._stem}(\d{{9}})([012])", rendered)
        kept, position = [text], len(text)
        opened: dict[int, int] = {}
        places, strays = [], []
        numbers, sides, texts = map(int, rest[::3]), rest[1::3], rest[2::3]
        for number, side, following in zip(numbers, sides, texts, strict=True):
            if side == _OPENS:
                opened[number] = position
            elif side == _STANDS_IN:
                written = json.dumps(json.loads(self._text(self._fragments[number])))
                places.append((position, position + len(written), number))
                following = written + following
            elif number in opened:
                places.append((opened.pop(number), position, number))
            else:
                strays.append(number)
            kept.append(following)
            position += len(following)

        passages, seen = self._passages("".join(kept), sorted(places))
        unseen = (one for at, one in enumerate(self._fragments) if at not in seen)
        shortened = {fragment.source for fragment in unseen}
        torn = {self._fragments[at].source for at in (*strays, *opened) if self._has_text(at)}
        return Trace("".join(kept), passages, shortened, torn)

    def _mark(self, source: int, content: str) -> str:
        split = _values if source in self._parsed else self._prose
        fragments = split(source, content)
        numbered = enumerate(fragments, len(self._fragments))
        self._fragments += fragments
        written, start = [], 0
        for number, fragment in sorted(numbered, key=lambda pair: pair[1].start):
            if fragment.is_marked:
                mark = f"{self._stem}{number:09}"
                between = f"{mark}{_OPENS}{self._text(fragment)}{mark}{_CLOSES}"
                written.append(content[start : fragment.start])
                written.append(mark + _STANDS_IN if fragment.is_number else between)
                start = fragment.end
        return "".join([*written, content[start:]])

    def _prose(self, source: int, content: str) -> list[_Fragment]:
        fragments, start = [], 0
        for found in self._keywords.finditer(content):
            fragments += _trimmed(source, content, start, found.start())
            fragments.append(_Fragment(source, *found.span(), is_marked=False))
            start = found.end()
        fragments += _trimmed(source, content, start, len(content))
        if any(fragment.is_marked for fragment in fragments):
            return fragments
        return _trimmed(source, content, 0, len(content))

    def _passages(
        self, rendered: str, places: list[tuple[int, int, int]]
    ) -> tuple[list[Passage], set[int]]:
        """Fragments that are still side by side are one passage, with the keywords beside them."""
        passages: list[Passage] = []
        seen, last = set[int](), -1
        for start, end, number in places:
            floor = passages[-1].end if passages else 0
            first, start = self._reach_back(rendered, number, start, floor)
            final, end = self._reach_on(rendered, number, end)
            source, source_start, *_ = self._fragments[first]
            passage = Passage(start, end, source, source_start, self._fragments[final].end)
            follows = bool(passages) and first == last + 1 and passages[-1].source == source
            if follows and source not in self._parsed and _GAP.fullmatch(rendered, floor, start):
                passages[-1] = passages[-1]._replace(end=end, source_end=passage.source_end)
            else:
                passages.append(passage)
            seen.update(range(first, final + 1))
            last = final
        return passages, seen

    def _reach_back(self, rendered: str, number: int, start: int, floor: int) -> tuple[int, int]:
        while keyword := self._keyword_beside(number, -1):
            at = rendered.rfind(keyword, floor, start)
            if at < 0 or not _GAP.fullmatch(rendered, at + len(keyword), start):
                break
            number, start = number - 1, at
        return number, start

    def _reach_on(self, rendered: str, number: int, end: int) -> tuple[int, int]:
        while keyword := self._keyword_beside(number, 1):
            gap = _GAP.match(rendered, end)
            if not (gap and rendered.startswith(keyword, gap.end())):
                break
            number, end = number + 1, gap.end() + len(keyword)
        return number, end

    def _keyword_beside(self, number: int, step: int) -> str | None:
        if 0 <= number + step < len(self._fragments):
            fragment = self._fragments[number + step]
            if fragment.source == self._fragments[number].source and not fragment.is_marked:
                return self._text(fragment)
        return None

    def _text(self, fragment: _Fragment) -> str:
        return self._contents[fragment.source][fragment.start : fragment.end]

    def _has_text(self, number: int) -> bool:
        return bool(self._keywords.sub("", self._text(self._fragments[number])).strip())


def _trimmed(source: int, content: str, start: int, end: int) -> list[_Fragment]:
    text = content[start:end]
    start, core = end - len(text.lstrip()), text.strip()
    return [_Fragment(source, start, start + len(core), is_marked=True)] if core else []


def _values(source: int, content: str) -> list[_Fragment]:
    """The keys and values of JSON, in alphabetical order, so that marked keys sort as real ones."""
    fragments = []
    for found in _JSON_VALUE.finditer(content):
        if found[1] is None:
            fragments.append(_Fragment(source, *found.span(), is_marked=True, is_number=True))
        else:
            fragments += _trimmed(source, content, *found.span(1))
    return sorted(fragments, key=lambda fragment: content[fragment.start : fragment.end].lower())
