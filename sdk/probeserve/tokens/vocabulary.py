"""Strings to token ids with character offsets. Holds no per-call state, so threads share it."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from tokenizers import Tokenizer


class Token(NamedTuple):
    id: int
    start: int
    end: int
    message: int | None = None  # which message of a conversation the offsets index
    pooled: bool = True
    field: str | None = None  # and which of its strings, if not `content`


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.unknown_id: int | None = tokenizer.unk_token_id
        added = tokenizer.added_tokens_decoder
        self.control_ids = {*tokenizer.all_special_ids, *(i for i in added if added[i].special)}
        self._tokenize_plain = self._private_tokenizer(controls_are_text=True)
        self.tokenize_template = self._private_tokenizer(controls_are_text=False)

    def tokenize_text(self, text: str) -> list[Token]:
        """Tokens of a caller's string: what looks like a control token stays text."""
        tokens = []
        for token in self._tokenize_plain(text):
            if token.id in self.control_ids and token.id != self.unknown_id:
                # Some vocabularies hold control tokens as ordinary subwords too: spell them out.
                for at in range(token.start, token.end):
                    tokens += [Token(t.id, at, at + 1) for t in self._tokenize_plain(text[at])]
            else:
                tokens.append(token)
        return tokens

    def _private_tokenizer(self, controls_are_text: bool) -> Callable[[str], list[Token]]:
        if not self._tokenizer.is_fast:
            return self._tokenize_python
        # transformers keeps each call's options on the shared backend, where threads mix them up.
        backend = Tokenizer.from_str(self._tokenizer.backend_tokenizer.to_str())
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = controls_are_text

        def tokenize(text: str) -> list[Token]:
            encoding = backend.encode(text, add_special_tokens=False)
            return [Token(i, *span) for i, span in zip(encoding.ids, encoding.offsets, strict=True)]

        return tokenize

    def _tokenize_python(self, text: str) -> list[Token]:
        """Python tokenizers (ESM's) give no offsets, so each subword is looked up in the text."""
        tokens, cursor, unknown = [], 0, self._tokenizer.unk_token
        for subword in self._tokenizer.tokenize(text):
            pattern = re.compile(re.escape(subword), re.IGNORECASE)
            # Looking for each unknown subword would scan the rest of the text every time.
            look_up = pattern.match if subword == unknown else pattern.search
            found = look_up(text, cursor)
            start, cursor = found.span() if found else (cursor, cursor)
            tokens.append(Token(self._tokenizer.convert_tokens_to_ids(subword), start, cursor))
        return tokens
