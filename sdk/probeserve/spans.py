"""A span: the characters of a text that are pooled, where the model reads the rest too."""

from collections.abc import Iterator, Sequence

from probeserve.errors import InvalidInput, quote
from probeserve.messages import strings_of
from probeserve.types import Content, TextSpan


def with_spans(
    contents: Sequence[Content], spans: Sequence[TextSpan | None] | None
) -> Iterator[tuple[Content, TextSpan | None]]:
    if spans is not None and len(spans) != len(contents):
        reason = f"give one, or null, for each of the {len(contents)} texts; received {len(spans)}"
        raise InvalidInput("span_invalid", reason).at("spans")
    return zip(contents, spans or [None] * len(contents), strict=True)


def check_span(content: Content, span: TextSpan) -> None:
    if not all(isinstance(span.get(edge), int) for edge in ("start", "end")):
        raise _invalid("a span needs a start and an end, as whole numbers")
    text = _string_of(content, span)
    if not 0 <= span["start"] < span["end"] <= len(text):
        edges = f"{quote(span['start'])} to {quote(span['end'])}"
        raise _invalid(f"the span, {edges}, is not within its text's {len(text)} characters")
    if not text[span["start"] : span["end"]].strip():
        raise _invalid("the span holds only spaces")


def _string_of(content: Content, span: TextSpan) -> str:
    at, field = span.get("message"), span.get("field")
    if isinstance(content, str):
        if (at, field) != (None, None):
            raise _invalid("a plain text's span has no message or field")
        return content
    if at is None or not 0 <= at < len(content):
        raise _invalid(f"the span must name its message, from 0 to {len(content) - 1}")
    strings = {string.field: string.text for string in strings_of(content[at])}
    if field not in strings:
        raise _invalid(f"the span's field must be one of message {at}'s: {quote(list(strings))}")
    return strings[field]


def _invalid(reason: str) -> InvalidInput:
    return InvalidInput("span_invalid", reason)
