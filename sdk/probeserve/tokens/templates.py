"""A conversation through the model's chat template, with every message read or accounted for."""

import hashlib
import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from probeserve.errors import InvalidInput, quote
from probeserve.tokens.marks import Marks, Trace, keywords_of
from probeserve.tokens.offsets import Passage
from probeserve.tokens.template_fields import Source, TemplateFields, sources_of
from probeserve.types import Message, Notice

# Some templates write today's date, which would move a conversation's score from day to day.
# Only plain data can be passed to a template, so the stopped clock is a macro.
_DATE_PARTS = "".join(
    f" | replace('%{code}', '{datetime(2025, 1, 1):%{code}}')"
    for code in [*"aAbBdeFHIjmMpSTyYzZ", "-d", "-m"]
)
_STOP_THE_CLOCK = "{% macro strftime_now(f) %}{{ f" + _DATE_PARTS + " }}{% endmacro %}\n"
_SURROGATE = re.compile("[\ud800-\udfff]")
_NEAREST_ROLE = {"developer": "system", "system": "user", "tool": "user"}


class Rendered(NamedTuple):
    text: str
    passages: list[Passage]
    sources: list[Source]  # which the passages index
    warnings: list[Notice]


def template_digest(tokenizer: Any) -> str:
    return hashlib.sha256(json.dumps(tokenizer.chat_template, sort_keys=True).encode()).hexdigest()


def render(tokenizer: Any, messages: Sequence[Message]) -> Rendered:
    """The text is `apply_chat_template`'s, once the template keeps each message and tool call."""
    if not tokenizer.chat_template:
        raise InvalidInput("no_chat_template", "the model has no chat template; send plain text")
    fields = TemplateFields.of(tokenizer.get_chat_template())
    sources = sources_of(messages)
    has_calls = any(source.string.kind == "name" for source in sources)
    if has_calls and fields.has_calls:
        with suppress(InvalidInput):  # some take one call a turn, or drop the text beside it
            rendered = _Rendering(tokenizer, messages, sources, fields).run()
            if not _SURROGATE.search(rendered.text):  # escaped in arguments; no tokenizer takes one
                return rendered
    return _Rendering(tokenizer, messages, sources, fields._replace(has_calls=False)).run()


