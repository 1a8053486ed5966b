"""Finding what a chat template did with each piece of text, by rendering it again between marks.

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


class _Part(NamedTuple):
    """A keyword, or the text between two. The whitespace around it is the template's to trim."""

    piece: int
    start: int
    end: int
    is_marked: bool
    is_number: bool = False


class Found(NamedTuple):
    unmarked: str
    passages: list[Passage]  # in the order that they were rendered
    shortened: set[int]  # pieces of which a part, or all, is missing
    torn: set[int]  # those cut where no keyword is, so that one mark of a pair is missing


@lru_cache(16)
def keywords_of(template: str) -> re.Pattern[str]:
    strings = {"".join(groups) for groups in _LOOKED_FOR.findall(template)}
    words = sorted((s for s in strings if not s.isidentifier()), key=lambda s: (-len(s), s))
    return re.compile("|".join(map(re.escape, words)) or "(?!)")


class Marks:
    def __init__(
        self, contents: Sequence[str], keywords: re.Pattern[str], parsed: Collection[int]
    ) -> None:
        """`parsed` says which of the contents are JSON that the template gets parsed."""
        self._contents, self._keywords, self._parsed = contents, keywords, parsed
        # Digits outlast any escaping or change of case, and a caller cannot guess these.
        self._stem = f"9{secrets.randbelow(10**18):018}"
        self._parts: list[_Part] = []
        self.marked = [self._mark(at, content) for at, content in enumerate(contents)]

    def find(self, rendered: str) -> Found:
        """`rendered` was made from `marked`."""
        text, *rest = re.split(rf"{self._stem}(\d{{9}})([012])", rendered)
        kept, position = [text], len(text)
        opened: dict[int, int] = {}
        places, strays = [], []
        for number, side, following in zip(
            map(int, rest[::3]), rest[1::3], rest[2::3], strict=True
        ):
            if side == _OPENS:
                opened[number] = position
            elif side == _STANDS_IN:
                written = json.dumps(json.loads(self._text(self._parts[number])))
                places.append((position, position + len(written), number))
                following = written + following
            elif number in opened:
                places.append((opened.pop(number), position, number))
            else:
                strays.append(number)
            kept.append(following)
            position += len(following)

        passages, seen = self._passages("".join(kept), sorted(places))
        shortened = {part.piece for at, part in enumerate(self._parts) if at not in seen}
        torn = {self._parts[at].piece for at in (*strays, *opened) if self._has_text(at)}
        return Found("".join(kept), passages, shortened, torn)

    def _mark(self, piece: int, content: str) -> str:
        parts = _values(piece, content) if piece in self._parsed else self._prose(piece, content)
        numbered = enumerate(parts, len(self._parts))
        self._parts += parts
        written, start = [], 0
        for number, part in sorted(numbered, key=lambda entry: entry[1].start):
            if part.is_marked:
                mark = f"{self._stem}{number:09}"
                between = f"{mark}{_OPENS}{self._text(part)}{mark}{_CLOSES}"
                written.append(content[start : part.start])
                written.append(mark + _STANDS_IN if part.is_number else between)
                start = part.end
        return "".join([*written, content[start:]])

    def _prose(self, piece: int, content: str) -> list[_Part]:
        parts, start = [], 0
        for found in self._keywords.finditer(content):
            parts += _trimmed(piece, content, start, found.start())
            parts.append(_Part(piece, *found.span(), is_marked=False))
            start = found.end()
        parts += _trimmed(piece, content, start, len(content))
        if any(part.is_marked for part in parts):
            return parts
        return _trimmed(piece, content, 0, len(content))

    def _passages(
        self, rendered: str, places: list[tuple[int, int, int]]
    ) -> tuple[list[Passage], set[int]]:
        """Parts that still stand side by side are one passage, with the keywords beside them."""
        passages: list[Passage] = []
        seen, last = set[int](), -1
        for start, end, number in places:
            floor = passages[-1].end if passages else 0
            first, start = self._reach_back(rendered, number, start, floor)
            final, end = self._reach_on(rendered, number, end)
            part = self._parts[first]
            passage = Passage(start, end, part.piece, part.start, self._parts[final].end)
            follows = bool(passages) and first == last + 1 and passages[-1].piece == part.piece
            if (
                follows
                and part.piece not in self._parsed
                and _GAP.fullmatch(rendered, floor, start)
            ):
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
        if 0 <= number + step < len(self._parts):
            part = self._parts[number + step]
            if part.piece == self._parts[number].piece and not part.is_marked:
                return self._text(part)
        return None

    def _text(self, part: _Part) -> str:
        return self._contents[part.piece][part.start : part.end]

    def _has_text(self, number: int) -> bool:
        return bool(self._keywords.sub("", self._text(self._parts[number])).strip())


def _trimmed(piece: int, content: str, start: int, end: int) -> list[_Part]:
    text = content[start:end]
    start, core = end - len(text.lstrip()), text.strip()
    return [_Part(piece, start, start + len(core), is_marked=True)] if core else []


def _values(piece: int, content: str) -> list[_Part]:
    """The keys and values of JSON, in alphabetical order, so that marked keys sort as real ones."""
    parts = []
    for found in _JSON_VALUE.finditer(content):
        if found[1] is None:
            parts.append(_Part(piece, *found.span(), is_marked=True, is_number=True))
        else:
            parts += _trimmed(piece, content, *found.span(1))
    return sorted(parts, key=lambda part: content[part.start : part.end].lower())
