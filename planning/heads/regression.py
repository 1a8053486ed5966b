"""Planning for a regression."""

from planning.heads.base import Rules
from planning.rows import JobRows, Rows
from probeserve.errors import InvalidInput, quote
from probeserve.labels import as_number
from schemas.specs import Spec
from schemas.training import TrainRequest

_MAX_LABEL = 1e15


class RegressionRules(Rules):
    @classmethod
    def find_labels(cls, request: TrainRequest, rows: JobRows) -> list[str]:
        super().find_labels(request, rows)
        for at, row in enumerate(rows.all):
            number = as_number(str(row.label))
            if number is None or abs(number) > _MAX_LABEL:
                reason = f"regression needs numbers within ±1e15; received {quote(row.label)}"
                raise InvalidInput("label_not_numeric", reason).at(f"{rows.field(at)}.label")
        return []

    def check_spec(self, spec: Spec, field: str) -> None:
        if spec.compares_classes:
            reason = f"{spec.method} compares classes, and a regression has none; use mean"
            raise InvalidInput("task_unsupported", reason).at(field)

    def strata(self, rows: Rows) -> list[list[None]]:
        return [[None]] * len(rows)

    def positive_label(self, named: str | None, flags_asked_by: str | None) -> None:
        self.check_known(named)
        if flags_asked_by:
            reason = "a regression has no false positives"
            raise InvalidInput("task_unsupported", reason).at(flags_asked_by)
