"""The parts of a stored row that planning and the workers read."""

from collections.abc import Iterable
from typing import NamedTuple

from probeserve.errors import quote
from probeserve.labels import Truth
from probeserve.types import Tag
from schemas.texts import Content, TextSpan


class RowFacts(NamedTuple):
    """All that splitting needs to know of a row. Lineages store the fields in this order."""

    label: str | None
    split: str | None
    group: str | None
    fingerprint: str
    is_conversation: bool = False
    has_span: bool = False
    labels: list[str] | dict[str, bool | None] | None = None
    weight: float | None = None  # how many rows of a project's pool it stands for
    project_row: int | None = None
    tags: list[Tag] | None = None

    @property
    def truth(self) -> Truth | None:
        return truth_of(self.label, self.labels)


class LineageEntry(NamedTuple):
    """A row that a data set has, or that one of the data sets before it had."""

    facts: RowFacts  # with the first label that it was given
    generation: int = 0  # goes up with each revision that adds rows
    is_kept: bool = True


Lineage = list[LineageEntry]  # in the order of adding, so the kept are in the data set's order


class Part(NamedTuple):
    """One data set among a training job's rows."""

    field: str  # of the request, which names it
    id: str
    name: str | None
    rows: range

    @property
    def title(self) -> str:
        return f"{quote(self.name)} ({self.id})" if self.name else self.id

    def among(self, rows: Iterable[int]) -> list[int]:
        return [at for at in rows if at in self.rows]


class TrainingFacts(NamedTuple):
    own: list[RowFacts]  # of `dataset`, or of `datasets` end to end
    extra: list[RowFacts]  # of `test_dataset`
    parts: list[Part]  # of both
    lineages: dict[str, Lineage]  # by data set; empty unless it is a revision


class RowInput(NamedTuple):
    """What a model reads of a row, with the row's own id."""

    id: str | None
    content: Content
    span: TextSpan | None


def truth_of(label: str | None, labels: Truth | None) -> Truth | None:
    return label if labels is None else labels
