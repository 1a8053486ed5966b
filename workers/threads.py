"""The embedded mode's workers: one thread scores and one runs jobs, on shared models."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from schemas.settings import Settings
from schemas.tasks import BatchReply, ScoreBatch
from store.database import Database
from workers.jobs import JobRunner
from workers.scoring import Scorer
from workers.startup import load_model

logger = logging.getLogger(__name__)


class ThreadWorkers:
    def __init__(self, settings: Settings, database: Database) -> None:
        models = [load_model(settings, database, name) for name, _ in settings.sources]
        self._scorers = {model.info.name: Scorer(settings, database, model) for model in models}
        self._scoring = ThreadPoolExecutor(1, thread_name_prefix="score")
        self._runner = JobRunner(settings, database, models)
        self._woken = threading.Event()
        self._jobs = threading.Thread(target=self._run_jobs, name="jobs", daemon=True)

    def start(self) -> None:
        self._jobs.start()

    def stop(self) -> None:
        self._runner.stopping.set()
        self.wake()
        self._jobs.join()
        self._scoring.shutdown(cancel_futures=True)

    def score(self, model: str, batch: ScoreBatch) -> Future[BatchReply]:
        return self._scoring.submit(self._scorers[model].score, batch)

    def wake(self) -> None:
        self._woken.set()

    def _run_jobs(self) -> None:
        while not self._runner.stopping.is_set():
            self._woken.wait()
            self._woken.clear()
            try:
                self._runner.run_queued()
            except Exception:
                logger.exception("could not reach the jobs; the sweeper will wake this thread")
