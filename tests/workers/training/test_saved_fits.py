"""Work that passes between the workers of a training job."""

import pytest

from schemas.settings import Settings
from store import jobs, subtasks, tasks
from store.tables import TaskRecord
from tests.support.models import WIDTH, save_tiny_model
from workers.activations.cache import ActivationCache
from workers.activations.loading import load_transformer
from workers.fitting.methods.registry import METHODS
from workers.hosting.runner import JobRunner
from workers.training.helping import do_subtask
from workers.training.preparation import Preparer
from workers.training.progress import ProgressReporter
from workers.training.subtasks import FitTask


@pytest.fixture
def job(worker, monkeypatch):
    """Two fits that no worker has begun."""
    with monkeypatch.context() as idle:
        idle.setattr(JobRunner, "run_queued", lambda _: None)
        return worker.train(["mean"], layers=[1, 2], recipe="fixed")


@pytest.fixture
def fits(monkeypatch):
    """The spec of each fit that is made."""
    made, method = [], METHODS["mean"]

    def fit(spec, problem):
        if problem.activations.width == WIDTH:  # and not a baseline's
            made.append(spec)
        return method.fit(spec, problem)

    monkeypatch.setitem(METHODS, "mean", method._replace(fit=fit))
    return made


def status_of(worker, job):
    with worker.database() as session:
        return jobs.get(session, job.id).status


@pytest.mark.parametrize("other", [None, "weights", "precision", "memory", "release"])
def test_a_helpers_fit_is_used_only_if_it_was_made_alike(
    worker, job, fits, folder, tmp_path, monkeypatch, other
):
    model = worker.model
    if other == "weights":
        model = load_transformer(save_tiny_model("llama", tmp_path / "other", seed=1), device="cpu")
        model.info.name = worker.model.info.name
    if other == "precision":
        model = load_transformer(folder, device="cpu", precision="bfloat16")
    settings = Settings(data_dir=tmp_path, **{"fit_memory_mb": 99} if other == "memory" else {})
    with monkeypatch.context() as earlier:
        if other == "release":
            earlier.setattr("workers.training.subtasks._RELEASE", "0.0.1")
        cache = ActivationCache(settings.cache_folder, 1 << 30)
        preparer = Preparer(model, cache, settings, worker.database)
        prepared = preparer.prepare(job.id, job.request, ProgressReporter(lambda *_: None))
        do_subtask(prepared, "fit", FitTask(round=0, spec_index=0, layer=1)._asdict())
    fits.clear()
    JobRunner(Settings(data_dir=tmp_path), worker.database, [worker.model]).run_queued()
    assert (status_of(worker, job), len(fits)) == ("succeeded", 2 if other else 1)


def test_a_worker_that_loses_its_job_leaves_the_next_workers_subtasks(worker, job, fits, tmp_path):
    taken_over = []

    def take_over():
        """Called by the first worker whenever it has claimed a task or offered some."""
        with worker.database.begin() as session:
            if taken_over or not session.query(TaskRecord).filter_by(kind="fit").count():
                return
            tasks.release_all(session)
            held = tasks.claim(session, [job.request.model], 60)
            taken_over.extend([held, set(subtasks.offer(session, held, "fit", [{}] * 2))])

    JobRunner(Settings(data_dir=tmp_path), worker.database, [worker.model]).run_queued(take_over)
    held, offered = taken_over
    with worker.database() as session:
        assert (subtasks.still_open(session, held), fits) == (offered, [])
    assert status_of(worker, job) == "running"
