"""How fast oversized inputs are refused under a 2 GB cap, and how another caller fares."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from benchmarks.report import seconds, table
from tests.support.api import Api, ok
from tests.support.deployments import Deployment
from tests.support.models import save_tiny_model
from tests.support.oversized import OVERSIZED, Probes, cap_memory
from tests.support.processes import Postgres, eventually


def beside(service: Deployment, probe: str, work: Callable[[], object]) -> str:
    """The work's time, and the longest that a short request took during it."""
    with Api(service.url) as other, ThreadPoolExecutor() as pool:
        took, waits = pool.submit(seconds, work), list[float]()
        while not (waits and took.done()):
            waits.append(seconds(partial(other.predict, probe, ["warm"])))
            time.sleep(0.01)
        return f"{took.result():.2f}; {max(waits):.2f}"


def measure(service: Deployment) -> Iterator[tuple[str, str]]:
    api = service.api
    probes = Probes.train(api)
    timed = partial(beside, service, probes.windowed)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "postgres" not in process.name():
                cap_memory(process.pid)

    yield "nothing", timed(partial(time.sleep, 1))
    for name, case in OVERSIZED.items():

        def refuse(case=case, sent=case.make(probes)) -> None:  # noqa: B008
            assert case.send(service, sent)[0] == case.status

        yield name, timed(refuse)

    emoji = [[{"role": "user", "content": "😀" * 999_000}]]
    cut = partial(api.predict, api.train_probe(), None, conversations=emoji)
    yield "served: the same turn, cut", timed(cut)
    job = api.train(specs=[{"method": "mass_mean"}] * 100, recipe="fixed")
    body = {"probes": [probe["id"] for probe in job["result"]["probes"]], "texts": ["a"] * 2048}
    yield (
        "served: 100 probes × 2,048 texts",
        timed(lambda: api.post("/v1/score", json=body).raise_for_status()),
    )
    rows = json.dumps({"rows": [{"text": f"row {at}", "label": "a"} for at in range(200_000)]})
    post = partial(api.post, "/v1/datasets", headers={"content-type": "application/json"})
    yield "served: 200,000 rows in one body", timed(lambda: ok(post(content=rows), 201))

    job_id = api.start_slow_job()

    def crowd() -> None:
        with service.callers(1000, f"GET /v1/jobs/{job_id}?wait=3600"):
            eventually(lambda: api.metric("waiters") == 1000)
        eventually(lambda: api.metric("waiters") == 0)

    yield "1,000 callers wait for a job and hang up", timed(crowd)


def main() -> None:
    os.environ["OMP_NUM_THREADS"], by_mode = "1", []
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        model = save_tiny_model("llama", Path(scratch) / "model")
        for on in (None, postgres):
            with Deployment(Path(tempfile.mkdtemp(dir=scratch)), [model], on) as service:
                by_mode.append(dict(measure(service)))
    rows = [[name, *(found[name] for found in by_mode)] for name in by_mode[0]]
    print(table(["input", "embedded: its seconds; the other's", "Celery"], rows))


if __name__ == "__main__":
    main()
