"""Texts and conversations to the windows of token ids that the model reads."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeserve.advice import READ_WHOLE
from probeserve.errors import InvalidInput, quote
from probeserve.spans import check_span
from probeserve.tokens.chat import Chat
from probeserve.tokens.templates import render, template_digest
from probeserve.tokens.vocabulary import Token, Vocabulary
from probeserve.types import (
    Advice,
    Content,
    Message,
    Notice,
    Overflow,
    Role,
    TextSpan,
    Tokenization,
)

_TOKENS_CLEAR_OF_A_CUT = 128
_FIRST_TRY_CHARS = 8192
_SAMPLE = "Twelve probes read 12 tokens, such as ACGT."  # cards store its ids, so it never changes


class Margins(NamedTuple):
    """Tokens that a window repeats from its neighbours, as context. They are not pooled."""

    before: int = 0
    after: int = 0


class TokenHandling(NamedTuple):
    """Set in training and repeated in scoring, where a caller may change `overflow`."""

    max_tokens: int
    overflow: Overflow = "truncate"
    roles: tuple[Role, ...] | None = None
    frames_chats: bool = False  # as 0.1.0 did: start and end tokens around the template's too
    margins: Margins = Margins()
    lead_in: bool = False  # a newline follows the start token, unless a chat template's text does


@dataclass(frozen=True)
class Window:
    """One input to the model. Arrays, since a job holds these for every row."""

    ids: "array[int]"
    pooled: "array[int]"  # the positions whose activations the probe sees; never 0
    body: range = range(0)  # the positions between the start and end tokens, less any margins

    def pooled_from(self, start: int) -> NDArray[np.int64]:
        """Those positions in a batch where this window begins at `start`."""
        return np.asarray(self.pooled, dtype=np.int64) + start

    def to_bytes(self) -> bytes:
        """For the keys of caches, some of which are on disk."""
        sizes = f" {len(self.ids)} {len(self.pooled)} ".encode()
        return sizes + self.ids.tobytes() + self.pooled.tobytes()


@dataclass(frozen=True)
class Encoded:
    windows: list[Window]
    num_tokens: int  # read by the model, without the start and end tokens
    num_unknown: int
    truncated: bool
    warnings: list[Notice]  # of what became of a conversation's messages
    num_unread_messages: int | None = None  # of a conversation that was cut

    @property
    def num_pooled(self) -> int:
        return sum(len(window.pooled) for window in self.windows)


class Frame(NamedTuple):
    """The ids that go before and after every window."""

    prefix: tuple[int, ...]
    suffix: tuple[int, ...]


class _Excerpt(NamedTuple):
    """The tokens of a string from one character to another."""

    tokens: list[Token]
    start: int
    end: int


class _Tokenized(NamedTuple):
    tokens: list[Token]
    pooled_outside: set[int | None]  # the messages with more to pool; None stands for a text
    first_frame: Frame
    warnings: list[Notice]


class Encoder:
    def __init__(
        self,
        tokenizer: Any,
        max_positions: int = 1 << 24,
        frame: Frame | None = None,
        most_read: int = 1 << 30,
    ) -> None:
        """`most_read` tokens bound what one text can cost."""
        self._tokenizer, self._most_read = tokenizer, most_read
        self._vocabulary = Vocabulary(tokenizer)
        self.control_ids = self._vocabulary.control_ids
        self._frame = frame or _frame(tokenizer)
        self.prefix, self.suffix = map(list, self._frame)
        self.max_tokens = max_positions - len(self.prefix) - len(self.suffix)
        self._newline = [token.id for token in self._vocabulary.tokenize_text("\n")]
        sample = [token.id for token in self._vocabulary.tokenize_text(_SAMPLE)]
        self.tokenization = Tokenization(
            prefix=self.prefix,
            suffix=self.suffix,
            sample=sample,
            chat_template=template_digest(tokenizer),
        )

    @property
    def needs_lead_in(self) -> bool:
        """After a start token that opens every turn, the model expects a role.

        Other words become attention sinks there, so a name that opens a text would be lost.
        """
        turns = [Message(role="user", content="a"), Message(role="assistant", content="b")]
        try:
            return render(self._tokenizer, turns).text.count(self.decode(self.prefix)) > 1
        except InvalidInput:
            return False

    def decode(self, ids: list[int]) -> str:
        return self._tokenizer.decode(ids)

    def encode(
        self, content: Content, handling: TokenHandling, span: TextSpan | None = None
    ) -> Encoded:
        return self.encode_with_tokens(content, handling, span)[0]

    def encode_with_tokens(
        self, content: Content, handling: TokenHandling, span: TextSpan | None = None
    ) -> tuple[Encoded, list[Token]]:
        """Also gives the pooled tokens, one for each row of the activations."""
        frame = self._frame_for(handling)
        limit = min(handling.max_tokens, self.max_tokens + len(self.prefix) - len(frame.prefix))
        if span:
            check_span(content, span)
        found = self._tokenize(content, handling, limit)
        if span:
            found = _narrowed(found, span)
        tokens = found.tokens
        self._check_count(len(tokens), True, handling, limit)
        start = max(len(tokens) - limit, 0) if handling.overflow == "keep_end" else 0
        end = len(tokens) if handling.overflow == "window" else start + limit
        read, unread = tokens[start:end], tokens[:start] + tokens[end:]
        pooled = [token for token in read if token.pooled]
        cut = found.pooled_outside | {token.message for token in unread if token.pooled}
        if not pooled:
            raise _nothing_to_pool(bool(tokens), bool(cut), handling, limit)
        windows = [
            _window(read, seen, own, frame if start + seen.start else found.first_frame)
            for seen, own in _cuts(len(read), limit, handling.margins)
        ]
        unseen = sorted(at for at in cut - {token.message for token in pooled} if at is not None)
        encoded = Encoded(
            windows=[window for window in windows if window.pooled],
            num_tokens=len(read),
            num_unknown=sum(token.id == self._vocabulary.unknown_id for token in pooled),
            truncated=bool(cut),
            warnings=found.warnings + ([_messages_unread(unseen, limit)] if unseen else []),
            num_unread_messages=len(unseen) if cut and not isinstance(content, str) else None,
        )
        return encoded, pooled

    def _frame_for(self, handling: TokenHandling) -> Frame:
        if not handling.lead_in:
            return self._frame
        return self._frame._replace(prefix=(*self.prefix, *self._newline))

    def _check_count(self, count: int, is_all: bool, handling: TokenHandling, limit: int) -> None:
        fact = f"the text has {'' if is_all else 'over '}{count} tokens"
        if count > limit and handling.overflow == "error":
            reason = f"{fact}, and the limit is {limit}"
            raise InvalidInput("text_too_long", reason, advice=[READ_WHOLE])
        num_read = count if handling.overflow == "window" else min(count, limit)
        if num_read > self._most_read:
            reason = f"{fact}; the model may read {self._most_read} (PROBESERVE_MAX_TEXT_TOKENS)"
            if handling.overflow != "window":
                raise InvalidInput("text_too_large", reason)
            advice = [Advice(option="overflow", value="keep_end")]
            raise InvalidInput("text_too_large", f"{reason}; send it in parts", advice=advice)

    def _enough(
        self, tokenize: Callable[[str], list[Token]], text: str, handling: TokenHandling, limit: int
    ) -> _Excerpt:
        """All the tokens, or only those that may be read and a margin past them."""
        most = self._most_read if handling.overflow == "window" else min(limit, self._most_read)
        enough = most + _TOKENS_CLEAR_OF_A_CUT
        from_the_end = handling.overflow == "keep_end"
        size = min(8 * enough, _FIRST_TRY_CHARS)
        while True:
            tokens = tokenize(text[-size:] if from_the_end else text[:size])
            if size >= len(text):
                return _Excerpt(tokens, 0, len(text))
            if len(tokens) > enough:
                break
            size = int(size * max(1.1 * enough / max(len(tokens), 1), 1.5))
        self._check_count(enough, False, handling, limit)
        if not from_the_end:
            return _Excerpt(tokens[:enough], 0, tokens[enough - 1].end)
        shift = len(text) - size
        tokens = [Token(t.id, t.start + shift, t.end + shift) for t in tokens[-enough:]]
        return _Excerpt(tokens, tokens[0].start, len(text))

    def _tokenize(self, content: Content, handling: TokenHandling, limit: int) -> _Tokenized:
        if isinstance(content, str):
            found = self._enough(self._vocabulary.tokenize_text, content, handling, limit)
            is_whole = found.end - found.start == len(content)
            frame = self._frame_for(handling)
            return _Tokenized(found.tokens, set() if is_whole else {None}, frame, [])
        rendered = render(self._tokenizer, content)
        chat = Chat(rendered, content, handling.roles, self._vocabulary)
        found = self._enough(self._vocabulary.tokenize_template, rendered.text, handling, limit)
        tokens = chat.place(*found)

        # The template's first token stands at position 0, as it does when the model is served.
        frame = self._frame if handling.frames_chats else self._frame._replace(suffix=())
        own = [token.id for token in tokens[: len(self.prefix)] if token.message is None]
        if own == self.prefix:
            tokens = tokens[len(own) :]
        elif tokens and tokens[0].message is None and not handling.frames_chats:
            frame, tokens = frame._replace(prefix=(tokens[0].id,)), tokens[1:]
        outside = chat.pooled_outside(found.start, found.end)
        return _Tokenized(tokens, {*outside}, frame, rendered.warnings)


def _narrowed(found: _Tokenized, span: TextSpan) -> _Tokenized:
    """Only tokens that hold a character of the span stay pooled."""
    place = span.get("message"), span.get("field")

    def is_own(token: Token) -> bool:
        return token.pooled and (token.message, token.field) == place

    def is_inside(token: Token) -> bool:
        return is_own(token) and token.start < span["end"] and span["start"] < token.end

    own = list(filter(is_own, found.tokens))
    is_all_here = bool(own) and own[0].start <= span["start"] and span["end"] <= own[-1].end
    outside = set() if is_all_here else found.pooled_outside & {place[0]}
    tokens = [token._replace(pooled=is_inside(token)) for token in found.tokens]
    if not (outside or any(token.pooled for token in tokens)):
        reason = "the span has no token to pool; is it in a message of the roles that are pooled?"
        raise InvalidInput("no_tokens", reason)
    return found._replace(tokens=tokens, pooled_outside=outside)


def _cuts(count: int, limit: int, margins: Margins) -> Iterator[tuple[slice, slice]]:
    """For each window, the tokens that it reads and those of them that are its own."""
    before, after = (min(size, limit // 4) for size in margins)
    done = 0
    while done < count:
        start = max(done - before, 0)
        stop = count if start + limit >= count else start + limit - after
        yield slice(start, start + limit), slice(done, stop)
        done = stop


def _window(tokens: list[Token], seen: slice, own: slice, frame: Frame) -> Window:
    ids = [*frame.prefix, *(token.id for token in tokens[seen]), *frame.suffix]
    shift = len(frame.prefix) - seen.start
    body = range(own.start + shift, own.stop + shift)
    pooled = [at for at, token in enumerate(tokens[own], body.start) if token.pooled]
    return Window(array("i", ids), array("i", pooled), body)


def _frame(tokenizer: Any) -> Frame:
    """Position 0 is an attention sink with a huge norm, so it never holds a token of the text."""
    framed = tokenizer("a", return_special_tokens_mask=True)
    ids, special = framed["input_ids"], framed["special_tokens_mask"]
    prefix, suffix = ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]
    if not prefix:
        stand_ins = (tokenizer.bos_token_id, tokenizer.pad_token_id, tokenizer.eos_token_id)
        newline = tokenizer("\n", add_special_tokens=False)["input_ids"]
        prefix = [i for i in (*stand_ins, *newline) if i is not None][:1]
    return Frame(tuple(prefix), tuple(suffix))


def _messages_unread(messages: list[int], limit: int) -> Notice:
    fact = f"only {limit} tokens were read, and nothing of messages {quote(messages)}"
    return Notice(code="messages_unread", message=fact, advice=[READ_WHOLE])


def _nothing_to_pool(
    has_tokens: bool, truncated: bool, handling: TokenHandling, limit: int
) -> InvalidInput:
    if truncated:
        which = "last" if handling.overflow == "keep_end" else "first"
        reason = f"the {which} {limit} tokens hold nothing to pool"
        return InvalidInput("no_tokens", reason, advice=[READ_WHOLE])
    if has_tokens and handling.roles:
        reason = f"no message from {' or '.join(handling.roles)} has any tokens"
        return InvalidInput("no_tokens", reason)
    return InvalidInput("text_empty", "the text has no tokens in this model's vocabulary")
