"""A list of any length, sent in requests that the service takes."""

import re
from collections.abc import Awaitable, Callable, Sequence
from itertools import accumulate, takewhile
from typing import TypeVar

from probeserve.client.progress import progress_bar
from probeserve.errors import ProbeserveError, TooLarge
from probeserve.spans import with_spans
from probeserve.types import Content, TextSpan

Result = TypeVar("Result")
Spans = Sequence[TextSpan | None] | None

_MOST_TEXTS, _MOST_CHARS = 256, 250_000
_TOO_MUCH = {"too_many_texts", "too_much_to_explain", "reply_too_large"}
_INDEX = re.compile(r"^(texts|conversations|inputs?|spans)\[(\d+)\]")


async def in_batches(
    contents: list[Content],
    send: Callable[[list[Content], Spans], Awaitable[list[Result]]],
    show_progress: bool,
    spans: Spans = None,
) -> list[Result]:
    """A batch holds texts or conversations, not both. One that is refused as large is halved."""
    results: list[Result] = []
    most = _MOST_TEXTS
    if spans is not None:
        spans = [span for _, span in with_spans(contents, spans)]  # which checks their count
    with progress_bar("scoring", len(contents), show_progress) as bar:
        while (start := len(results)) < len(contents):
            batch = _first_batch(contents[start : start + most])
            try:
                results += await send(batch, spans and spans[start : start + len(batch)])
            except ProbeserveError as error:
                is_too_much = error.code in _TOO_MUCH or error.status == TooLarge.status
                if not is_too_much or len(batch) == 1:
                    _renumber(error, start)
                    raise
                most = len(batch) // 2
            bar.update(len(results) - start)
    return results


def _first_batch(contents: list[Content]) -> list[Content]:
    is_text = isinstance(contents[0], str)
    alike = list(takewhile(lambda content: isinstance(content, str) == is_text, contents))
    sizes = accumulate(len(str(content)) for content in alike)
    return alike[: max(sum(size <= _MOST_CHARS for size in sizes), 1)]


def _renumber(error: ProbeserveError, start: int) -> None:
    """The service counts within the batch, and the caller within the whole list."""
    if error.field and (found := _INDEX.match(error.field)):
        field = f"{found[1]}[{int(found[2]) + start}]{error.field[found.end() :]}"
        error.message, error.field = f"{field}: {error.reason}", field
