"""The plans on which a job's probes are fitted again, as controls."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from planning.clusters import members
from planning.folds import MIN_TEXTS_PER_CLASS
from planning.plans import Plan
from planning.rows import MIN_TRAINING_ROWS
from probeserve.types import Control
from schemas.training import TrainRequest

SHARES = (1 / 8, 1 / 4, 1 / 2)  # of the training rows; the job itself is the last point


def count_controls(request: TrainRequest) -> int:
    """At most."""
    asked = request.controls
    return ("shuffled_labels" in asked) + len(SHARES) * ("learning_curve" in asked)


def control_plans(request: TrainRequest, plan: Plan) -> Iterator[tuple[Control, Plan]]:
    if not plan.test:
        return
    if "shuffled_labels" in request.controls:
        yield "shuffled_labels", _shuffled(plan, request.seed)
    if "learning_curve" in request.controls:
        by_size = {len(rows): rows for rows in _nested(plan, request.seed)}
        for size, rows in by_size.items():
            if MIN_TRAINING_ROWS <= size < len(plan.train):
                yield "learning_curve", replace(plan, train=rows)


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
