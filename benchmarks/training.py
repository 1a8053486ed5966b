"""Whole training jobs through HTTP."""

import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import psutil

from benchmarks.data import reviews
from benchmarks.report import Row, seconds
from tests.support.api import Api, ok
from tests.support.deployments import Deployment
from tests.support.processes import eventually

THE_POSTS = [{"method": method} for method in ("mean", "quadratic", "covariance")]


def default_job(deployment: Deployment, data: Path | None) -> Iterator[Row]:
    """Beside the post's three methods at half the depth, which is the job without its extras."""
    api, entries = deployment.api, deployment.settings["data_dir"] / "cache/entries"
    rows = reviews(data, "test", 500)
    train, test = api.upload(reviews(data, "train", 1000)), api.upload(rows)
    request = {"dataset": train, "test_dataset": test, "max_tokens": 256}

    def twice(**options: object) -> tuple[float, float, dict]:
        shutil.rmtree(entries)
        entries.mkdir()
        jobs = []

        def train() -> None:  # not by `start_job`, which fills in specs
            jobs.append(
                _run(api, ok(api.post("/v1/jobs/train", json=request | options), 202)["id"])
            )

        first, second = seconds(train), seconds(train)
        return first, second, jobs[1]["result"]

    plain, plain_again, _ = twice(specs=THE_POSTS)
    first, again, result = twice()
    fits = {(p["method"], *p["layers"]): round(p["fit_seconds"]) for p in result["probes"]}
    print("seconds of each fit:", fits, file=sys.stderr)
    yield Row(
        "The default job's first run, on 1,500 reviews at 256 tokens",
        f"{first:.0f} s",
        f"the post's three methods, {plain:.0f} s",
        f"{first / plain:.2f}×",
        "at most 2×",
    )
    for name, cached, afresh in (("It", again, first), ("Those three", plain_again, plain)):
        ours, baseline = f"{cached:.0f} s", f"the first run, {afresh:.0f} s"
        yield Row(f"{name} again, cached", ours, baseline, f"{cached / afresh:.0%}", "under 20%")
    yield _best_against_mean(api, result, [row["text"] for row in rows[:24]])
    yield _rescoring(api, result["best_probe"], test, entries)


def _best_against_mean(api: Api, result: dict, texts: list[str]) -> Row:
    (best,) = (probe for probe in result["probes"] if probe["id"] == result["best_probe"])
    runs = [partial(api.predict, probe["id"], texts) for probe in (best, result["probes"][0])]
    ours, mean = map(median, zip(*([seconds(run) for run in runs] for _ in range(5)), strict=True))
    return Row(
        f"Scoring 24 reviews with its best probe, a {best['method']} of layers {best['layers']}",
        f"{ours:.2f} s",
        f"its mean probe, {mean:.2f} s",
        f"{ours / mean:.2f}×",
        "at most 1.4×",
    )


def _rescoring(api: Api, probe: str, dataset: str, entries: Path) -> Row:
    def score() -> None:
        request = {"probes": [probe], "datasets": [dataset]}
        _run(api, ok(api.post("/v1/jobs/score", json=request), 202)["id"])

    cached = seconds(score)
    shutil.rmtree(entries)
    entries.mkdir()
    afresh = seconds(score)
    name, baseline = "A scoring job on its 500 test rows", f"with no cache, {afresh:.0f} s"
    return Row(name, f"{cached:.1f} s", baseline, f"{afresh / cached:.0f}×", "")


def ten_times_the_rows(deployment: Deployment, data: Path | None) -> Row:
    """Texts are numbered, so that none is a duplicate or in the cache."""
    api, worker = deployment.api, deployment.workers["jobs"].child
    source = reviews(data, "train", 1000)
    api.train(specs=THE_POSTS)
    idle, peaks, times = worker.memory_info().rss, [], []
    for count in (1000, 10_000):
        rows = [
            source[at % 1000] | {"text": f"{count + at} {source[at % 1000]['text']}"}
            for at in range(count)
        ]
        dataset, started = api.upload(rows), time.perf_counter()
        _run(api, api.start_job(dataset=dataset, specs=THE_POSTS), worker, peaks)
        times.append(time.perf_counter() - started)
    return Row(
        "The post's three methods on 10,000 rows, tiny model",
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


def two_workers(deployment: Deployment, data: Path | None) -> Row:
    """Each worker must have one thread."""
    api, entries = deployment.api, deployment.settings["data_dir"] / "cache/entries"
    train, test = api.upload(reviews(data, "train", 400)), api.upload(reviews(data, "test", 200))
    request, losses = {"dataset": train, "test_dataset": test, "max_tokens": 256}, []

    def first_run() -> None:
        job = _run(api, ok(api.post("/v1/jobs/train", json=request), 202)["id"])
        losses.append([p["test"]["metrics"]["log_loss"]["value"] for p in job["result"]["probes"]])

    one = seconds(first_run)
    shutil.rmtree(entries)
    entries.mkdir()
    deployment.spawn("worker", "--queue", "jobs")
    eventually(lambda: ok(api.get("/v1/models"))["data"][0]["workers"]["jobs"] == 2)
    two, gap = seconds(first_run), max(abs(a - b) for a, b in zip(*losses, strict=True))
    return Row(
        "The default job's first run on 600 reviews, on two one-thread workers",
        f"{two:.0f} s",
        f"one such worker, {one:.0f} s",
        f"{one / two:.2f}×; log losses within {gap:.0e}",
        "1.7×",
    )
