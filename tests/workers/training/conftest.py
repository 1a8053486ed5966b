import json
from types import SimpleNamespace

import pytest

import migrations
from schemas.calibration_jobs import CalibrateRequest
from schemas.datasets import Row
from schemas.jobs import Job
from schemas.scoring_jobs import ScoreJobRequest
from schemas.settings import Settings
from schemas.training import TrainRequest
from store import datasets, jobs, probes, results
from store.database import engine_of, open_database
from store.dataset_writer import writing
from store.rows import in_batches
from tests.support import searches
from tests.support.api import make_rows
from workers.activations.loading import load_transformer
from workers.hosting.runner import JobRunner


@pytest.fixture
def folder(request, tiny_folder):
    return tiny_folder(getattr(request, "param", "llama"))


@pytest.fixture
def device():
    return "cpu"


@pytest.fixture
def worker(tmp_path, folder, device, monkeypatch):
    """Whole jobs in this process."""
    searches.shorten(monkeypatch.setattr)
    model = load_transformer(folder, device=device, precision="float32")
    database = open_database(Settings(data_dir=tmp_path))
    migrations.upgrade(engine_of(database))

    def upload(rows):
        with writing(database, Settings(), None) as writer:
            for batch in in_batches(Row(**row) for row in rows):
                writer.add(batch)
            return writer.finish().id

    def run(submit, **settings):
        with database.begin() as session:
            job_id = submit(session).id
        JobRunner(Settings(data_dir=tmp_path, **settings), database, [model]).run_queued()
        with database() as session:
            return Job.model_validate(jobs.get(session, job_id))

    def train(methods, rows=None, memory_mb=4096, settings=(), **request):
        """With no methods, the default job."""
        request |= {"specs": [{"method": m} for m in methods]} if methods else {}
        dataset = upload(rows or make_rows(30))
        request = TrainRequest(dataset=dataset, model=model.info.name, **request)
        settings = {"fit_memory_mb": memory_mb, **dict(settings)}
        return run(lambda session: jobs.submit_training(session, request), **settings)

    def score(probe, rows, **settings):
        request = ScoreJobRequest(probes=[probe], datasets=[upload(rows)])

        def submit(session):
            found = [datasets.get(session, request.datasets[0])]
            return jobs.submit_scoring(session, request, model.info.name, {probe: probe}, found, 99)

        job = run(submit, **settings)
        return job, rows_of(job)

    def calibrate(probe, rows, target_recall):
        request = CalibrateRequest(probe=probe, dataset=upload(rows), target_recall=target_recall)

        def submit(session):
            found, name = [datasets.get(session, request.dataset)], model.info.name
            ids, no_chunks = {probe: probe}, {request.dataset: []}
            return jobs.submit_scoring(session, request, name, ids, found, 99, None, no_chunks)

        return run(submit)

    def rows_of(job):
        return [
            json.loads(line) for lines in results.read_lines(database, job.id) for line in lines
        ]

    def stored(probe):
        with database() as session:
            return probes.load(session, probe)

    return SimpleNamespace(
        database=database,
        model=model,
        train=train,
        score=score,
        calibrate=calibrate,
        stored=stored,
        rows_of=rows_of,
    )
