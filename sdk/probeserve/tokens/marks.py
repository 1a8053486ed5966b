"""Finding what a chat template did with each message, by rendering it again between marks.

A template may look for keywords in a message, as Qwen3's looks for `</think>`. Marks go around the
text between them, so that it cuts a marked message just as it cuts the real one.
"""

import re
import secrets
from collections.abc import Sequence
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


class _Part(NamedTuple):
    """A keyword, or the text between two. The whitespace around it is the template's to trim."""

    message: int
    start: int
    end: int
    is_marked: bool


class Found(NamedTuple):
    unmarked: str
    passages: list[Passage]  # in the order that they were rendered
    shortened: set[int]  # messages of which a part, or all, is missing
    torn: set[int]  # those cut where no keyword is, so that one mark of a pair is missing


@lru_cache(16)
def keywords_of(template: str) -> re.Pattern[str]:
    strings = {"".join(groups) for groups in _LOOKED_FOR.findall(template)}
    words = sorted((s for s in strings if not s.isidentifier()), key=lambda s: (-len(s), s))
    return re.compile("|".join(map(re.escape, words)) or "(?!)")


class Marks:
    def __init__(self, contents: Sequence[str], keywords: re.Pattern[str]) -> None:
        self._contents, self._keywords = contents, keywords
        # Digits outlast any escaping or change of case, and a caller cannot guess these.
        self._stem = f"9{secrets.randbelow(10**18):018}"
        self._parts: list[_Part] = []
        self.marked = [self._mark(at, content) for at, content in enumerate(contents)]

    def find(self, rendered: str) -> Found:
        """`rendered` was made from `marked`."""
        text, *rest = re.split(rf"{self._stem}(\d{{9}})([01])", rendered)
        pieces, position = [text], len(text)
        opened: dict[int, int] = {}
        places, strays = [], []
        for number, side, following in zip(
            map(int, rest[::3]), rest[1::3], rest[2::3], strict=True
        ):
            if side == "0":
                opened[number] = position
            elif number in opened:
                places.append((opened.pop(number), position, number))
            else:
                strays.append(number)
            pieces.append(following)
            position += len(following)

        passages, seen = self._passages("".join(pieces), sorted(places))
        shortened = {part.message for at, part in enumerate(self._parts) if at not in seen}
        torn = {self._parts[at].message for at in (*strays, *opened) if self._has_text(at)}
        return Found("".join(pieces), passages, shortened, torn)

    def _mark(self, message: int, content: str) -> str:
        parts, start = [], 0
        for found in self._keywords.finditer(content):
            parts += _trimmed(message, content, start, found.start())
            parts.append(_Part(message, *found.span(), is_marked=False))
            start = found.end()
        parts += _trimmed(message, content, start, len(content))
        if not any(part.is_marked for part in parts):
            parts = _trimmed(message, content, 0, len(content))

        pieces, start = [], 0
        for number, part in enumerate(parts, len(self._parts)):
            if part.is_marked:
                mark = f"{self._stem}{number:09}"
                pieces += [content[start : part.start], mark, "0", self._text(part), mark, "1"]
                start = part.end
        self._parts += parts
        return "".join([*pieces, content[start:]])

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
            passage = Passage(start, end, part.message, part.start, self._parts[final].end)
            follows = bool(passages) and first == last + 1 and passages[-1].message == part.message
            if follows and _GAP.fullmatch(rendered, floor, start):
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
            if part.message == self._parts[number].message and not part.is_marked:
                return self._text(part)
        return None

    def _text(self, part: _Part) -> str:
        return self._contents[part.message][part.start : part.end]

    def _has_text(self, number: int) -> bool:
        return bool(self._keywords.sub("", self._text(self._parts[number])).strip())


def _trimmed(message: int, content: str, start: int, end: int) -> list[_Part]:
    text = content[start:end]
    start, core = end - len(text.lstrip()), text.strip()
    return [_Part(message, start, start + len(core), is_marked=True)] if core else []
