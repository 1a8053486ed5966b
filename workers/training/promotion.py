"""A training job's offer of its best probe to an alias."""

from collections.abc import Iterator, Mapping

from schemas.base import Notice, notice
from schemas.probes import ProbeCard
from schemas.training_results import Promotion
from store import aliases, jobs
from store.database import Database
from store.promotions import Offer
from workers.evaluation.bootstrap import Measured, compare, figures
from workers.scoring.contests import Challenger, Judge, deciding_metric
from workers.scoring.scorer import Scorer
from workers.training.cards import TrainedProbe
from workers.training.preparation import Prepared


class Promoter:
    def __init__(self, job: Prepared, best: TrainedProbe, database: Database, scorer: Scorer):
        self._job, self._best, self._test = job, best.card, best.trial.test
        self._database, self._judge = database, Judge(database, scorer, job.progress.check_stop)

    def offer(self, alias: str, baselines: Mapping[str, Measured]) -> Offer:
        promote, expected = self._job.request.promote, self._expected(alias)
        verdict = self._judge.verdict(self._best, expected, promote, self._contest)
        doubts = list(self._shortfall(baselines))
        return Offer(alias, self._best.id, expected, verdict, promote == "always", doubts)

    def _expected(self, alias: str) -> str | None:
        """Jobs that were submitted together each challenge the winner so far."""
        with self._database() as session:
            latest = aliases.latest_event(session, alias)
            is_rival = latest and latest.job and self._job.request.promote == "if_not_worse"
            if latest and is_rival:
                return latest.probe
            return jobs.get(session, self._job.id).expected_probe

    def _contest(self, old: ProbeCard) -> Promotion:
        plan, found = self._job.plan, self._test.kept.outputs.tolist() if self._test else []
        outputs = dict(zip(plan.test, found, strict=True))
        return self._judge.contest(Challenger(self._best, plan, self._job.inputs, outputs), old)

    def _shortfall(self, baselines: Mapping[str, Measured]) -> Iterator[Notice]:
        if not self._test:
            return
        metric = deciding_metric(self._best, self._test)
        for name in filter(baselines.__contains__, (self._job.plan.head.baseline, "text_length")):
            found = compare(self._best.id, self._test, name, baselines[name], metric)
            # Length may be a good guess, and then few test sets could prove a gain over it.
            if found and (found.difference if name == "text_length" else found.interval[0]) <= 0:
                fact = f"the new probe does not clearly beat the {name} baseline"
                yield notice("alias_below_baseline", f"{fact}: {figures(found)}")
                return
