"""What would stop the rows from being stored or trained on, found by planning a job on them."""

import re
from collections.abc import Iterable

from planning.plans import make_plan
from planning.sizes import check_rows
from probeserve.errors import InvalidInput
from probeserve.types import Advice
from schemas.base import Notice, advice_of
from schemas.datasets import Row, plain_tags
from schemas.rows import RowFacts
from schemas.settings import Settings
from schemas.texts import fingerprint
from schemas.training import TrainRequest
from schemas.uploads import NONE, UploadOptions, WhatWasRead
from service.uploads.protocol import Findings
from service.uploads.table import Record
from store.rows import stored_truth, straddling

_OF_LABELS = ("labels_stray", "labels_unscored", "labels_joined", "rows_unlabelled", "few_groups")
_OF_THE_COLUMN = ("one_class", "too_many_classes", "label_missing", "label_not_numeric")


class Rehearsal:
    def __init__(self, options: UploadOptions, settings: Settings) -> None:
        self._options, self._settings = options, settings
        self._is_for_training = not options.labels_optional and bool(
            options.labelled or options.tags_column
        )
        self._facts, self._lines, self._unit = list[RowFacts](), list[int](), ""
        self._splits: dict[str, str] = {}  # by group
        self._num_rows = 0

    def add(self, record: Record, row: Row) -> None:
        """Raises what storing the rows would."""
        self._num_rows += 1
        if self._num_rows > self._settings.max_training_rows:
            return
        if row.group and row.split and self._splits.setdefault(row.group, row.split) != row.split:
            splits = {self._splits[row.group], row.split}
            raise straddling(row.group, splits, self._num_rows - 1, f"line {record.line}")
        if self._is_for_training:
            # A plan asks only which labels a row's tags have.
            tags = row.tags and list({tag.label: tag for tag in row.tags}.values())
            facts = RowFacts(row.label, row.split, row.group, fingerprint(row.content))
            self._facts.append(facts._replace(labels=row.labels, tags=plain_tags(tags)))
            self._lines.append(record.line)
            self._unit = record.unit

    def training_error(self, findings: Findings) -> InvalidInput | None:
        if not self._is_for_training:
            return None
        request = TrainRequest(dataset="preview", task=self._options.task)
        if not request.task and "tags" in findings.read.columns:
            request = request.with_task("tagging")
        rows = [
            row._replace(**stored_truth(row.truth and findings.respelling.apply(row.truth)))
            for row in self._facts
        ]
        try:
            check_rows(request, self._num_rows, self._settings)
            make_plan(request, rows, [], max_classes=self._settings.max_classes)
        except InvalidInput as error:
            advice = error.advice or _ways_on(error.code, findings.warnings, findings.read)
            return InvalidInput(error.code, self._with_line(error), "file", advice)
        return None

    def _with_line(self, error: InvalidInput) -> str:
        if found := re.match(r"rows\[(\d+)\]", error.field or ""):
            return f"{self._unit} {self._lines[int(found[1])]}: {error.reason}"
        return error.reason


def _ways_on(code: str, warnings: Iterable[Notice], read: WhatWasRead) -> list[Advice]:
    if advice := advice_of(one for one in warnings if one.code in _OF_LABELS):
        return advice
    if code in _OF_THE_COLUMN:
        return [Advice(option="label_column")]
    roles = [role for role in ("split", "group") if role in read.columns]
    advice = [Advice(option=f"{role}_column", value=NONE) for role in roles]
    return advice if code != "too_many_rows" else []
