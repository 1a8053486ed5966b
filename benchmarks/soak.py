"""Bulk scoring beside training jobs and live requests, while workers are killed at random.

A tiny model, two jobs workers and a scoring worker, all on loopback. Exits 1 if a check fails.
"""

import argparse
import json
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.api import Api, make_rows, ok
from tests.support.deployments import Deployment
from tests.support.models import save_tiny_model
from tests.support.processes import Postgres

KILL_EVERY_SECONDS = (10, 25)
TEXTS = [row["text"] for row in make_rows(997, seed=3)]


def upload(api: Api, count: int) -> str:
    lines = "".join(f"{at},{TEXTS[at % len(TEXTS)]}\n" for at in range(count))
    reply = api.post("/v1/datasets/upload", files={"file": f"id,text\n{lines}"}, timeout=900)
    return ok(reply, 201)["id"]


class Soak:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._api = deployment, deployment.api
        self._probe = self._api.train_probe(specs=[{"method": "covariance", "rank": 4}])
        self._expected = self._api.chances(self._probe, TEXTS)
        self._over, self.counts = threading.Event(), Counter[str]()
        self.megabytes: list[int] = []

    def run(self, num_rows: int) -> None:
        request = {"probes": [self._probe], "datasets": [upload(self._api, num_rows)]}
        job_id = ok(self._api.post("/v1/jobs/score", json=request), 202)["id"]
        with ThreadPoolExecutor(6) as pool:
            beside = [pool.submit(work) for work in (self._kill, self._train, *[self._call] * 4)]
            try:
                while not self._api.job(job_id, wait=2)["finished_at"]:
                    self._note_memory()
            finally:
                self._over.set()
            for future in beside:
                future.result()
        self._api.finished(job_id)
        with self._api.stream("GET", f"/v1/jobs/{job_id}/results?format=jsonl") as reply:
            for at, row in enumerate(map(json.loads, reply.iter_lines())):
                assert (row["index"], row["id"]) == (at, str(at)), row
                self._check(at % len(TEXTS), row)
                self.counts["bulk rows"] += 1
        self._note_memory()
        assert self.counts["bulk rows"] == num_rows

    def _note_memory(self) -> None:
        self.megabytes.append(
            psutil.Process(self._deployment.server.popen.pid).memory_info().rss >> 20
        )

    def _check(self, at: int, result: dict) -> None:
        found = result["predictions"][self._probe]["probabilities"]["zebra"]
        assert abs(found - self._expected[at]) < 1e-5, f"text {at} got another text's score"

    def _call(self) -> None:
        while not self._over.wait(0.1):
            reply = self._api.try_score(self._probe, [TEXTS[at := random.randrange(len(TEXTS))]])
            self.counts[f"live {reply.status_code}"] += 1
            if reply.status_code != 503:
                self._check(at, ok(reply)["results"][0])

    def _train(self) -> None:
        while not self._over.wait(3):
            assert len(self._api.probes_of(self._api.train()["id"])) == 1
            self.counts["training jobs"] += 1

    def _kill(self) -> None:
        deployment, generator = self._deployment, random.Random(0)
        workers = [
            *deployment.workers.items(),
            ("jobs", deployment.spawn("worker", "--queue", "jobs")),
        ]
        while not self._over.wait(generator.uniform(*KILL_EVERY_SECONDS)):
            queue, worker = workers[at := generator.randrange(len(workers))]
            if generator.random() < 0.5:
                with suppress(StopIteration):  # it has no child yet
                    worker.child.kill()
                    self.counts["children killed"] += 1
            else:
                worker.kill()
                workers[at] = queue, deployment.spawn("worker", "--queue", queue)
                self.counts["workers killed"] += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        model = save_tiny_model("llama", Path(scratch) / "model")
        with Deployment(Path(scratch), [model], postgres, lease_seconds=8) as deployment:
            soak, started = Soak(deployment), time.perf_counter()
            soak.run(options.rows)
            print(f"{time.perf_counter() - started:.0f} s: {dict(soak.counts)}")
            settled = soak.megabytes[len(soak.megabytes) // 10 :]
            print(f"API memory after the first tenth: {min(settled)} to {max(settled)} MB")
            assert max(settled) < 1.2 * min(settled), "the API's memory grew"
            started = time.perf_counter()
            upload(deployment.api, 1_000_000)
            status = Path(f"/proc/{deployment.server.popen.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0]) >> 10
            took = time.perf_counter() - started
            print(f"A million rows uploaded in {took:.0f} s; API peak {peak} MB")


if __name__ == "__main__":
    main()
