"""A conversation through the model's chat template, with every message read or accounted for."""

import hashlib
import json
from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from probeserve.errors import InvalidInput, quote
from probeserve.tokens.marks import Marks, keywords_of
from probeserve.tokens.offsets import Passage
from probeserve.types import Message, Notice

# Some templates write today's date, which would move a conversation's score from day to day.
# Only plain data can be passed to a template, so the stopped clock is a macro.
_DATE_PARTS = "".join(
    f" | replace('%{code}', '{datetime(2025, 1, 1):%{code}}')"
    for code in [*"aAbBdeFHIjmMpSTyYzZ", "-d", "-m"]
)
_STOP_THE_CLOCK = "{% macro strftime_now(f) %}{{ f" + _DATE_PARTS + " }}{% endmacro %}\n"
_NEAREST_ROLE = {"developer": "system", "system": "user", "tool": "user"}


class Rendered(NamedTuple):
    text: str
    passages: list[Passage]
    warnings: list[Notice]


def template_digest(tokenizer: Any) -> str:
    return hashlib.sha256(json.dumps(tokenizer.chat_template, sort_keys=True).encode()).hexdigest()


def render(tokenizer: Any, messages: Sequence[Message]) -> Rendered:
    """The text is `apply_chat_template`'s, once each message has a role that the template keeps."""
    if not tokenizer.chat_template:
        raise InvalidInput("no_chat_template", "the model has no chat template; send plain text")
    roles: list[str] = [message["role"] for message in messages]
    contents = [message["content"] for message in messages]
    keywords = keywords_of(tokenizer.get_chat_template())
    marks, recast = Marks(contents, keywords), set[int]()
    while True:
        try:
            text = _apply(tokenizer, roles, contents)
        except Exception as error:  # a template is a program, and may fail in any way
            if recast:
                raise _dropped(messages, min(recast)) from error
            raise _refused(tokenizer, roles, contents, error) from error
        try:
            found = marks.find(_apply(tokenizer, roles, marks.marked))
        except Exception as error:
            raise _untraceable(None) from error
        if found.torn or found.unmarked != text:
            raise _untraceable(min(found.torn, default=None))
        dropped = found.shortened - {passage.message for passage in found.passages}
        if not (movable := {at for at in dropped if roles[at] in _NEAREST_ROLE}):
            break
        recast |= movable
        roles = [_NEAREST_ROLE[role] if at in movable else role for at, role in enumerate(roles)]

    for at in sorted(dropped):
        may_be_all_reasoning = roles[at] == "assistant" and keywords.search(contents[at])
        if not may_be_all_reasoning:
            raise _dropped(messages, at)
    return Rendered(text, found.passages, _warnings(messages, roles, recast, found.shortened))


def _apply(tokenizer: Any, roles: Sequence[str], contents: Sequence[str]) -> str:
    messages = [{"role": r, "content": c} for r, c in zip(roles, contents, strict=True)]
    template = _STOP_THE_CLOCK + tokenizer.get_chat_template()
    return tokenizer.apply_chat_template(messages, chat_template=template, tokenize=False)


def _warnings(
    messages: Sequence[Message], roles: list[str], recast: set[int], shortened: set[int]
) -> list[Notice]:
    warnings = []
    if recast:
        changes = sorted({f"{messages[at]['role']} as {roles[at]}" for at in recast})
        fact = f"the chat template would drop messages {quote(sorted(recast))} for their roles"
        warnings.append(Notice(code="role_replaced", message=f"{fact}; read {', '.join(changes)}"))
    if shortened:
        fact = f"the chat template leaves out part of messages {quote(sorted(shortened))}"
        message = f"{fact}, such as earlier reasoning; the model does not read it"
        warnings.append(Notice(code="message_shortened", message=message))
    return warnings


def _refused(
    tokenizer: Any, roles: list[str], contents: list[str], error: Exception
) -> InvalidInput:
    def fails_alike_at(last: int) -> bool:
        try:
            _apply(tokenizer, roles[: last + 1], contents[: last + 1])
        except Exception as other:
            return str(other) == str(error)
        return False

    at = bisect_left(range(len(roles) - 1), True, key=fails_alike_at)
    reason = f"the model's chat template refuses these messages: {error} (at message {at})"
    return InvalidInput("conversation_refused", reason)


def _dropped(messages: Sequence[Message], at: int) -> InvalidInput:
    reason = f"the model's chat template drops message {at}, from {messages[at]['role']}"
    return InvalidInput("message_dropped", f"{reason}; join it to a message that is kept")


def _untraceable(at: int | None) -> InvalidInput:
    which = "a message" if at is None else f"message {at}"
    reason = f"the model's chat template rewrites {which} so that its words cannot be followed"
    return InvalidInput("conversation_refused", f"{reason}; render it yourself, and send the text")
