"""Texts and conversations to the windows of token ids that the model reads."""

from array import array
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeserve.errors import InvalidInput
from probeserve.tokens.chat import template_digest, tokenize_conversation
from probeserve.tokens.vocabulary import Token, Vocabulary
from probeserve.types import Content, Overflow, Role, Tokenization

_TOKENS_CLEAR_OF_A_CUT = 128
_SAMPLE = "Twelve probes read 12 tokens, such as ACGT."  # cards store its ids, so it never changes


class TokenHandling(NamedTuple):
    """Fixed when a probe is trained, and repeated whenever it scores."""

    max_tokens: int
    overflow: Overflow = "truncate"
    roles: tuple[Role, ...] | None = None


@dataclass(frozen=True)
class Window:
    """One input to the model. Arrays, since a job holds these for every row."""

    ids: "array[int]"
    pooled: "array[int]"  # the positions whose activations the probe sees; never 0

    def pooled_from(self, start: int) -> NDArray[np.int64]:
        """Those positions in a batch where this window begins at `start`."""
        return np.asarray(self.pooled, dtype=np.int64) + start


@dataclass(frozen=True)
class Encoded:
    windows: list[Window]
    num_tokens: int  # read by the model, without the start and end tokens
    num_unknown: int
    truncated: bool

    @property
    def num_pooled(self) -> int:
        return sum(len(window.pooled) for window in self.windows)


class Frame(NamedTuple):
    """The ids that go before and after every window."""

    prefix: tuple[int, ...]
    suffix: tuple[int, ...]


class Encoder:
    def __init__(self, tokenizer: Any, max_positions: int = 1 << 24, frame: Frame | None = None):
        self._tokenizer = tokenizer
        self._vocabulary = Vocabulary(tokenizer)
        self.prefix, self.suffix = map(list, frame or _frame(tokenizer))
        self.max_tokens = max_positions - len(self.prefix) - len(self.suffix)
        sample = [token.id for token in self._vocabulary.tokenize_text(_SAMPLE)]
        self.tokenization = Tokenization(
            prefix=self.prefix,
            suffix=self.suffix,
            sample=sample,
            chat_template=template_digest(tokenizer),
        )

    def encode(self, content: Content, handling: TokenHandling) -> Encoded:
        return self.encode_with_tokens(content, handling)[0]

    def encode_with_tokens(
        self, content: Content, handling: TokenHandling
    ) -> tuple[Encoded, list[Token]]:
        """Also gives the pooled tokens, one for each row of the activations."""
        limit = min(handling.max_tokens, self.max_tokens)
        tokens = self._tokenize(content, handling, limit)
        if len(tokens) > limit and handling.overflow == "error":
            reason = f"the text has {len(tokens)} tokens; the limit is {limit}"
            raise InvalidInput("text_too_long", f'{reason} and overflow is "error"')
        read = tokens if handling.overflow == "window" else tokens[:limit]
        pooled = [token for token in read if token.pooled]
        if not pooled:
            raise _nothing_to_pool(tokens, handling, limit)

        windows = [self._window(read[at : at + limit]) for at in range(0, len(read), limit)]
        encoded = Encoded(
            windows=[window for window in windows if window.pooled],
            num_tokens=len(read),
            num_unknown=sum(token.id == self._vocabulary.unknown_id for token in pooled),
            truncated=any(token.pooled for token in tokens[len(read) :]),
        )
        return encoded, pooled

    def _tokenize(self, content: Content, handling: TokenHandling, limit: int) -> list[Token]:
        if isinstance(content, str):
            # A long text's opening is enough, if it goes on well past the last token to be read.
            enough = limit + _TOKENS_CLEAR_OF_A_CUT
            if handling.overflow == "truncate" and len(content) > 16 * enough:
                tokens = self._vocabulary.tokenize_text(content[: 8 * enough])
                if len(tokens) > enough:
                    return tokens
            return self._vocabulary.tokenize_text(content)
        tokens = tokenize_conversation(self._tokenizer, self._vocabulary, content, handling.roles)
        # Many templates write the start token themselves, and every window gets one anyway.
        opening = [token.id for token in tokens[: len(self.prefix)] if not token.pooled]
        return tokens[len(self.prefix) :] if opening == self.prefix else tokens

    def _window(self, tokens: list[Token]) -> Window:
        ids = [*self.prefix, *(token.id for token in tokens), *self.suffix]
        pooled = [at for at, token in enumerate(tokens, len(self.prefix)) if token.pooled]
        return Window(array("i", ids), array("i", pooled))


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


def _nothing_to_pool(tokens: list[Token], handling: TokenHandling, limit: int) -> InvalidInput:
    if any(token.pooled for token in tokens):
        reason = f"the first {limit} tokens hold nothing to pool"
        return InvalidInput("no_tokens", f'{reason}; raise max_tokens or use overflow "window"')
    if tokens and handling.roles:
        reason = f"no message from {' or '.join(handling.roles)} has any tokens"
        return InvalidInput("no_tokens", reason)
    return InvalidInput("text_empty", "the text has no tokens in this model's vocabulary")
