"""Whole training jobs through HTTP."""

import time
from pathlib import Path

import psutil

from benchmarks.data import reviews
from benchmarks.report import Row, seconds
from tests.support.api import Api
from tests.support.deployments import Deployment

DEFAULT_SPECS = [{"method": method} for method in ("mean", "quadratic", "covariance")]


def cached_job(api: Api, data: Path | None) -> Row:
    request = {
        "dataset": api.upload(reviews(data, "train", 1000)),
        "test_dataset": api.upload(reviews(data, "test", 500)),
        "specs": DEFAULT_SPECS,
    }
    jobs = []
    first, second = (
        seconds(lambda: jobs.append(_run(api, api.start_job(**request)))) for _ in range(2)
    )
    extraction = jobs[1]["result"]["extraction"]
    computed = extraction["num_tokens"] - extraction["num_cached_tokens"]
    return Row(
        "The default job on 1,500 reviews, activations cached",
        f"{second:.0f} s",
        f"its first run, {first:.0f} s",
        f"{second / first:.0%}; {computed} tokens through the model",
        "under 20%; none",
    )


def ten_times_the_rows(deployment: Deployment, data: Path | None) -> Row:
    """Texts are numbered, so that none is a duplicate or in the cache."""
    api, worker = deployment.api, deployment.workers["jobs"].child
    source = reviews(data, "train", 1000)
    api.train(specs=DEFAULT_SPECS)
    idle, peaks, times = worker.memory_info().rss, [], []
    for count in (1000, 10_000):
        rows = [
            source[at % 1000] | {"text": f"{count + at} {source[at % 1000]['text']}"}
            for at in range(count)
        ]
        dataset, started = api.upload(rows), time.perf_counter()
        _run(api, api.start_job(dataset=dataset, specs=DEFAULT_SPECS), worker, peaks)
        times.append(time.perf_counter() - started)
    return Row(
        "The default job on 10,000 rows, tiny model",
        f"{times[1]:.0f} s",
        f"1,000 rows, {times[0]:.1f} s",
        f"{times[1] / times[0]:.1f}×; {(max(peaks) - idle) >> 20:,} MB above idle",
        f"at most 12×; {deployment.settings['fit_memory_mb']:,} MB",
    )


def _run(
    api: Api, job_id: str, worker: psutil.Process | None = None, peaks: list | None = None
) -> dict:
    while not api.job(job_id, wait=0.1 if worker else 60)["finished_at"]:
        if worker and peaks is not None:
            peaks.append(worker.memory_info().rss)
    return api.finished(job_id)
