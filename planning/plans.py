"""What a training job will train and test on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planning.clusters import Links, members
from planning.heads import find_head, rules_of
from planning.heads.base import Answers, Rules
from planning.monitors import check_monitor
from planning.rows import JobRows, join_rows
from planning.splits import WITHHELD, split_job
from probeserve.errors import InvalidInput, quote
from probeserve.probes.heads import Head
from probeserve.types import Advice
from schemas.models import ModelInfo
from schemas.rows import Lineage, Part, RowFacts, TrainingFacts
from schemas.training import TrainRequest


@dataclass(frozen=True)
class Plan:
    """Indices run over the rows of the training data sets, then those of `test_dataset`."""

    rows: list[RowFacts]
    num_dataset_rows: int
    parts: Sequence[Part]
    head: Head
    select_by: str
    positive_label: str | None
    train: list[int]
    validation: list[int]  # only rows that the data set marks
    threshold_only: list[int]  # such rows, where they lack the labels to tune or calibrate on
    test: list[int]
    overlap: list[int]  # test rows left out of `test`, since their text is also learned from
    withheld: list[int]  # not learned from, since another data set tests on their cluster
    left_out: list[str]  # categories with too few rows to learn from

    @property
    def rules(self) -> Rules:
        return rules_of(self.head)

    @property
    def validated(self) -> list[int]:
        """The rows behind the validation figures: those marked, or else the training rows."""
        return self.validation or self.train

    @property
    def flagged(self) -> list[str]:
        """The labels that thresholds are for, and that a monitor looks for."""
        return self.rules.flagged(self.positive_label)

    @cached_property
    def answers(self) -> Answers:
        """[rows, flagged labels]"""
        return self.rules.answers(self.rows, self.flagged)

    @cached_property
    def targets(self) -> NDArray[Any]:
        return self.rules.targets(self.rows)

    def facts(self, among: Sequence[int]) -> list[RowFacts]:
        return [self.rows[at] for at in among]

    def folds(self, seed: int) -> list[list[int]]:
        dealt = self.rules.deal(self.rows, members(self.rows, self.train), seed)
        return [fold for fold in dealt if fold]

    def clusters(self, among: Sequence[int]) -> NDArray[np.int64]:
        return Links(self.facts(among)).clusters()

    def weights(self, among: Sequence[int]) -> NDArray[np.float64] | None:
        """None for tags, or unless some are from a project's pool. Others then weigh nothing."""
        found = np.array([self.rows[at].weight or 0.0 for at in among])
        return found if found.any() and not self.head.is_per_token else None

    @property
    def job_rows(self) -> JobRows:
        return JobRows(self.rows, self.num_dataset_rows, self.parts)

    def field(self, at: int) -> str:
        return self.job_rows.field(at)


def make_plan(
    request: TrainRequest,
    own: list[RowFacts],
    extra: list[RowFacts],
    parts: Sequence[Part] = (),
    lineages: Mapping[str, Lineage] | None = None,
    *,
    max_classes: int,
) -> Plan:
    rows = join_rows(own, extra, parts)
    try:
        as_named = rules_of(find_head(request, rows, max_classes))
        marks = split_job(rows, lineages or {}, as_named, request.seed)
        return plan_splits(request, rows, as_named, marks)
    except InvalidInput as error:
        if error.field == "dataset":  # the rules know only the rows, and not what named them
            error.field = request.training_field
        raise


def plan_splits(request: TrainRequest, rows: JobRows, as_named: Rules, marks: list[str]) -> Plan:
    """`marks` has each row's split. Raises if the job cannot learn from them."""
    train, validation, test, withheld = (
        [at for at, mark in enumerate(marks) if mark == split]
        for split in ("train", "validation", "test", WITHHELD)
    )
    rules = rules_of(replace(as_named.head, labels=as_named.learnable(rows, train)))
    marked = [rows.all[at] for at in validation]
    rules.check_request(request, marked)
    positive_label = _positive_label(request, rules, marked)
    _check_specs(request, rules)
    if request.is_monitor:
        check_monitor(request, rules, rows, train)

    learned = {rows.all[at].fingerprint for at in train + validation}
    can_tune = rules.can_tune_on(marked)
    return Plan(
        rows=rows.all,
        num_dataset_rows=rows.num_own,
        parts=rows.parts,
        head=rules.head,
        select_by=_select_by(request, rules.head),
        positive_label=positive_label,
        train=train,
        validation=validation if can_tune else [],
        threshold_only=[] if can_tune else validation,
        test=[at for at in test if rows.all[at].fingerprint not in learned],
        overlap=[at for at in test if rows.all[at].fingerprint in learned],
        withheld=withheld,
        left_out=sorted(set(as_named.head.labels) - set(rules.head.labels)),
    )


def check_model(request: TrainRequest, model: ModelInfo, facts: TrainingFacts) -> None:
    if isinstance(request.layers, list):
        for at, layer in enumerate(request.layers):
            model.check_layer(layer, f"layers[{at}]")
    rows = join_rows(facts.own, facts.extra, facts.parts)
    chats = [at for at, row in enumerate(rows.all) if row.is_conversation]
    if chats:
        model.check_chat_template(f"{rows.field(chats[0])}.messages")
    check_roles(request.roles, has_chats=bool(chats))


def check_roles(roles: Sequence[str] | None, has_chats: bool) -> None:
    if roles and not has_chats:
        raise InvalidInput("roles_unused", "no row is a conversation").at("roles")


def _check_specs(request: TrainRequest, rules: Rules) -> None:
    for at, spec in enumerate(request.specs):
        if spec.is_per_token != rules.head.is_per_token:
            kind = "tags passages" if spec.is_per_token else "judges a whole text"
            reason = f"{spec.method} {kind}, so it is no method for {rules.head.name}"
            advice = [Advice(option="task"), Advice(option="specs")]
            raise InvalidInput("task_unsupported", reason, advice=advice).at(f"specs[{at}]")
        rules.check_spec(spec, f"specs[{at}]")
        if spec.is_ensemble and (request.is_monitor or request.recipe == "fixed"):
            reason = 'a blend needs the recipe "tuned" and the purpose "classify"'
            raise InvalidInput("blend_unsupported", reason).at(f"specs[{at}]")


def _select_by(request: TrainRequest, head: Head) -> str:
    if request.select_by not in (None, *head.metrics):
        reason = f"{head.name} is judged by {', '.join(head.metrics)}; received {request.select_by}"
        raise InvalidInput("metric_unknown", reason).at("select_by")
    return request.select_by or head.selects_by


def _positive_label(request: TrainRequest, rules: Rules, validation: list[RowFacts]) -> str | None:
    asked_by = "target_fpr" if request.target_fpr else None
    asked_by = "purpose" if request.is_monitor else asked_by
    label = rules.positive_label(request.positive_label, asked_by)
    is_cross_validated = request.recipe == "tuned" and not validation
    if request.target_fpr and not is_cross_validated:
        flagged = rules.flagged(label)
        for name, said in zip(flagged, rules.answers(validation, flagged).T, strict=True):
            if 0 not in said:
                need = f"a threshold needs validation rows that are not {quote(name)}"
                reason = f"{need}; mark some, or mark none and use the tuned recipe"
                raise InvalidInput("no_validation_negatives", reason).at("target_fpr")
    return label
