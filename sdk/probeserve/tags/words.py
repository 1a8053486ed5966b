"""A text's words, at whose edges tags begin and end, and the tokens that each word holds."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from probeserve.tags.strings import Place, strings_in
from probeserve.tokens.vocabulary import Token
from probeserve.types import Content

Indices = NDArray[np.int64]
Values = NDArray[np.float64]

# In a script without spaces, each character is a word. So is a punctuation mark, or an emoji.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}"
_WORD_OR_GAP = regex.compile(rf"((?:(?=[\w--[{_UNSPACED}]])\X)+|(?=\S)\X)|\X", regex.VERSION1)
_JSON_ESCAPE = regex.compile(r"(?:\\u[0-9a-fA-F]{4})|\\.")


class Words(NamedTuple):
    """Of one string. Only words that some token touches are here."""

    place: Place
    tokens: slice  # the string's, among the text's pooled tokens
    starts: Indices  # [W] in characters
    ends: Indices
    first_word: Indices  # [T] each token touches the words from this one
    stop_word: Indices  # up to this one

    def average(self, by_token: Values) -> Values:
        """[T, C] to [W, C]."""
        steps = np.zeros((len(self.starts) + 1, by_token.shape[1] + 1))
        counted = np.column_stack([by_token, np.ones(len(by_token))])
        np.add.at(steps, self.first_word, counted)
        np.subtract.at(steps, self.stop_word, counted)
        sums = steps[:-1].cumsum(0)
        return sums[:, :-1] / sums[:, -1:]

    @property
    def first_tokens(self) -> Indices:
        """[W]"""
        reached = np.maximum.accumulate(self.stop_word * (self.stop_word > self.first_word))
        return np.searchsorted(reached, np.arange(len(self.starts)), side="right")


def string_numbers(tokens: Sequence[Token]) -> Indices:
    """[T] goes up by one wherever another string begins."""
    sizes = [len(list(alike)) for _, alike in groupby(tokens, _place)]
    return np.arange(len(sizes)).repeat(sizes)


def _place(token: Token) -> tuple[int | None, str | None]:
    return token.message, token.field


def words_of(content: Content, tokens: Sequence[Token]) -> list[Words]:
    """For each run of the pooled `tokens` that lies in one string."""
    strings, found, done = strings_in(content), [], 0
    for key, alike in groupby(tokens, _place):
        place, edges = Place(*key), np.array([(token.start, token.end) for token in alike])
        text = strings[place].text
        if strings[place].kind == "arguments":
            text = _JSON_ESCAPE.sub(_stand_in, text)
        found.append(_touched(place, slice(done, done + len(edges)), text, edges))
        done += len(edges)
    return found


def _stand_in(escape: regex.Match[str]) -> str:
    """Of the same length. Otherwise the `n` of `\\nMary` would be part of the name."""
    if len(escape[0]) > 2:
        character = chr(int(escape[0][2:], 16))
        return ("x" if character.isalnum() else " " if character.isspace() else "-") + "\u0301" * 5
    return "  " if escape[0][1] in "bfnrt" else "-\u0301"  # a combining mark holds the two together


def _touched(place: Place, tokens: slice, text: str, edges: Indices) -> Words:
    spans = np.array(list(_spans(text, int(edges[:, 1].max()))), np.int64).reshape(-1, 2)
    first, stop = _ranges(spans, edges)
    steps = np.bincount(first, minlength=len(spans) + 1)
    steps -= np.bincount(stop, minlength=len(spans) + 1)
    spans = spans[steps[:-1].cumsum() > 0]
    return Words(place, tokens, spans[:, 0], spans[:, 1], *_ranges(spans, edges))


def _spans(text: str, end: int) -> Iterator[tuple[int, int]]:
    for found in _WORD_OR_GAP.finditer(text):
        if found.start() >= end:
            return
        if found[1]:
            yield found.span()


def _ranges(spans: Indices, edges: Indices) -> tuple[Indices, Indices]:
    first = np.searchsorted(spans[:, 1], edges[:, 0], side="right")
    return first, np.maximum(np.searchsorted(spans[:, 0], edges[:, 1]), first)
