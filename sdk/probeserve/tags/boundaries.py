"""Where words begin and end. No word divides what a reader sees as one character."""

from collections.abc import Iterator
from itertools import islice

import regex

# In a script without spaces, each character is a word. So is a punctuation mark, or an emoji.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Line_Break=Complex_Context}"
# `\X` would find these too, but in a row of flags it counts back to the first each time.
_FLAG = r"\p{GCB=Regional_Indicator}{1,2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*"
_WORD_OR_GAP = regex.compile(
    rf"({_FLAG}|(?:(?=[\w--[{_UNSPACED}\p{{GCB=Regional_Indicator}}]])\X)+|(?=\S)\X)|\X",
    regex.VERSION1,
)


def word_edges(text: str, end: int) -> Iterator[tuple[int, int]]:
    """Of the words that begin before `end`."""
    for found in _WORD_OR_GAP.finditer(text):
        if found.start() >= end:
            return
        if found[1]:
            yield found.span()


def count_words(text: str, most: int) -> int:
    """It stops counting at `most`."""
    return sum(1 for _ in islice(word_edges(text, len(text)), most))


def cuts_a_word(text: str, edges: tuple[int, int]) -> bool:
    """Only in scripts with capitals, since the others may not space their words."""
    pairs = (text[at - 1 : at + 1] for at in edges if 0 < at < len(text))
    return any(all(c.isupper() or c.islower() or c.isdigit() for c in pair) for pair in pairs)
