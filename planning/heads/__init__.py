"""The table of each head's rules for planning, and which head a job's labels call for."""

from planning.heads.base import Rules
from planning.heads.categories import CategoryRules
from planning.heads.classes import ClassRules
from planning.heads.regression import RegressionRules
from planning.heads.tags import TagRules
from planning.rows import JobRows
from probeserve.errors import InvalidInput
from probeserve.probes.heads import Head, make_head
from probeserve.types import HeadName
from schemas.training import TrainRequest

_RULES: dict[HeadName, type[Rules]] = {
    "classification": ClassRules,
    "regression": RegressionRules,
    "multi_label": CategoryRules,
    "tagging": TagRules,
}


def rules_of(head: Head) -> Rules:
    return _RULES[head.name](head)


def find_head(request: TrainRequest, rows: JobRows, max_classes: int) -> Head:
    has_lists = any(row.labels is not None for row in rows.own)
    name = request.task or ("multi_label" if has_lists else "classification")
    _RULES[name].check_rows(rows)
    labels = _RULES[name].find_labels(request, rows)
    if len(labels) > max_classes:
        reason = f"there are {len(labels)} distinct labels; the limit is {max_classes} classes"
        raise InvalidInput("too_many_classes", reason, "dataset")
    return make_head(name, labels)
