"""A text or a conversation as a caller sent it, and the same in our one shape."""

from dataclasses import dataclass
from typing import Any, TypeVar

from probeserve.errors import InvalidInput
from probeserve.shapes.reading import Reading, blamed_on, read_content
from probeserve.types import Role
from schemas.base import ErrorDetail, Notice
from schemas.scoring import Prediction, TextResult
from schemas.settings import Settings
from schemas.texts import Content

Said = TypeVar("Said", Notice, ErrorDetail)


@dataclass
class Received:
    reading: Reading

    @property
    def content(self) -> Content:
        return self.reading.content

    @property
    def warnings(self) -> list[Notice]:
        return [Notice.model_validate(notice) for notice in self.reading.warnings]

    @property
    def roles_with_media(self) -> set[Role]:
        return self.reading.omissions.roles_with_media if self.reading.omissions else set()

    @property
    def num_turns(self) -> int:
        """The most entries that `per_message` can give."""
        if self.reading.places:
            return self.reading.places.num_message_scores
        return 0 if isinstance(self.content, str) else len(self.content)

    def as_sent(self, prediction: Prediction) -> Prediction:
        """With places that point into what the caller sent."""
        if not (places := self.reading.places):
            return prediction
        moved = places.prediction_as_sent(prediction.model_dump(exclude_none=True))
        return Prediction.model_validate(moved)

    def result_as_sent(self, result: TextResult) -> TextResult:
        """The same for all its predictions, its warnings and its error."""
        if not (self.reading.places or self.reading.omissions):
            return result
        changes = {
            "predictions": {name: self.as_sent(one) for name, one in result.predictions.items()},
            "warnings": self.warnings_with(result.warnings),
            "error": result.error and self._renumbered(result.error),
        }
        return result.model_copy(update=changes)

    def warnings_with(self, later: list[Notice] | None) -> list[Notice] | None:
        """Its own, and then a worker's, which count our messages."""
        return [*self.warnings, *map(self._renumbered, later or [])] or None

    def _renumbered(self, said: Said) -> Said:
        return said.model_copy(update={"message": self.reading.renumbered(said.message)})


def receive(sent: str | list[Any], settings: Settings) -> Received:
    """Leaves out images, audio and files. Raises `InvalidInput` for what cannot be read."""
    try:
        return Received(read_content(sent, settings.max_messages, is_live=True))
    except InvalidInput as error:
        raise blamed_on(error, "text" if isinstance(sent, str) else "messages") from None
