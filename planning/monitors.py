"""What a monitor's job needs of its request and its rows."""

from planning.heads.base import Rules
from planning.rows import JobRows
from probeserve.errors import InvalidInput
from schemas.training import TrainRequest


def check_monitor(request: TrainRequest, rules: Rules, rows: JobRows, train: list[int]) -> None:
    if request.controls:
        reason = "a monitor's long texts are made from the true labels, so it has no controls"
        raise InvalidInput("controls_unsupported", reason).at("controls")
    for at, row in enumerate(rows.all):
        if row.has_span:
            reason = "a monitor finds the passage by itself, so its rows have no spans"
            raise InvalidInput("span_unsupported", reason).at(f"{rows.field(at)}.span")
    rules.check_negatives([rows.all[at] for at in train])
