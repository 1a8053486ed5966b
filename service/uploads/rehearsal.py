"""What would stop the rows from being stored or trained on, found by planning a job on them."""

import re
from typing import Any

from planning.plans import make_plan
from planning.sizes import check_rows
from probeserve.errors import InvalidInput
from probeserve.types import Advice
from schemas.base import advice_of
from schemas.datasets import Row, plain_tags
from schemas.rows import RowFacts
from schemas.settings import Settings
from schemas.texts import fingerprint
from schemas.training import TrainRequest
from schemas.uploads import NONE, UploadOptions
from service.uploads.protocol import Findings
from service.uploads.table import Record
from store.rows import stored_truth, straddling

# The warnings whose advice may settle a refusal.
_OF_LABELS = (
    *("numbers_unread", "labels_stray", "labels_unscored"),
    *("labels_joined", "labels_unknown", "rows_unlabelled"),
)
_OF_THE_COLUMN = ("one_class", "too_many_classes", "label_missing", "label_not_numeric")
_MAX_ANSWERS = 5_000_000  # of rows with categories, whose facts must fit in a reader's memory


class Rehearsal:
    def __init__(self, options: UploadOptions, settings: Settings) -> None:
        self._options, self._settings = options, settings
        has_truths = options.labelled or options.tags_column
        self._will_plan = bool(has_truths) and not options.labels_optional
        self._facts, self._lines, self._unit = list[RowFacts](), list[int](), ""
        self._splits: dict[str, str] = {}  # by group
        self._num_rows = self._num_answers = 0

    def add(self, record: Record, row: Row) -> None:
        """Raises what storing the rows would."""
        self._num_rows += 1
        if self._num_rows > self._settings.max_training_rows:
            return
        if row.group and row.split and self._splits.setdefault(row.group, row.split) != row.split:
            splits = {self._splits[row.group], row.split}
            raise straddling(row.group, splits, self._num_rows - 1, f"line {record.line}")
        self._num_answers += len(row.labels or ())
        self._will_plan &= self._num_answers <= _MAX_ANSWERS
        if self._will_plan:
            # A plan asks only which labels a row's tags have.
            tags = row.tags and list({tag.label: tag for tag in row.tags}.values())
            facts = RowFacts(row.label, row.split, row.group, fingerprint(row.content))
            self._facts.append(facts._replace(labels=row.labels, tags=plain_tags(tags)))
            self._lines.append(record.line)
            self._unit = record.unit

    def training_error(self, findings: Findings) -> InvalidInput | None:
        if not self._will_plan:
            return None
        for at, row in enumerate(self._facts):
            truth = row.truth and findings.respelling.apply(row.truth)
            self._facts[at] = row._replace(**stored_truth(truth))
        if not (error := self._refusal(findings)):
            return None
        advice = error.advice or self._ways_on(error.code, findings)
        return InvalidInput(error.code, self._with_line(error), "file", advice)

    def _refusal(self, findings: Findings, without: str | None = None) -> InvalidInput | None:
        """`without` is a field of the rows to leave out."""
        task = self._options.task or ("tagging" if "tags" in findings.read.columns else None)
        request = TrainRequest(dataset="preview")
        request = request.with_task(task) if task else request
        blank: dict[str, Any] = {without: None} if without else {}
        try:
            check_rows(request, self._num_rows, self._settings)
            rows = [row._replace(**blank) for row in self._facts] if blank else self._facts
            make_plan(request, rows, [], max_classes=self._settings.max_classes)
        except InvalidInput as error:
            return error
        return None

    def _ways_on(self, code: str, findings: Findings) -> list[Advice]:
        if code == "too_many_rows":
            return []
        warned = {one.code: one for one in findings.warnings}
        roles = [role for role in ("group", "split") if role in findings.read.columns]
        at_fault = [role for role in roles if not self._refusal(findings, without=role)]
        causes = ["labels_stray"] if at_fault else _OF_LABELS
        of_labels = advice_of(warned[cause] for cause in causes if cause in warned)
        if not (at_fault or of_labels or code in _OF_THE_COLUMN):
            at_fault = roles  # perhaps together
        ways = [*of_labels, *(Advice(option=f"{role}_column", value=NONE) for role in at_fault)]
        if ways or code not in _OF_THE_COLUMN:
            return ways
        if code == "one_class" and "labels_dropped" in warned:
            return [Advice(option="drop_labels")]
        return [Advice(option="label_column")]

    def _with_line(self, error: InvalidInput) -> str:
        if found := re.match(r"rows\[(\d+)\]", error.field or ""):
            return f"{self._unit} {self._lines[int(found[1])]}: {error.reason}"
        return error.reason
