"""The table of each head's rules for planning, and which head a job's labels call for."""

from planning.heads.base import Rules
from planning.heads.categories import CategoryRules
from planning.heads.classes import ClassRules
from planning.heads.regression import RegressionRules
from planning.rows import JobRows
from probeserve.errors import InvalidInput
from probeserve.probes.heads import Head, make_head
from probeserve.types import HeadName
from schemas.training import TrainRequest

_RULES: dict[HeadName, type[Rules]] = {
    "classification": ClassRules,
    "regression": RegressionRules,
    "multi_label": CategoryRules,
}


def rules_of(head: Head) -> Rules:
    return _RULES[head.name](head)


def find_head(request: TrainRequest, rows: JobRows, max_classes: int) -> Head:
    if unlabelled := [at for at, row in enumerate(rows.all) if row.truth is None]:
        reason = f"training needs a label on every row, and {len(unlabelled)} have none"
        raise InvalidInput("label_missing", reason).at(f"{rows.field(unlabelled[0])}.label")
    has_lists = any(row.labels is not None for row in rows.own)
    name = request.task or ("multi_label" if has_lists else "classification")
    labels = _RULES[name].find_labels(request, rows)
    if len(labels) > max_classes:
        reason = f"there are {len(labels)} distinct labels; the limit is {max_classes} classes"
        raise InvalidInput("too_many_classes", reason, "dataset")
    return make_head(name, labels)
