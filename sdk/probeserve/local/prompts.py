"""From the ids of a prompt to the positions that the service would pool."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from probeserve.contents import checked_reading
from probeserve.errors import InvalidInput
from probeserve.local.placing import Expected, decoded, differences, placed
from probeserve.local.turns import has_controls, parse_turns
from probeserve.messages import strings_of
from probeserve.shapes.places import Places
from probeserve.tokens.encoding import Encoder, TokenHandling
from probeserve.tokens.vocabulary import Token
from probeserve.types import Content, Message, Notice, Prediction

_SURROGATE = re.compile("[\ud800-\udfff]")  # a NUL stays, since the model has read it
_CALLS_UNREAD = Notice(
    code="calls_unread",
    message="the chat template leaves out tool calls, so neither the model nor the probe read them",
)

_Placed = tuple[dict[int, Token], tuple[Notice, ...]]  # by position, and the warnings


class Prompt(NamedTuple):
    ids: list[int]
    pooled: dict[int, Token]  # by position
    reply: int | None  # the message that generation writes; None in a plain text
    opening: str  # what it goes on from, in that message or text
    pools_reply: bool
    places: Places | None = None  # in the messages as they were given
    warnings: tuple[Notice, ...] = ()

    def as_sent(self, prediction: Prediction) -> Prediction:
        if not self.places:
            return prediction
        return cast(Prediction, self.places.prediction_as_sent(prediction))


class GivenPrompts:
    """The caller's `prompts`, dealt out to a block's calls in order."""

    def __init__(self, contents: Sequence[Content] | None) -> None:
        self._contents = contents or ()
        self._by_ids: dict[tuple[int, ...], Content] = {}  # a prompt may be sent again

    def of(self, rows: list[list[int]], num_before: int, repeats: int) -> list[Content | None]:
        """For each sequence of a call that makes `repeats` of them from each of its prompts."""
        if not (contents := self._contents):
            return [None] * len(rows)
        is_listed_by_row = len(contents) == len(rows) and all(
            content == contents[at - at % repeats] for at, content in enumerate(contents)
        )
        has_them_all = not num_before and (
            is_listed_by_row or not len(rows) // repeats % len(contents)
        )
        for row, ids in enumerate(rows):
            at = row * len(contents) // len(rows) if has_them_all else num_before + row // repeats
            if at < len(contents):
                self._by_ids.setdefault(tuple(ids), contents[at])
            elif tuple(ids) not in self._by_ids:
                count = num_before + len(rows) // repeats
                reason = f"there are {len(contents)} prompts, and the model read {count}"
                raise InvalidInput("prompt_mismatch", reason).at("prompts")
        return [self._by_ids[tuple(ids)] for ids in rows]


class Prompts:
    def __init__(
        self,
        tokenizer: Any,
        encoder: Encoder,
        handling: TokenHandling,
        advice: str = "pass the texts or conversations as prompts=",
    ) -> None:
        """`advice` ends the error for a prompt that cannot be followed."""
        self._tokenizer, self._encoder, self._advice = tokenizer, encoder, advice
        whole = handling._replace(max_tokens=encoder.max_tokens, overflow="window")
        self._roles, self._of_every_role = handling.roles, whole._replace(roles=None)

    def read(self, ids: list[int], given: Content | None) -> Prompt:
        content = self._guess(ids) if given is None else given
        if isinstance(content, str):
            pooled, warnings = self._place(content, ids, None) if content.strip() else ({}, ())
            return Prompt(ids, pooled, None, content, pools_reply=True, warnings=warnings)
        reading = checked_reading(content, _SURROGATE)
        messages = cast(list[Message], reading.content)
        is_begun = messages[-1]["role"] == "assistant"
        written = (one.text for one in strings_of(messages[-1]) if one.kind == "content")
        opening = "".join(written) if is_begun else ""
        if not opening.strip():
            # Rendered with a reply, as it will be when it is scored.
            before = messages[:-1] if is_begun else messages
            messages = [*before, Message(role="assistant", content="…")]
        reply, roles = len(messages) - 1, self._roles
        try:
            pooled, warnings = self._place(messages, ids, None if opening.strip() else reply)
        except InvalidInput as error:
            raise reading.error_as_sent(error) from None
        pools_reply = roles is None or "assistant" in roles
        warnings = (*reading.warnings, *warnings)
        return Prompt(ids, pooled, reply, opening, pools_reply, reading.places, warnings)

    def _place(self, content: Content, ids: list[int], stand_in: int | None) -> _Placed:
        try:
            encoded, tokens = self._encoder.encode_with_tokens(content, self._of_every_role)
        except InvalidInput as error:
            if error.code in ("no_tokens", "text_empty"):
                return {}, ()
            raise
        (window,) = encoded.windows
        pairs = zip(window.pooled, tokens, strict=True)
        own = {at: token for at, token in pairs if stand_in is None or token.message != stand_in}
        length = min(set(window.pooled) - own.keys(), default=window.pooled[-1] + 1)
        roles = {at: _role_of(token, content) for at, token in own.items()}
        of_replies = {at for at in own if roles[at] == "assistant"}
        expected = Expected(list(window.ids), length, own, of_replies)

        wanted, controls = self._roles, self._encoder.control_ids
        pooled = {at: own[at] for at in own if not wanted or roles[at] in (None, *wanted)}
        if (found := placed(self._tokenizer, expected, pooled, ids)) is None:
            if any(notice["code"] == "calls_as_text" for notice in encoded.warnings):
                found, warnings = self._place(_without_calls(content), ids, stand_in)
                return found, (_CALLS_UNREAD, *warnings)
            reason = f"the prompt's ids lack some of its text's tokens; {self._advice}"
            raise InvalidInput("prompt_mismatch", reason)
        typed = {token.id for token in pooled.values()}  # the unknown token is a control too
        found = {
            at: token
            for at, token in found.items()
            if token.id not in controls or token.id in typed
        }
        return found, tuple(differences(self._tokenizer, expected, ids, controls))

    def _guess(self, ids: list[int]) -> Content:
        tokenizer, prefix = self._tokenizer, self._encoder.prefix
        whole = decoded(tokenizer, ids)
        text = decoded(tokenizer, ids[len(prefix) :]) if ids[: len(prefix)] == prefix else whole
        messages = tokenizer.chat_template and (
            parse_turns(tokenizer, whole) or parse_turns(tokenizer, text)
        )
        if messages:
            return messages
        if has_controls(tokenizer, text):
            reason = f"the prompt's turns cannot be told; {self._advice}"
            raise InvalidInput("prompt_unknown", reason)
        return text


def _without_calls(messages: Any) -> list[Message]:
    """As a template that has no tool calls writes them. The service adds them as text."""
    none = {"tool_calls", "function_call"}
    kept = [{key: one[key] for key in one.keys() - none} for one in messages]
    return cast(list[Message], kept)


def _role_of(token: Token, content: Content) -> str | None:
    """None in a plain text."""
    return None if token.message is None else cast(list[Message], content)[token.message]["role"]
