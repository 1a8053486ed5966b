"""A rendered conversation's tokens, and which message each one belongs to."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from itertools import takewhile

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
        self._text, self._passages = rendered.text, rendered.passages
        self._messages, self._vocabulary = messages, vocabulary
        self._is_pooled = [roles is None or message["role"] in roles for message in messages]

    def place(self, unplaced: list[Token], end: int) -> list[Token]:
        """Takes the rendered text's tokens up to `end`."""
        passages = self._divided_up_to(end)
        starts, ends = [p.start for p in passages], [p.end for p in passages]
        tokens = []
        for token in unplaced:
            for piece in self._spelled(token) if _touched(token, starts, ends) else [token]:
                if touched := _touched(piece, starts, ends):
                    tokens.append(self._in_message(piece, [passages[at] for at in touched]))
                else:
                    tokens.append(piece._replace(pooled=False))
        return tokens

    def pools_past(self, position: int) -> bool:
        return any(p.end > position and self._is_pooled[p.message] for p in self._passages)

    def _divided_up_to(self, position: int) -> list[Passage]:
        divided = (
            small
            for passage in self._passages
            for small in divide(passage, self._text, self._messages[passage.message]["content"])
        )
        return list(takewhile(lambda passage: passage.start < position, divided))

    def _spelled(self, token: Token) -> list[Token]:
        """A control token inside a message was typed, and stays text."""
        if token.id not in self._vocabulary.control_ids:
            return [token]
        typed = self._vocabulary.tokenize_text(self._text[token.start : token.end])
        return [Token(t.id, token.start + t.start, token.start + t.end) for t in typed]

    def _in_message(self, token: Token, touched: list[Passage]) -> Token:
        message = touched[0].message
        spans = [p.source_of(token.start, token.end) for p in touched if p.message == message]
        return Token(token.id, spans[0][0], spans[-1][1], message, self._is_pooled[message])


def _touched(token: Token, starts: list[int], ends: list[int]) -> range:
    """The passages that it overlaps."""
    return range(bisect_right(ends, token.start), bisect_left(starts, token.end))