class _Rendering:
    def __init__(
        self,
        tokenizer: Any,
        messages: Sequence[Message],
        sources: list[Source],
        fields: TemplateFields,
    ) -> None:
        self._tokenizer, self._messages = tokenizer, messages
        self._sources, self._fields = sources, fields
        self._roles: list[str] = [message["role"] for message in messages]
        self._texts = [source.string.text for source in sources]
        self._keywords = keywords_of(tokenizer.get_chat_template())
        self._recast = set[int]()

    def run(self) -> Rendered:
        sources = self._sources
        arguments = {at for at, source in enumerate(sources) if source.string.kind == "arguments"}
        parsed = arguments if self._fields.has_calls else ()
        marks = Marks(self._texts, self._keywords, parsed, unmarked=self._empty_blocks())
        while True:
            text = self._render_unmarked()
            found = self._trace(marks, text)
            missing = found.shortened - {passage.source for passage in found.passages}
            dropped = {sources[at].message for at in missing if not self._may_be_reasoning(at)}
            if not (movable := {at for at in dropped if self._roles[at] in _NEAREST_ROLE}):
                break
            self._move(movable)
        dropped |= {sources[at].message for at in found.shortened & arguments}
        if dropped:
            raise self._dropped(min(dropped))
        shortened = {sources[at].message for at in found.shortened}
        return Rendered(text, found.passages, sources, list(self._warnings(shortened)))

    def _empty_blocks(self) -> set[int]:
        """Replies that are only `<think></think>`, if the template writes the same without them."""
        replies = ((at, text) for at, text in enumerate(self._texts) if self._may_be_reasoning(at))
        empty = {at for at, text in replies if not self._keywords.sub("", text).strip()}
        without = ["" if at in empty else text for at, text in enumerate(self._texts)]
        with suppress(Exception):  # `_render_unmarked` says why a template fails
            if empty and self._apply(without).split() == self._apply(self._texts).split():
                return empty
        return set()

    def _render_unmarked(self) -> str:
        try:
            return self._apply(self._texts)
        except Exception as error:  # a template is a program, and may fail in any way
            if self._recast:
                raise self._dropped(min(self._recast)) from error
            if self._fields.has_calls or not self._takes_nearest_roles():
                raise self._refused(error) from error
        return self._apply(self._texts)

    def _takes_nearest_roles(self) -> bool:
        """Templates that are older than agents may raise an error at their roles."""
        before = self._roles
        self._move({at for at, role in enumerate(before) if role in ("developer", "tool")})
        with suppress(Exception):
            return bool(self._recast and self._apply(self._texts))
        self._roles = before
        return False

    def _trace(self, marks: Marks, text: str) -> Trace:
        try:
            found = marks.find(self._apply(marks.marked))
        except Exception as error:
            raise _untraceable(None) from error
        if found.torn or found.unmarked != text:
            raise _untraceable(min((self._sources[at].message for at in found.torn), default=None))
        return found

    def _apply(self, texts: Sequence[str], count: int | None = None) -> str:
        arranged = self._fields.arrange(self._messages, self._roles, self._sources, texts)[:count]
        template = _STOP_THE_CLOCK + self._tokenizer.get_chat_template()
        return self._tokenizer.apply_chat_template(arranged, chat_template=template, tokenize=False)

    def _move(self, movable: set[int]) -> None:
        self._recast |= movable
        self._roles = [_NEAREST_ROLE[r] if at in movable else r for at, r in enumerate(self._roles)]

    def _may_be_reasoning(self, at: int) -> bool:
        message, string = self._sources[at]
        has_tags = string.kind == "content" and bool(self._keywords.search(string.text))
        return self._roles[message] == "assistant" and (string.kind == "reasoning" or has_tags)

    def _warnings(self, shortened: set[int]) -> Iterator[Notice]:
        if recast := sorted(self._recast):
            changes = {f"{self._messages[at]['role']} as {self._roles[at]}" for at in recast}
            fact = f"the chat template would drop messages {quote(recast)} for their roles"
            yield Notice(code="role_replaced", message=f"{fact}; read {', '.join(sorted(changes))}")
        if shortened:
            fact = f"the chat template leaves out part of messages {quote(sorted(shortened))}"
            message = f"{fact}, such as earlier reasoning; the model does not read it"
            yield Notice(code="message_shortened", message=message)
        calling = sorted({at for at, string in self._sources if string.kind == "name"})
        if calling and not self._fields.has_calls:
            fact = f"the chat template cannot take the tool calls in messages {quote(calling)}"
            yield Notice(code="calls_as_text", message=f"{fact}; read as name(arguments)")

    def _refused(self, error: Exception) -> InvalidInput:
        def fails_alike_at(last: int) -> bool:
            try:
                self._apply(self._texts, last + 1)
            except Exception as other:
                return str(other) == str(error)
            return False

        at = bisect_left(range(len(self._roles) - 1), True, key=fails_alike_at)
        reason = f"the model's chat template refuses these messages: {error} (at message {at})"
        return InvalidInput("conversation_refused", reason)

    def _dropped(self, at: int) -> InvalidInput:
        reason = f"the model's chat template drops message {at}, from {self._messages[at]['role']}"
        return InvalidInput("message_dropped", f"{reason}; join it to a message that is kept")


def _untraceable(at: int | None) -> InvalidInput:
    which = "a message" if at is None else f"message {at}"
    reason = f"the model's chat template rewrites {which} so that its words cannot be followed"
    return InvalidInput("conversation_refused", f"{reason}; render it yourself, and send the text")
