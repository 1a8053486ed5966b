"""A rendered conversation's tokens, and which message each one belongs to."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence

from probeserve.tokens.offsets import Passage, divide
from probeserve.tokens.templates import Rendered
from probeserve.tokens.vocabulary import Token, Vocabulary
from probeserve.types import Message


class Chat:
    """The template's own tokens are read but not pooled, nor are messages outside `roles`."""

    def __init__(
        self,
        rendered: Rendered,
        messages: Sequence[Message],
        roles: Collection[str] | None,
        vocabulary: Vocabulary,
    ) -> None:
        self._text, self._passages, self._sources, _ = rendered
        self._vocabulary = vocabulary
        self._is_pooled = [roles is None or message["role"] in roles for message in messages]

    def place(self, unplaced: list[Token], start: int, end: int) -> list[Token]:
        """Takes the rendered text's tokens from `start` to `end`."""
        passages = list(self._divided(start, end))
        starts, ends = [p.start for p in passages], [p.end for p in passages]
        tokens = []
        for token in unplaced:
            spelled = self._spelled(token) if _touched(token, starts, ends) else [token]
            for small in spelled:
                if touched := _touched(small, starts, ends):
                    tokens.append(self._in_message(small, [passages[at] for at in touched]))
                else:
                    tokens.append(small._replace(pooled=False))
        return tokens

    def pooled_outside(self, start: int, end: int) -> set[int]:
        """The messages with text to pool before `start` or after `end`."""
        outside = (p for p in self._passages if p.start < start or p.end > end)
        return {at for p in outside if self._is_pooled[at := self._sources[p.source].message]}

    def _divided(self, start: int, end: int) -> Iterator[Passage]:
        for passage in (p for p in self._passages if p.end > start):
            for small in divide(passage, self._text, self._sources[passage.source].string.text):
                if small.start >= end:
                    return
                if small.end > start:
                    yield small

    def _spelled(self, token: Token) -> list[Token]:
        """A control token inside a message was typed, and stays text."""
        if token.id not in self._vocabulary.control_ids:
            return [token]
        typed = self._vocabulary.tokenize_text(self._text[token.start : token.end])
        return [Token(t.id, token.start + t.start, token.start + t.end) for t in typed]

    def _in_message(self, token: Token, touched: list[Passage]) -> Token:
        first = touched[0].source
        spans = [p.source_of(token.start, token.end) for p in touched if p.source == first]
        start, end = min(span[0] for span in spans), max(span[1] for span in spans)
        message, string = self._sources[first]
        return Token(token.id, start, end, message, self._is_pooled[message], string.field)


def _touched(token: Token, starts: list[int], ends: list[int]) -> range:
    """The passages that it overlaps."""
    return range(bisect_right(ends, token.start), bisect_left(starts, token.end))
