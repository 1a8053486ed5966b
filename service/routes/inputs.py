"""The texts of a request to score or to embed, checked against the service's limits."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from fastapi import Request

from probeserve.errors import InvalidInput
from probeserve.shapes.reading import Reading, blamed_on, read_content
from probeserve.spans import check_span, with_spans
from probeserve.types import OnError
from schemas.received import Received
from schemas.settings import Settings
from schemas.texts import Content, TextSpan, plain_span
from service.http.bodies import is_large
from service.routes.context import Deployment

_MANY_TURNS = 5000
_INDEX = re.compile(r"\w+\[(\d+)\]")
Measured = tuple[dict[int, int], dict[int, InvalidInput]]
Spans = Sequence[TextSpan | None] | None


@dataclass
class Inputs:
    received: list[Received]
    field: str
    spans: list[TextSpan | None]  # in our shape
    unreadable: dict[int, InvalidInput]
    sent: Sequence[str | list[Any]]
    num_bytes: int  # of the request's body

    @classmethod
    async def read(
        cls,
        request: Request,
        context: Deployment,
        sent: Sequence[str | list[Any]],
        field: str,
        spans: Spans = None,
        on_error: OnError = "fail",
    ) -> Self:
        """From texts and conversations as the caller sent them."""
        check_count(len(sent), context.settings, field)
        arguments = sent, field, spans, context.settings, on_error, len(await request.body())
        if await is_large(request):
            return await context.off_loop(cls._read, *arguments)
        return cls._read(*arguments)

    @classmethod
    def _read(
        cls,
        sent: Sequence[str | list[Any]],
        field: str,
        spans: Spans,
        settings: Settings,
        on_error: OnError,
        num_bytes: int,
    ) -> Self:
        received, moved, unreadable = [], list[TextSpan | None](), {}
        for at, (content, span) in enumerate(with_spans(sent, _plain(spans))):
            try:
                reading = read_content(content, settings.max_messages)
                span = reading.span_in_ours(span)
            except InvalidInput as error:
                blamed = blamed_on(error, _field_of(error, field, at))
                if on_error == "fail":
                    raise blamed from None
                reading, span, unreadable[at] = Reading(""), None, blamed if error.field else error
            received.append(Received(reading))
            moved.append(TextSpan.model_validate(span) if span else None)
        return cls(received, field, moved, unreadable, sent, num_bytes)

    @cached_property
    def contents(self) -> list[Content]:
        """In our shape."""
        return [one.content for one in self.received]

    @property
    def num_turns(self) -> list[int]:
        return [one.num_turns for one in self.received]

    def span(self, at: int) -> TextSpan | None:
        return self.spans[at]

    async def measure(self, context: Deployment, on_error: OnError = "fail") -> Measured:
        """By index: the sizes of the texts that can be read, and what is wrong with the rest."""
        if sum(self.num_turns) > _MANY_TURNS:
            return await context.off_loop(lambda: self._measure(context.settings, on_error))
        return self._measure(context.settings, on_error)

    @contextmanager
    def errors_as_sent(self) -> Iterator[None]:
        """A worker's error about one of the conversations counts our messages."""
        try:
            yield
        except InvalidInput as error:
            found = _INDEX.fullmatch(error.field or "")
            if not (found and int(found[1]) < len(self.received)):
                raise
            raise self.received[int(found[1])].reading.error_as_sent(error) from None

    def _measure(self, settings: Settings, on_error: OnError) -> Measured:
        sizes, refused = {}, dict(self.unreadable)
        for at, (content, span) in enumerate(with_spans(self.contents, _plain(self.spans))):
            if at in refused:
                continue
            try:
                if isinstance(content, str) and not content.strip():
                    raise InvalidInput("text_empty", "the text is empty")
                if span:
                    check_span(content, span)
                sizes[at] = settings.check_length(self.contents[at])
            except InvalidInput as error:
                if on_error == "fail":
                    raise error.at(_field_of(error, self.field, at)) from None
                refused[at] = error
        return sizes, refused


def _plain(spans: Spans) -> list[Any] | None:
    return None if spans is None else list(map(plain_span, spans))


def _field_of(error: InvalidInput, field: str, at: int) -> str:
    return f"{'spans' if error.code == 'span_invalid' else field}[{at}]"


def check_count(count: int, settings: Settings, field: str) -> None:
    if count > (limit := settings.max_texts_per_request):
        reason = f"the limit is {limit} a request; received {count}"
        raise InvalidInput("too_many_texts", reason).at(field)
