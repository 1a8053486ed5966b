"""A text's words, at whose edges tags begin and end, and the tokens that each word holds."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeserve.messages import MessageString
from probeserve.tags.boundaries import word_edges
from probeserve.tags.json_text import is_object_or_array, unescaped
from probeserve.tags.strings import Place, strings_in
from probeserve.tokens.vocabulary import Token
from probeserve.types import Content

Indices = NDArray[np.int64]
Values = NDArray[np.float64]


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
        spans = _word_spans(strings[place], place, int(edges[:, 1].max()))
        found.append(_touched(place, slice(done, done + len(edges)), spans, edges))
        done += len(edges)
    return found


def _word_spans(string: MessageString, place: Place, end: int) -> Indices:
    """[W, 2]"""
    # A tool's name has none. It is the application's own, and a masked one would call nothing.
    text = "" if string.kind == "name" else string.text
    if not _has_escapes(string, place):
        return np.array(list(word_edges(text, end)), np.int64).reshape(-1, 2)
    text, offsets = unescaped(text)  # or the `n` of `\nMary` would be part of the name
    spans = np.array(list(word_edges(text, bisect_left(offsets, end))), np.int64).reshape(-1, 2)
    return np.asarray(offsets, np.int64)[spans]


def _has_escapes(string: MessageString, place: Place) -> bool:
    if place.message is None or "\\" not in string.text:
        return False
    if string.kind == "arguments":  # which may be JSON that was cut short
        return string.text.lstrip().startswith(("{", "[", '"'))
    return is_object_or_array(string.text)


def _touched(place: Place, tokens: slice, spans: Indices, edges: Indices) -> Words:
    first, stop = _ranges(spans, edges)
    steps = np.bincount(first, minlength=len(spans) + 1)
    steps -= np.bincount(stop, minlength=len(spans) + 1)
    spans = spans[steps[:-1].cumsum() > 0]
    return Words(place, tokens, spans[:, 0], spans[:, 1], *_ranges(spans, edges))


def _ranges(spans: Indices, edges: Indices) -> tuple[Indices, Indices]:
    first = np.searchsorted(spans[:, 1], edges[:, 0], side="right")
    return first, np.maximum(np.searchsorted(spans[:, 0], edges[:, 1]), first)
