"""What a training job will train and test on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from planning import categories
from planning.clusters import Links, members
from planning.flagging import check_known, label_to_flag
from planning.folds import MIN_TEXTS_PER_CLASS, deal, deal_overlapping
from planning.labels import find_head, row_field
from probeserve.errors import InvalidInput, quote
from probeserve.labels import applying
from probeserve.probes.heads import Categories, Head, Regression
from schemas.models import ModelInfo
from schemas.rows import RowFacts
from schemas.training import TrainRequest

MIN_TRAINING_ROWS = 8
_LEFT = "once test and validation rows are set aside"


@dataclass(frozen=True)
class Plan:
    """Indices run over the rows of `dataset`, then those of `test_dataset`."""

    rows: list[RowFacts]
    num_dataset_rows: int
    head: Head
    select_by: str
    positive_label: str | None
    train: list[int]
    validation: list[int]  # only rows that the data set marks
    threshold_only: list[int]  # such rows, where they lack the labels to tune or calibrate on
    test: list[int]
    overlap: list[int]  # test rows left out of `test`, since their text is also learned from
    left_out: list[str]  # categories with too few rows to learn from

    @cached_property
    def answers(self) -> categories.Answers:
        """Of categories."""
        return categories.answers_of(self.rows, self.head.labels)

    def folds(self, seed: int) -> list[list[int]]:
        dealt = _deal(self.rows, members(self.rows, self.train), self.head, seed)
        return [fold for fold in dealt if fold]

    def clusters(self, among: Sequence[int]) -> NDArray[np.int64]:
        return Links(self.rows[at] for at in among).clusters()

    def field(self, at: int) -> str:
        return row_field(at, self.num_dataset_rows)


def make_plan(
    request: TrainRequest, own: list[RowFacts], extra: list[RowFacts], max_classes: int
) -> Plan:
    rows = own + [row._replace(split="test") for row in extra]
    head = find_head(request, rows, len(own), max_classes)
    marks = _assign_splits(own, bool(extra), head, request.seed)
    marks += ["test"] * len(extra)
    train, validation, test = (
        [at for at, mark in enumerate(marks) if mark == split]
        for split in ("train", "validation", "test")
    )
    named = head.labels
    if isinstance(head, Categories):
        _check_enough_rows(train)
        head = Categories(categories.learnable([rows[at] for at in train], named))
    else:
        _check_enough(rows, train, head.labels, len(own))
    positive_label = _positive_label(request, head, [rows[at] for at in validation])
    for at, spec in enumerate(request.specs):
        if spec.method == "mass_mean" and isinstance(head, Regression):
            reason = "mass_mean compares classes, and a regression has none; use mean"
            raise InvalidInput("task_unsupported", reason).at(f"specs[{at}]")

    _check_purpose(request, rows, len(own))
    if request.purpose == "monitor" and isinstance(head, Categories):
        _check_filler([rows[at] for at in train])

    learned = {rows[at].fingerprint for at in train + validation}
    can_tune = _can_tune_on([rows[at] for at in validation], head)
    return Plan(
        rows=rows,
        num_dataset_rows=len(own),
        head=head,
        select_by=_select_by(request, head),
        positive_label=positive_label,
        train=train,
        validation=validation if can_tune else [],
        threshold_only=[] if can_tune else validation,
        test=[at for at in test if rows[at].fingerprint not in learned],
        overlap=[at for at in test if rows[at].fingerprint in learned],
        left_out=sorted(set(named) - set(head.labels)),
    )


def check_model(
    request: TrainRequest, model: ModelInfo, own: list[RowFacts], extra: list[RowFacts]
) -> None:
    for at, layer in enumerate([] if request.layers == "all" else request.layers or []):
        model.check_layer(layer, f"layers[{at}]")
    chats = [at for at, row in enumerate(own + extra) if row.is_conversation]
    if chats and not model.chat_template:
        reason = f"{model.name} has no chat template; send plain text, or use a chat model"
        raise InvalidInput("no_chat_template", reason).at(
            f"{row_field(chats[0], len(own))}.messages"
        )
    if request.roles and not chats:
        raise InvalidInput("roles_unused", "no row is a conversation").at("roles")


def _check_purpose(request: TrainRequest, rows: list[RowFacts], num_own: int) -> None:
    is_monitor = request.purpose == "monitor"
    for at, spec in enumerate(request.specs):
        if spec.method == "blend" and (is_monitor or request.recipe == "fixed"):
            reason = 'a blend needs the recipe "tuned" and the purpose "classify"'
            raise InvalidInput("blend_unsupported", reason).at(f"specs[{at}]")
    if is_monitor and request.controls:
        reason = "a monitor's mixes are made from the true labels, so it has no controls"
        raise InvalidInput("controls_unsupported", reason).at("controls")
    for at in (at for at, row in enumerate(rows) if is_monitor and row.has_span):
        reason = "a monitor finds the passage by itself, so its rows have no spans"
        raise InvalidInput("span_unsupported", reason).at(f"{row_field(at, num_own)}.span")


def _check_filler(train: list[RowFacts]) -> None:
    if all(applying(row.truth or []) for row in train):
        reason = "a monitor buries rows among harmless ones, so add some that have no category"
        raise InvalidInput("no_negatives", reason, "dataset")


def _deal(rows: list[RowFacts], groups: list[list[int]], head: Head, seed: int) -> list[list[int]]:
    if isinstance(head, Categories):
        strata = categories.strata_of(categories.answers_of(rows, head.labels))
        return deal_overlapping(groups, strata, seed)
    return deal(groups, ["" if isinstance(head, Regression) else str(r.label) for r in rows], seed)


def _assign_splits(
    rows: list[RowFacts], has_test_dataset: bool, head: Head, seed: int
) -> list[str]:
    by_group = {row.group: row.split for row in rows if row.group is not None and row.split}
    marks = [row.split or by_group.get(row.group or "") for row in rows]
    if not has_test_dataset and "test" not in marks:
        groups = members(rows, range(len(rows)))
        free = [group for group in groups if not any(marks[at] for at in group)]
        for at in _deal(rows, free, head, seed)[0] if free else []:
            marks[at] = "test"
    return [mark or "train" for mark in marks]


def _can_tune_on(validation: list[RowFacts], head: Head) -> bool:
    """On rows that lack a class, the best probe is one that never predicts it."""
    if isinstance(head, Categories):
        sides = categories.count_texts(validation, head.labels).values()
        return min(map(min, sides)) >= MIN_TEXTS_PER_CLASS
    counts = Counter(row.label for row in validation)
    has_each_class = all(counts[label] >= MIN_TEXTS_PER_CLASS for label in head.labels)
    return len(counts) > 1 and has_each_class


def _check_enough(rows: list[RowFacts], train: list[int], classes: list[str], num_own: int) -> None:
    own_labels = {row.label for row in rows[:num_own]}
    if len(own_labels) == 1:
        reason = f"every row has the label {quote(rows[0].label)}; training needs two or more"
        raise InvalidInput("one_class", reason, "dataset")
    for at in range(num_own, len(rows)) if classes else []:
        if rows[at].label not in own_labels:
            reason = f"the label {quote(rows[at].label)} is on no training row"
            raise InvalidInput("label_unknown", reason).at(f"{row_field(at, num_own)}.label")

    _check_enough_rows(train)
    groups = members(rows, train)
    spread = Counter(label for group in groups for label in {rows[at].label for at in group})
    for name, count in [(f"class {quote(c)}", spread[c]) for c in classes] + [("it", len(groups))]:
        if count < MIN_TEXTS_PER_CLASS:
            raise InvalidInput(
                "too_few_rows",
                f"training needs {MIN_TEXTS_PER_CLASS} distinct texts or groups for each class "
                f"{_LEFT}; {name} has {count}",
                "dataset",
            )


def _check_enough_rows(train: list[int]) -> None:
    if len(train) < MIN_TRAINING_ROWS:
        reason = f"{len(train)} rows are left to train on {_LEFT}"
        raise InvalidInput(
            "too_few_rows", f"{reason}; the minimum is {MIN_TRAINING_ROWS}", "dataset"
        )


def _select_by(request: TrainRequest, head: Head) -> str:
    if request.select_by not in (None, *head.metrics):
        reason = f"{head.name} is judged by {', '.join(head.metrics)}; received {request.select_by}"
        raise InvalidInput("metric_unknown", reason).at("select_by")
    return request.select_by or head.selects_by


def _positive_label(request: TrainRequest, head: Head, validation: list[RowFacts]) -> str | None:
    label = request.positive_label
    if isinstance(head, Categories):
        if label is not None:
            reason = "a multi-label probe flags every category, so leave it out"
            raise InvalidInput("task_unsupported", reason).at("positive_label")
        counts = categories.count_texts(validation, head.labels)
        lacking = [category for category, (_, no) in counts.items() if not no]
    else:
        check_known(label, head)
        if request.target_fpr is None and request.purpose != "monitor":
            return label
        field = "purpose" if request.purpose == "monitor" else "target_fpr"
        label = label_to_flag(label, head, field)
        lacking = [label] if all(row.label == label for row in validation) else []
    is_marked = validation or request.recipe == "fixed"
    if request.target_fpr and is_marked and lacking:
        reason = (
            f"a threshold needs validation rows that are not {quote(lacking[0])}; mark some, or "
            "use `tuned` and mark none"
        )
        raise InvalidInput("no_validation_negatives", reason).at("target_fpr")
    return label
