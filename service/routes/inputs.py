"""The texts of a request to score or to embed, checked against the service's limits."""

from collections.abc import Sequence
from dataclasses import dataclass

from probeserve.errors import InvalidInput
from probeserve.spans import check_span, with_spans
from probeserve.types import OnError
from schemas.settings import Settings
from schemas.texts import Content, TextSpan, plain_span
from service.routes.context import Deployment

_MANY_TURNS = 5000
Measured = tuple[dict[int, int], dict[int, InvalidInput]]


@dataclass
class Inputs:
    contents: Sequence[Content]
    field: str
    spans: Sequence[TextSpan | None] | None = None

    @property
    def num_turns(self) -> list[int]:
        return [0 if isinstance(content, str) else len(content) for content in self.contents]

    def span(self, at: int) -> TextSpan | None:
        return self.spans[at] if self.spans else None

    async def measure(self, context: Deployment, on_error: OnError = "fail") -> Measured:
        """By index: the sizes of the texts that can be read, and what is wrong with the rest."""
        if (count := len(self.contents)) > (limit := context.settings.max_texts_per_request):
            reason = f"the limit is {limit} a request; received {count}"
            raise InvalidInput("too_many_texts", reason).at(self.field)
        if sum(self.num_turns) > _MANY_TURNS:
            return await context.off_loop(lambda: self._measure(context.settings, on_error))
        return self._measure(context.settings, on_error)

    def _measure(self, settings: Settings, on_error: OnError) -> Measured:
        sizes, refused = {}, {}
        spans = None if self.spans is None else list(map(plain_span, self.spans))
        for at, (content, span) in enumerate(with_spans(self.contents, spans)):
            try:
                if isinstance(content, str) and not content.strip():
                    raise InvalidInput("text_empty", "the text is empty")
                if span:
                    check_span(content, span)
                sizes[at] = settings.check_length(self.contents[at])
            except InvalidInput as error:
                if on_error == "fail":
                    field = "spans" if error.code == "span_invalid" else self.field
                    raise error.at(f"{field}[{at}]") from None
                refused[at] = error
        return sizes, refused
