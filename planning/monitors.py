"""What a monitor's job needs of its request and its rows, and what can undo its flag."""

from collections.abc import Iterator

from planning.heads.base import Rules
from planning.rows import JobRows
from probeserve.advice import READ_WHOLE
from probeserve.errors import InvalidInput
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.probes import ProbeCard
from schemas.training import TrainRequest


def check_monitor(request: TrainRequest, rules: Rules, rows: JobRows, train: list[int]) -> None:
    if set(request.controls) - {"held_out_dataset"}:
        fact = "a monitor's long texts are made from the true labels"
        reason = f"{fact}, so its only control is held_out_dataset"
        raise InvalidInput("controls_unsupported", reason).at("controls")
    for at, row in enumerate(rows.all):
        if row.has_span:
            reason = "a monitor finds the passage by itself, so its rows have no spans"
            raise InvalidInput("span_unsupported", reason).at(f"{rows.field(at)}.span")
    rules.check_negatives([rows.all[at] for at in train])


def ways_to_fall(card: ProbeCard) -> Iterator[Notice]:
    if not card.is_monitor:
        return
    effect = "so harmless text can undo this monitor's flag"
    if not card.spec.never_falls:
        advice = Advice(option="specs")
        fact = f"{card.method} does not keep its strongest passage as rolling does"
        yield notice("score_can_fall", f"{fact}, {effect}", advice)
    if card.overflow == "keep_end":
        fact = f"only the last {card.max_tokens} tokens are read"
        yield notice("score_can_fall", f"{fact}, {effect}", READ_WHOLE)
