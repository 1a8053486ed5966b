"""Claiming jobs and seeing each to one outcome. Both modes run this."""

import logging
import threading
from collections.abc import Sequence

from schemas.settings import Settings
from schemas.training import TrainRequest
from store import jobs, probes
from store.database import Database
from workers.activations.cache import ActivationCache
from workers.activations.model import Transformer
from workers.faults import name_error
from workers.lease import Interrupted, Lease
from workers.training.pipeline import Trained, Training

logger = logging.getLogger(__name__)


class JobRunner:
    def __init__(self, settings: Settings, database: Database, models: Sequence[Transformer]):
        self._settings, self._database = settings, database
        self._models = {model.info.name: model for model in models}
        self._cache = ActivationCache(settings.data_dir / "cache", settings.cache_mb << 20)
        self.stopping = threading.Event()

    def run_queued(self) -> None:
        while not self.stopping.is_set():
            with self._database.begin() as session:
                claim = jobs.claim(session, list(self._models), self._settings.lease_seconds)
            if claim is None:
                return
            logger.info("running %s", claim.job_id)
            self._run(claim)

    def _run(self, claim: jobs.Claim) -> None:
        try:
            request = TrainRequest.model_validate(claim.request)
            model = self._models[str(request.model)]
            with Lease(self._database, claim, self._settings.lease_seconds, self.stopping) as lease:
                training = Training(claim.job_id, request, model, self._settings, lease.report)
                trained = training.run(self._database, self._cache)
            self._save(claim, trained, request.alias)
        except (Interrupted, SystemExit) as interruption:
            with self._database.begin() as session:
                jobs.hand_back(session, claim)  # does nothing if the claim is no longer ours
            if isinstance(interruption, SystemExit):
                raise
        except Exception as unnamed:
            error = name_error(unnamed)
            with self._database.begin() as session:
                (jobs.fail if error.status < 500 else jobs.retry)(session, claim, error.detail)

    def _save(self, claim: jobs.Claim, trained: Trained, alias: str | None) -> None:
        with self._database.begin() as session:
            if jobs.succeed(session, claim, trained.result, trained.warnings):
                for probe in trained.probes:
                    probes.save(session, probe)
                if alias:
                    probes.point_alias(session, alias, trained.result.best_probe)
