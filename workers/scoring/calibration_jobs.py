"""The end of a calibration job: a threshold from the scored rows, on a copy of the probe."""

from array import array
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from probeserve.errors import InvalidInput, quote
from probeserve.notices import Summary
from probeserve.probes.file import StoredProbe
from schemas.base import Notice
from schemas.calibration_jobs import CalibrateRequest, CalibrateResult
from schemas.evaluations import Metric
from schemas.probes import ProbeCard, Threshold
from store import datasets, jobs, probes
from store.columns import new_id, utc_now
from store.database import Database
from store.planning.clusters import Links
from store.planning.flagging import label_to_calibrate
from store.tasks import Claim
from workers.evaluation.intervals import effective_count, wilson
from workers.evaluation.metrics import OF_A_THRESHOLD
from workers.evaluation.thresholds import negatives_needed, rate_interval, value_for
from workers.scoring.jobs import Checkpoint, scored_rows


class Calibrated(NamedTuple):
    result: CalibrateResult
    warnings: list[Notice]
    probe: StoredProbe


class _Chances:
    """Some rows' probabilities of the positive label."""

    def __init__(self) -> None:
        self.values, self.links = array("d"), Links()


def calibrate(database: Database, claim: Claim, checkpoint: Checkpoint) -> Calibrated:
    request = CalibrateRequest.model_validate(claim.request)
    with database() as session:
        stored = probes.load(session, jobs.resolved(session, claim.task.job_id)[request.probe])
    card = ProbeCard.model_validate(stored.card)
    label, recall, warnings = label_to_calibrate(request, card), None, []
    if request.threshold is None:
        traffic = _Traffic(request, card, label)
        traffic.read(database, claim, checkpoint)
        threshold = traffic.threshold()
        recall, warnings = traffic.recall(threshold), list(traffic.warnings(database, threshold))
    else:
        threshold = Threshold(
            value=request.threshold,
            review_value=request.review_threshold,
            label=label,
            target_fpr=None,
            num_negatives=0,
        )

    card.id, card.calibrated_from, card.imported_from = new_id("probe"), card.id, None
    card.job, card.created_at = claim.task.job_id, utc_now()
    card.threshold, card.positive_label = threshold, label
    card.overflow = request.overflow or card.overflow
    for evaluation in filter(None, (card.validation, card.test, card.test_with_overlap)):
        for name in OF_A_THRESHOLD:  # they were of the old one
            evaluation.metrics.pop(name, None)
    result = CalibrateResult(probe=card.id, threshold=threshold, recall=recall)
    return Calibrated(result, warnings, stored._replace(card=card.as_dict()))


class _Traffic:
    def __init__(self, request: CalibrateRequest, card: ProbeCard, label: str) -> None:
        self._request, self._card, self._label = request, card, label
        self._negatives, self._positives = _Chances(), _Chances()
        self._counts, self._first = Counter[str](), dict[str, str]()
        self._noted = Summary("row {}".format)

    def read(self, database: Database, claim: Claim, checkpoint: Checkpoint) -> None:
        for row, facts in scored_rows(database, claim):
            checkpoint()
            self._noted.add(row["index"], row.get("warnings", []))
            if "error" in row:
                self._count("row_errors", f"row {row['index']}: {row['error']['message']}")
            elif facts.label not in (None, *self._card.labels):
                self._count("unknown_labels", quote(facts.label))
            else:
                kind = self._positives if facts.label == self._label else self._negatives
                chances = row["predictions"][self._request.probe]["probabilities"]
                kind.values.append(chances[self._label])
                kind.links.add(facts)
                self._counts["truncated"] += row["truncated"]

    def threshold(self) -> Threshold:
        rate, review_rate = self._request.target_fpr, self._request.review_fpr
        assert rate is not None
        if not self._negatives.values:
            need = f"rows with no label, or one of the probe's other than {quote(self._label)}"
            causes = "".join(f"; {fact}" for _, fact in self._left_out())
            raise InvalidInput("no_negatives", f"calibration needs {need}{causes}").at("dataset")
        negatives, clusters = np.array(self._negatives.values), self._negatives.links.clusters()
        value = value_for(negatives, rate)
        threshold = Threshold(
            value=value,
            label=self._label,
            target_fpr=rate,
            num_negatives=len(negatives),
            fpr_interval=rate_interval(negatives, clusters, value),
        )
        if review_rate:
            floor = value_for(negatives, review_rate)
            threshold.review_value, threshold.review_fpr = floor, review_rate
            threshold.review_fpr_interval = rate_interval(negatives, clusters, floor)
        return threshold

    def recall(self, threshold: Threshold) -> Metric | None:
        if not self._positives.values:
            return None
        share = float(np.mean(np.array(self._positives.values) > threshold.value))
        low, high = wilson(share, effective_count(self._positives.links.clusters()))
        return Metric(
            value=share, interval=(max(low, 0), min(high, 1)), seed_mean=share, seed_std=0
        )

    def warnings(self, database: Database, threshold: Threshold) -> Iterator[Notice]:
        for code, message in (*self._of_threshold(threshold), *self._left_out()):
            yield Notice(code=code, message=message)
        if count := self._counts["truncated"]:
            fact = f"{count} rows were cut at {self._card.max_tokens} tokens"
            advice = 'set overflow to "window" for a probe that reads them whole'
            yield Notice(code="truncated", message=f"{fact}; {advice}")
        own, trained_on = [str(self._request.dataset)], self._card.dataset
        with database() as session:
            count = datasets.count_shared(session, own, trained_on, "fingerprint")
        if count:
            fact = f"{count} rows also stand in {trained_on}, which the probe was trained on"
            message = f"{fact}, so the rate on new texts may be higher"
            yield Notice(code="training_overlap", message=message)
        yield from map(Notice.model_validate, self._noted)

    def _count(self, code: str, example: str) -> None:
        self._counts[code] += 1
        self._first.setdefault(code, example)

    def _left_out(self) -> Iterator[tuple[str, str]]:
        causes = {
            "row_errors": "an error",
            "unknown_labels": "a label that the probe does not know",
        }
        for code, example in self._first.items():
            yield (
                code,
                f"{self._counts[code]} rows are left out for {causes[code]}, such as {example}",
            )

    def _of_threshold(self, threshold: Threshold) -> Iterator[tuple[str, str]]:
        assert threshold.target_fpr is not None
        assert threshold.fpr_interval is not None
        count = round(effective_count(self._negatives.links.clusters()))
        if count < (needed := negatives_needed(threshold.target_fpr)):
            fact = f"the threshold rests on {count} distinct negatives"
            need = f"a false-positive rate of {threshold.target_fpr:g} needs {needed} or more"
            effect = f"so the true rate may be as high as {threshold.fpr_interval[1]:.2g}"
            yield "too_few_negatives", f"{fact}, and {need}, {effect}"
        if threshold.value == 1:
            fact = "so many negatives score 1 that nothing will be flagged"
            yield "threshold_saturated", f"{fact}; look at them in the job's results"
