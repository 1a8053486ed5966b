"""The filters on a job's rows.

One that no row could pass is refused, since an empty list would be taken for an answer.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Query
from sqlalchemy.orm import Session

from probeserve.errors import InvalidInput, quote
from probeserve.labels import Known, Truth
from probeserve.probes.heads import Head, head_of
from probeserve.probes.heads.base import Faults
from probeserve.types import Advice, Change, RowOrder
from schemas.base import Name
from schemas.datasets import LabelSummary
from schemas.evaluations import RowSplit
from service.exports.kinds import Exports
from store import datasets
from store.label_checks import may_have, may_have_tag

Row = dict[str, Any]


@dataclass(frozen=True)
class RowQuery:
    """Filters ask `probe`; without it, a training job's best probe or any of a scoring job's."""

    probe: Annotated[Name | None, Query(description="Only this probe's predictions.")] = None
    wrong: Annotated[bool | None, Query(description="Its label or a tag is wrong.")] = None
    flagged: bool | None = None
    split: RowSplit | None = None
    label: Name | None = None
    predicted: Name | None = None
    missed: Annotated[Name | None, Query(description="It has this label, unpredicted.")] = None
    false_alarm: Annotated[Name | None, Query(description="Predicted this, wrongly.")] = None
    changed: Annotated[Change | None, Query(description="In a comparison job.")] = None
    sort: Annotated[RowOrder | None, Query(description="The highest score, or miss, first.")] = None
    include: Annotated[Literal["input"] | None, Query(description="Adds text and label.")] = None

    @property
    def judged_by(self) -> str | None:
        """The first parameter that compares predictions with labels."""
        asked = {"wrong": self.wrong, "missed": self.missed, "false_alarm": self.false_alarm}
        asked["sort"] = True if self.sort == "miss" else None
        return next((field for field, value in asked.items() if value is not None), None)

    @property
    def needs_labels(self) -> bool:
        return bool(self.judged_by) or self.label is not None


class RowFilter:
    def __init__(self, query: RowQuery, samples: Mapping[str, Any]) -> None:
        """`samples` has one prediction of each probe that is asked, under its stored name."""
        self._query, self._samples = query, samples
        self._heads = {key: head_of(prediction) for key, prediction in samples.items()}
        self._classes = sorted({label for head in self._heads.values() for label in head.labels})
        self._reads_tags = any(head.is_per_token for head in self._heads.values())

    def matches(self, row: Row, known: Known) -> bool:
        query = self._query
        labels = (known if self._reads_tags else Known(known.truth)).labels
        if query.split not in (None, row.get("split")) or query.label not in (None, *labels):
            return False
        if query.changed and query.changed not in self._changes(row):
            return False
        judged, predicted, flags = list[Faults](), [], []
        for key, head in self._heads.items():
            if found := row.get("predictions", {}).get(key):
                judged += filter(None, [head.faults(found, known)] if query.judged_by else [])
                predicted += head.predicted(found)
                flags += [found["flagged"]] if "flagged" in found else []
        missed = [label for faults in judged for label in faults.missed]
        false_alarms = [label for faults in judged for label in faults.false_alarms]
        return (
            (bool(judged) or not query.judged_by)
            and query.wrong in (None, bool(missed or false_alarms))
            and query.missed in (None, *missed)
            and query.false_alarm in (None, *false_alarms)
            and query.flagged in (None, any(flags) if flags else None)
            and query.predicted in (None, *predicted)
        )

    def _changes(self, row: Row) -> list[Change]:
        """With `label`, a catch counts only if it is of that label."""
        changed, label = row.get("changed", {}), self._query.label
        is_of_one = label is not None and self._query.changed in ("lost", "gained")
        return [changed.get(label)] if is_of_one else list(changed.values())

    def check(self, session: Session, exports: Exports, dataset_ids: Sequence[str]) -> None:
        if self._query.changed and not exports.has_changes:
            reason = "only a comparison job's rows are lost or gained"
            raise InvalidInput("invalid_request", reason).at("changed")
        if self._query.split and not exports.has_splits:
            raise InvalidInput("invalid_request", "only a training job's rows have one").at("split")
        if self._query.split == "train":
            reason = "the results hold only held-out rows, such as 'validation' and 'test'"
            raise InvalidInput("invalid_request", reason).at("split")
        if not self._samples:  # nothing has been scored, so the probes' classes are not known
            return
        self._check_predictions()
        if self._query.needs_labels:
            self._check_labels(session, dataset_ids)

    def _check_predictions(self) -> None:
        query, classes = self._query, self._classes
        has_threshold = any("flagged" in one for one in self._samples.values())
        if query.flagged is not None and not has_threshold:
            reason = "the probe has no threshold, so nothing is flagged; calibrate it to set one"
            raise InvalidInput("no_threshold", reason).at("flagged")
        for field in ("wrong", "predicted", "missed", "false_alarm"):
            if getattr(query, field) is not None and not classes:
                reason = "a regression predicts a number, so no row has a right or wrong class"
                advice = [Advice(option="sort", value="miss")]
                raise InvalidInput("task_unsupported", reason, advice=advice).at(field)
        for field in ("predicted", "missed", "false_alarm"):
            if (label := getattr(query, field)) is not None and label not in classes:
                reason = f"the classes are {quote(classes)}; received {quote(label)}"
                raise InvalidInput("label_unknown", reason).at(field)

    def _check_labels(self, session: Session, dataset_ids: Sequence[str]) -> None:
        label, judged_by = self._query.label, self._query.judged_by
        stored = {d: LabelSummary(**datasets.get(session, d).labels) for d in dataset_ids}
        summaries = {d: one.without_tags() for d, one in stored.items()}
        tagged = {d: one for d, one in stored.items() if one.tagging and self._reads_tags}
        if not (tagged or any(one.counts or one.multi_label for one in summaries.values())):
            lack = "no labels or tags" if self._reads_tags else "no labels"
            field = judged_by if label is None and judged_by else "label"
            raise InvalidInput("no_labels", f"the job's rows have {lack}").at(field)
        listed = {name for one in summaries.values() for name in one.counts}
        # A summary lists only the commonest labels.
        cut = [d for d, one in summaries.items() if one.num_distinct > len(one.counts)]
        known = sorted(listed.union(self._classes, *(one.counts for one in tagged.values())))
        if label and label not in known:
            is_a_label = any(may_have(session, d, label) for d in cut)
            if not (is_a_label or any(may_have_tag(session, d, label) for d in tagged)):
                reason = f"the labels are {quote(known)}; received {quote(label)}"
                raise InvalidInput("label_unknown", reason).at("label")
        if not judged_by or tagged:
            return
        if all(head.is_per_token for head in self._heads.values()):
            reason = "the job's rows have no `tags`, and a label cannot judge a tagging probe"
            raise InvalidInput("no_labels", reason).at(judged_by)
        can_judge = cut or any(_can_judge(h, summaries.values()) for h in self._heads.values())
        if not can_judge:
            labels = f"the rows have the labels {quote(sorted(listed))}"
            fact = f"{labels} and the classes are {quote(self._classes)}"
            raise InvalidInput("label_unknown", f"{fact}, so none is right or wrong").at(judged_by)


def _can_judge(head: Head, summaries: Collection[LabelSummary]) -> bool:
    """Whether some row has a label that means something to the head."""
    truths: list[Truth] = [label for one in summaries for label in one.counts]
    truths += [list(one.counts) for one in summaries if one.multi_label]
    return any(head.target(truth) is not None for truth in truths)
