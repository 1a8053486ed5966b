"""The plans on which a job's probes are fitted again, as controls."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from planning.clusters import members
from planning.folds import MIN_TEXTS_PER_CLASS
from planning.plans import Plan, plan_splits
from planning.rows import MIN_TRAINING_ROWS
from planning.splits import WITHHELD
from probeserve.errors import InvalidInput, quote
from probeserve.types import Control
from schemas.base import Notice, notice
from schemas.rows import Part
from schemas.training import TrainRequest

SHARES = (1 / 8, 1 / 4, 1 / 2)  # of the training rows; the job itself is the last point


class ControlPlan(NamedTuple):
    name: Control
    plan: Plan
    held_out: Part | None = None


def count_controls(request: TrainRequest) -> int:
    """At most."""
    counts: dict[Control, int] = {
        "shuffled_labels": 1,
        "learning_curve": len(SHARES),
        "held_out_dataset": len(request.training_datasets),
    }
    return sum(counts[name] for name in set(request.controls))


def control_plans(request: TrainRequest, plan: Plan) -> tuple[list[ControlPlan], list[Notice]]:
    """With a warning for those that the rows do not allow."""
    found, reasons = list(_on_the_test_rows(request, plan)), []
    if missing := set(request.controls) - {one.name for one in found} - {"held_out_dataset"}:
        reasons.append(f"there are too few rows for {' or '.join(sorted(missing))}")
    if "held_out_dataset" in request.controls:
        clusters = plan.clusters(range(plan.num_dataset_rows)).tolist()
        for part in plan.job_rows.own_parts:
            try:
                without = _without(part, request, plan, clusters)
                found.append(ControlPlan("held_out_dataset", without, part))
            except InvalidInput as error:
                reasons.append(f"{part.title} cannot be held out; without it, {error.message}")
    return found, [notice("controls_left_out", reason) for reason in reasons]


def _on_the_test_rows(request: TrainRequest, plan: Plan) -> Iterator[ControlPlan]:
    if not plan.test:
        return
    if "shuffled_labels" in request.controls:
        yield ControlPlan("shuffled_labels", _shuffled(plan, request.seed))
    if "learning_curve" in request.controls:
        by_size = {len(rows): rows for rows in _nested(plan, request.seed)}
        for size, rows in by_size.items():
            if MIN_TRAINING_ROWS <= size < len(plan.train):
                yield ControlPlan("learning_curve", replace(plan, train=rows))


def _without(part: Part, request: TrainRequest, plan: Plan, clusters: list[int]) -> Plan:
    """Tests on all its rows, and learns from no row in their clusters."""
    splits = dict.fromkeys(plan.train, "train")
    splits |= dict.fromkeys(plan.validation + plan.threshold_only, "validation")
    held_out = {clusters[at] for at in part.rows}
    splits = {at: split for at, split in splits.items() if clusters[at] not in held_out}
    splits |= dict.fromkeys(part.rows, "test")
    marks = [splits.get(at, WITHHELD) for at in range(len(plan.rows))]
    without = plan_splits(request, plan.job_rows, plan.rules, marks)
    if without.left_out:
        reason = f"too few training texts say yes, or say no, to {quote(without.left_out)}"
        raise InvalidInput("too_few_rows", reason)
    return without


def _shuffled(plan: Plan, seed: int) -> Plan:
    """Within each split, test rows too: a chance direction may well part the true classes."""
    rows, generator = list(plan.rows), random.Random(seed)
    for split in (plan.train, plan.validation, plan.threshold_only, plan.test):
        for at, source in zip(split, generator.sample(split, len(split)), strict=True):
            theirs = plan.rows[source]
            rows[at] = rows[at]._replace(label=theirs.label, labels=theirs.labels)
    return replace(plan, rows=rows)


def _nested(plan: Plan, seed: int) -> Iterator[list[int]]:
    """Each holds the one before it, whole clusters, and enough of every class."""
    clusters, by_label = members(plan.rows, plan.train), defaultdict(list)
    random.Random(seed).shuffle(clusters)
    strata = plan.rules.strata(plan.rows)
    for cluster in clusters:
        for label in {label for at in cluster for label in strata[at]}:
            by_label[label].append(cluster)
    for share in SHARES:
        counts = (
            (own, max(math.ceil(share * len(own)), MIN_TEXTS_PER_CLASS))
            for own in by_label.values()
        )
        yield sorted({at for own, count in counts for cluster in own[:count] for at in cluster})
