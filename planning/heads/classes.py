"""Planning for classes."""

from planning.heads.base import Rules
from planning.rows import JobRows
from probeserve.errors import InvalidInput
from probeserve.labels import as_number
from probeserve.types import Advice
from schemas.training import TrainRequest


class ClassRules(Rules):
    @classmethod
    def find_labels(cls, request: TrainRequest, rows: JobRows) -> list[str]:
        labels = super().find_labels(request, rows)
        numbers = list(map(as_number, labels))
        if request.task is None and None not in numbers and len(numbers) > 10:
            has_fractions = any(number % 1 for number in numbers if number)
            if has_fractions or len(numbers) > len(rows.all) / 5:
                reason = f"the labels are {len(numbers)} distinct numbers and look continuous"
                advice = [Advice(option="task", value=t) for t in ("regression", "classification")]
                raise InvalidInput("labels_look_continuous", reason, "task", advice)
        return labels
