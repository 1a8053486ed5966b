"""Claiming tasks and seeing each to one outcome. Both modes run this."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy.orm import Session
from structlog.contextvars import bound_contextvars
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from schemas.base import ErrorDetail
from schemas.settings import Settings
from schemas.training import TrainRequest
from store import probes, promotions, results, tasks
from store.database import OUTAGES, Database
from workers.activations.cache import ActivationCache
from workers.activations.model import Transformer
from workers.faults import device_lost, name_error
from workers.hosting.lease import Interrupted, Lease
from workers.hosting.pool import WorkerPool
from workers.scoring.disk_cache import DiskCache
from workers.scoring.kinds import CHUNKED_KINDS
from workers.scoring.scorer import Scorer
from workers.scoring.work import Ending, Work
from workers.training.helping import do_subtask
from workers.training.pipeline import Trained, Training
from workers.training.preparation import Prepared, Preparer
from workers.training.progress import ProgressReporter
from workers.training.subtasks import Share, alone, pool_name

logger = logging.getLogger(__name__)

Outcome = Callable[[Session], object]  # writes how a task ended; does nothing if the claim is lost


class JobRunner:
    def __init__(self, settings: Settings, database: Database, models: Sequence[Transformer]):
        self._settings, self._database = settings, database
        self._models = {model.info.name: model for model in models}
        self._scorers = {model.info.name: Scorer(settings, database, model) for model in models}
        self._cache = ActivationCache(settings.cache_folder, settings.cache_mb << 20)
        memory_bytes = settings.fit_memory_mb << 20
        self._pools = {m.info.name: pool_name(self._cache, m, memory_bytes) for m in models}
        self._wake: Callable[[], None] | None = None
        self._helped: Prepared | None = None  # kept between subtasks, with its tokenized rows
        self.stopping = threading.Event()

    def run_queued(self, wake_another: Callable[[], None] | None = None) -> None:
        """With no other worker to wake, a training job offers no subtasks."""
        self._wake, seconds = wake_another, self._settings.lease_seconds
        while not (self.stopping.is_set() or device_lost.is_set()):
            with self._database.begin() as session:
                claim = tasks.claim(session, list(self._models), seconds, [*self._pools.values()])
            if not (claim and claim.task.kind in tasks.SUBTASK_KINDS):
                self._helped = None
            if claim is None:
                return
            if wake_another:
                wake_another()
            task = claim.task
            with bound_contextvars(job=task.job_id, task=task.id, kind=task.kind):
                logger.info("claimed")
                self._run(claim)

    def _run(self, claim: tasks.Claim) -> None:
        by_kind = {"train": self._train, "score_chunk": self._score, "conclude": self._conclude}
        by_kind |= dict.fromkeys(tasks.SUBTASK_KINDS, self._help)
        try:
            with Lease(self._database, claim, self._settings.lease_seconds, self.stopping) as lease:
                self._commit(by_kind[claim.task.kind](claim, lease))
        except (Interrupted, tasks.ClaimLost, SystemExit) as interruption:
            logger.info("interrupted")
            self._commit(partial(tasks.hand_back, held=claim))
            if isinstance(interruption, SystemExit):
                raise
        except Exception as unnamed:
            error = name_error(unnamed)
            logger.warning("failed: %s", error.code)
            end = tasks.fail if error.status < 500 else tasks.retry
            self._commit(partial(end, held=claim, error=ErrorDetail.of(error)))

    def _train(self, claim: tasks.Claim, lease: Lease) -> Outcome:
        share: Share = alone
        if self._wake:
            name = self._pools[claim.task.model]
            share = WorkerPool(name, self._database, claim, lease.check, self._wake).share
        job = self._prepare(claim, ProgressReporter(lease.report))
        trained = Training(job, share, self._database, self._scorers[claim.task.model]).run()
        return partial(_save_trained, claim, trained)

    def _help(self, claim: tasks.Claim, lease: Lease) -> Outcome:
        def report(*_: object) -> None:
            lease.check()  # the job's own worker tells its progress

        if not (self._helped and self._helped.id == claim.task.job_id):
            self._helped = None  # before the next takes its memory
            self._helped = self._prepare(claim, ProgressReporter(report))
        self._helped.progress.report = report
        do_subtask(self._helped, claim.task.kind, claim.task.payload or {})
        return partial(tasks.finish_subtask, held=claim)

    def _prepare(self, claim: tasks.Claim, progress: ProgressReporter) -> Prepared:
        request, model = TrainRequest.model_validate(claim.request), self._models[claim.task.model]
        preparer = Preparer(model, self._cache, self._settings, self._database)
        return preparer.prepare(claim.task.job_id, request, progress)

    def _score(self, claim: tasks.Claim, lease: Lease) -> Outcome:
        lines, cached = CHUNKED_KINDS[claim.job_kind].read_chunk(self._work(claim, lease))
        return partial(tasks.finish_chunk, held=claim, lines=lines, num_cached_tokens=cached)

    def _conclude(self, claim: tasks.Claim, lease: Lease) -> Outcome:
        ending = CHUNKED_KINDS[claim.job_kind].conclude(self._work(claim, lease))
        return partial(_save_ending, claim, ending)

    def _work(self, claim: tasks.Claim, lease: Lease) -> Work:
        name = claim.task.model
        disk = DiskCache(self._models[name], self._cache, claim.total)
        return Work(self._database, self._scorers[name], disk, claim, lease.check, lease.report)

    def _commit(self, outcome: Outcome) -> None:
        """Waits out a restart of the database, which should not cost an hour's fit."""
        for attempt in Retrying(
            retry=retry_if_exception_type(OUTAGES),
            stop=stop_after_delay(self._settings.lease_seconds),
            wait=wait_fixed(0.5),
            reraise=True,
        ):
            with attempt, self._database.begin() as session:
                outcome(session)


def _save_trained(claim: tasks.Claim, trained: Trained, session: Session) -> None:
    if tasks.succeed(session, claim, trained.result, trained.warnings):
        for probe in trained.probes:
            probes.save(session, probe)
        results.save(session, claim.task.job_id, trained.held_out.chunks())
        if trained.offer:
            promotions.settle(session, claim.task.job_id, trained.offer)


def _save_ending(claim: tasks.Claim, ending: Ending, session: Session) -> None:
    if tasks.succeed(session, claim, ending.result, ending.warnings):
        if ending.probe:
            probes.save(session, ending.probe)
        if ending.save:
            ending.save(session)
        if ending.offer:
            promotions.settle(session, claim.task.job_id, ending.offer)
