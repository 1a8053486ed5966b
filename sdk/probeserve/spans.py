"""A span: the characters of a text that are pooled, where the model reads the rest too."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from probeserve.errors import InvalidInput, quote
from probeserve.messages import strings_of
from probeserve.types import Content, TextSpan

String = TypeVar("String")


def with_spans(
    contents: Sequence[Content], spans: Sequence[TextSpan | None] | None
) -> Iterator[tuple[Content, TextSpan | None]]:
    if spans is not None and len(spans) != len(contents):
        reason = f"give one, or null, for each of the {len(contents)} texts; received {len(spans)}"
        raise InvalidInput("span_invalid", reason).at("spans")
    return zip(contents, spans or [None] * len(contents), strict=True)


def check_span(content: Content, span: TextSpan) -> None:
    check_edges(string_of(content, span), span)


def check_edges(text: str, span: TextSpan) -> None:
    if not all(isinstance(span.get(edge), int) for edge in ("start", "end")):
        raise _invalid("a span needs a start and an end, as whole numbers")
    if not 0 <= span["start"] < span["end"] <= len(text):
        edges = f"{quote(span['start'])} to {quote(span['end'])}"
        raise _invalid(f"the span, {edges}, is not within its text's {len(text)} characters")
    if not text[span["start"] : span["end"]].strip():
        raise _invalid("the span holds only spaces")


def string_of(content: Content, span: TextSpan) -> str:
    if not isinstance(content, str):
        return named_string(
            span, len(content), lambda at: {s.field: s.text for s in strings_of(content[at])}
        )
    if (span.get("message"), span.get("field")) != (None, None):
        raise _invalid("a plain text's span has no message or field")
    return content


def named_string(
    span: TextSpan, num_messages: int, by_field: Callable[[int], Mapping[str | None, String]]
) -> String:
    at, field = span.get("message"), span.get("field")
    if at is None or not 0 <= at < num_messages:
        raise _invalid(f"the span must name its message, from 0 to {num_messages - 1}")
    strings = by_field(at)
    if field not in strings:
        raise _invalid(f"the span's field must be one of message {at}'s: {quote(list(strings))}")
    return strings[field]


def _invalid(reason: str) -> InvalidInput:
    return InvalidInput("span_invalid", reason)
