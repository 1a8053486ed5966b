"""The ways in which tools count offsets, and each one's offsets as code points."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, product
from typing import NamedTuple, get_args

from probeserve.shapes.omissions import REPLACEMENT, UNSTORABLE
from probeserve.tags.boundaries import cuts_a_word
from probeserve.types import Advice
from schemas.uploads import TagEnds, TagOffsets, TagText, UploadOptions
from service.uploads.tags.marks import Mark

Edges = tuple[int, int]  # in code points, with an exclusive end

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_UNCOUNTED = re.compile("^\ufeff|(?<=\r)\n")
_WORDS = {
    "code_points": "code points",
    "utf16": "UTF-16 units",
    "utf8": "UTF-8 bytes",
    "exclusive": "exclusive ends",
    "inclusive": "inclusive ends",
    "exact": "every character counted",
    "cleaned": "CRLF as one character and no byte-order mark",
}


class Counting(NamedTuple):
    """The fields are the options' names, and the defaults are how stored tags count."""

    tag_offsets: TagOffsets = "code_points"
    tag_ends: TagEnds = "exclusive"
    tag_text: TagText = "exact"

    def changes_from(self, other: "Counting") -> list[Advice]:
        ours = zip(self._fields, self, other, strict=True)
        return [Advice(option=name, value=own) for name, own, theirs in ours if own != theirs]

    def described(self, beside: "Counting") -> str:
        """By what sets it apart."""
        return " and ".join(_WORDS[str(one["value"])] for one in self.changes_from(beside))


STORED = Counting()
_ALL = [Counting(*ways) for ways in product(*map(get_args, (TagOffsets, TagEnds, TagText)))]
COUNTINGS = sorted(_ALL, key=lambda one: len(one.changes_from(STORED)))  # the plainest first


def allowed_by(options: UploadOptions) -> Iterator[Counting]:
    for counting in COUNTINGS:
        if all(getattr(options, name) in (None, own) for name, own in counting._asdict().items()):
            yield counting


class Ruler:
    """Measures one string."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._is_wide = {"utf16": bool(_ASTRAL.search(text)), "utf8": not text.isascii()}
        self._has_uncounted = "\r\n" in text or text.startswith("\ufeff")
        self._scales: dict[tuple[str, bool], list[int]] = {}

    def edges(self, mark: Mark, counting: Counting) -> Edges | None:
        """None if so counted it is empty, leaves the text, or cuts a character in two."""
        start = self._index(mark.start, counting)
        end = self._index(mark.end + (counting.tag_ends == "inclusive"), counting)
        return None if start is None or end is None or start >= end else (start, end)

    def fit(self, mark: Mark, counting: Counting) -> Edges | None:
        """Its edges, if they also hold the text that it quotes."""
        edges = self.edges(mark, counting)
        if edges is None or mark.quote is None:
            return edges
        if edges[1] - edges[0] > 2 * len(mark.quote):  # spares copying a long passage
            return None
        return edges if _says(self.text[edges[0] : edges[1]], mark.quote) else None

    def cuts_a_word(self, edges: Edges) -> bool:
        return cuts_a_word(self.text, edges)

    def _index(self, offset: int, counting: Counting) -> int | None:
        unit = counting.tag_offsets if self._is_wide.get(counting.tag_offsets) else "code_points"
        is_cleaned = self._has_uncounted and counting.tag_text == "cleaned"
        if unit == "code_points" and not is_cleaned:
            return offset if 0 <= offset <= len(self.text) else None
        if (unit, is_cleaned) not in self._scales:
            self._scales[unit, is_cleaned] = self._scale(unit, is_cleaned)
        scale = self._scales[unit, is_cleaned]
        at = bisect_right(scale, offset) - 1  # past any character that was not counted
        return at if at >= 0 and scale[at] == offset else None

    def _scale(self, unit: str, is_cleaned: bool) -> list[int]:
        """The tool's offset at each of ours."""
        if unit == "utf8":
            widths = [len(c.encode(errors="surrogatepass")) for c in self.text]
        else:
            widths = [2 if unit == "utf16" and c > "\uffff" else 1 for c in self.text]
        for found in _UNCOUNTED.finditer(self.text) if is_cleaned else ():
            widths[found.start()] = 0
        return list(accumulate(widths, initial=0))


def _says(passage: str, quoted: str) -> bool:
    if passage == quoted:
        return True
    passage, quoted = (UNSTORABLE.sub(REPLACEMENT, one) for one in (passage, quoted))
    plain = [passage, passage.replace("\r\n", "\n")]
    # Label Studio quotes a line break as a backslash and an n.
    return quoted in plain or any(quoted == re.sub("[\r\n]", r"\\n", one) for one in plain)
