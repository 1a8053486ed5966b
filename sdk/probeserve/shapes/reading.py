"""The one way in for a text or a conversation that a caller sent."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

from probeserve.errors import InvalidInput, ProbeserveError
from probeserve.messages import strings_of
from probeserve.shapes.names import ROLES
from probeserve.shapes.omissions import UNSTORABLE, Omissions
from probeserve.shapes.places import Places
from probeserve.shapes.reader import Reader
from probeserve.spans import named_string, string_of
from probeserve.types import Message, Notice, Prediction, TextSpan

Error = TypeVar("Error", bound=ProbeserveError)

_OUR_ROLES = tuple(set(ROLES.values()))


@dataclass
class Reading:
    content: str | list[Message]  # in our shape
    omissions: Omissions | None = None
    places: Places | None = None  # None where ours are the caller's

    @property
    def warnings(self) -> list[Notice]:
        return list(self.omissions.notices()) if self.omissions else []

    def warnings_with(self, later: list[Notice]) -> list[Notice]:
        """Its own, and then those that were given of our messages."""
        return self.warnings + [one | {"message": self.renumbered(one["message"])} for one in later]

    def span_in_ours(self, span: TextSpan | None) -> TextSpan | None:
        return self.places.span_in_ours(span) if self.places and span else span

    def string_as_sent(self, span: TextSpan) -> str:
        """The one that its message and field name."""
        if self.places:
            return self.places.string_as_sent(span)
        if isinstance(self.content, str):
            return string_of(self.content, span)
        return named_string(span, len(self.content), self._strings.__getitem__)

    @cached_property
    def _strings(self) -> list[dict[str | None, str]]:
        """For each message, by their fields. A row may have a tag in each."""
        assert not isinstance(self.content, str)
        return [{one.field: one.text for one in strings_of(own)} for own in self.content]

    def as_sent(self, prediction: Prediction) -> Prediction:
        if not self.places:
            return prediction
        return cast(Prediction, self.places.prediction_as_sent(prediction))

    def renumbered(self, text: str) -> str:
        return self.places.renumbered(text) if self.places else text

    def error_as_sent(self, error: Error) -> Error:
        """Of an error about our messages."""
        return type(error)(error.code, self.renumbered(error.message), error.field, error.advice)


def read_content(
    sent: str | Sequence[Any],
    max_messages: float = math.inf,
    *,
    is_live: bool = False,
    unwanted: re.Pattern[str] = UNSTORABLE,
) -> Reading:
    """An error's field, if it has one, is a path such as `[2].content`. See `blamed_on`.

    In live traffic, media is left out and a message may be unfinished. Otherwise both are refused.
    """
    if isinstance(sent, str):
        if not unwanted.search(sent):
            return Reading(sent)
        omissions = Omissions()
        return Reading(omissions.mend(sent, unwanted), omissions)
    if not sent:
        raise InvalidInput("invalid_request", "a conversation needs at least 1 message")
    _check_count(len(sent), max_messages, f"received {len(sent)}")
    if all(_is_ours(message, unwanted) for message in sent):
        return Reading(cast(list[Message], list(sent)))
    reader = Reader(is_live, unwanted)
    for at, message in enumerate(sent):
        reader.read(at, message)
    count = len(reader.turns)
    _check_count(count, max_messages, f"with each tool's result as one, there are {count}")
    if not count and not is_live:
        raise InvalidInput("text_empty", "none of the items is a message that can be read")
    built = [turn.build() for turn in reader.turns]
    places = Places([own for _, own in built], [turn.message for turn in reader.turns], len(sent))
    messages = [message for message, _ in built] or [Message(role="assistant", content=None)]
    is_moved = bool(count) and not places.are_unchanged
    return Reading(messages, reader.omissions or None, places if is_moved else None)


def blamed_on(error: InvalidInput, field: str) -> InvalidInput:
    """An error of `read_content`, with the path from the request's `field`."""
    return InvalidInput(error.code, error.reason).at(field + (error.field or ""))


def _check_count(count: int, limit: float, fact: str) -> None:
    if count > limit:
        reason = f"the limit is {limit} messages (PROBESERVE_MAX_MESSAGES); {fact}"
        raise InvalidInput("too_many_messages", reason)


def _is_ours(sent: Any, unwanted: re.Pattern[str]) -> bool:
    """Most traffic is plain messages and tool calls, which need no reader."""
    if type(sent) is not dict or sent.get("role") not in _OUR_ROLES or "content" not in sent:
        return False
    if len(sent) == 2:
        return _is_clean(sent["content"], unwanted)
    if sent.keys() == {"role", "content", "tool_call_id"}:
        return _is_clean(sent["content"], unwanted) and _is_clean(sent["tool_call_id"], unwanted)
    return (
        len(sent) == 3
        and (sent["content"] is None or _is_clean(sent["content"], unwanted))
        and type(calls := sent.get("tool_calls")) is list
        and bool(calls)
        and all(_is_our_call(call, unwanted) for call in calls)
    )


def _is_our_call(call: Any, unwanted: re.Pattern[str]) -> bool:
    match call:
        case {"id": own_id, "type": "function", "function": {"name": name, "arguments": arguments}}:
            has_no_more = len(call) == 3 and len(call["function"]) == 2
            return has_no_more and all(
                _is_clean(one, unwanted) for one in (own_id, name, arguments)
            )
    return False


def _is_clean(text: object, unwanted: re.Pattern[str]) -> bool:
    return isinstance(text, str) and not unwanted.search(text)
