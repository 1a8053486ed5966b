"""What a project costs as its pool grows: reading it, and ranking it after each label.

python -m benchmarks.large_pools [--distributed]

The model is small and has random weights. A ranking costs the same for any model, and a cheap
forward pass leaves the service's own costs in plain view.
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.report import table
from tests.support.api import make_rows, ok
from tests.support.deployments import Deployment
from tests.support.models import save_tiny_model
from tests.support.processes import Postgres, peak_growths
from tests.support.projects import Project, make_pool, try_project

NUM_ROWS, NUM_LABELS, NUM_TIMED = 100_000, 400, 15
SHAPE = {"hidden_size": 128, "num_hidden_layers": 8, "intermediate_size": 128}  # 384 means a row


def seconds_to_read(deployment: Deployment, rows: list[dict]) -> tuple[float, str]:
    """From the reply to the project's creation until it is ready."""
    project_id = ok(try_project(deployment.api, rows), 201)["id"]
    started, path = time.perf_counter(), f"/v1/projects/{project_id}"
    while (status := ok(deployment.api.get(path, params={"wait": 60}))["status"]) == "reading":
        pass
    assert status == "ready"
    return time.perf_counter() - started, project_id


def seconds_to_rank(project: Project) -> float:
    """From sending one label until the next row comes from a ranking that has seen it."""
    batch = project.next(1, labeller="timed")
    started = time.perf_counter()
    project.answer(batch)
    project.next(1, labeller="timed")
    return time.perf_counter() - started


def timed(project: Project) -> str:
    times = [seconds_to_rank(project) for _ in range(NUM_TIMED)]
    return f"{median(times):.2f} s, and at most {max(times):.2f} s"


def measure(deployment: Deployment) -> list[list[str]]:
    api, rows = deployment.api, make_pool(NUM_ROWS)
    seconds_to_read(deployment, make_pool(500, seed=2))  # so that nothing is done for a first time
    few, _ = seconds_to_read(deployment, make_pool(NUM_ROWS // 10, seed=1))
    many, project_id = seconds_to_read(deployment, rows)
    found = [
        ["reading 10,000 and 100,000 rows", f"{few:.1f} s and {many:.1f} s: {many / few:.1f}×"]
    ]
    deployment.stop()
    deployment.start()

    project = Project(api, rows, project_id)

    def label() -> None:
        found.append(["the first ranking after a restart", f"{seconds_to_rank(project):.2f} s"])
        project.label(NUM_LABELS)
        found.append([f"a ranking, with {NUM_LABELS} labels", timed(project)])

    (growth,) = peak_growths([deployment.server.popen.pid], label)
    found.append(["the API's peak growth in memory", f"{growth >> 20} MB"])

    slow = {"specs": [{"method": "covariance"}, {"method": "attention"}], "num_seeds": 100}
    job_id = api.start_job(make_rows(2000, length=40), **slow)
    while api.job(job_id, wait=1)["progress"]["stage"] != "fitting":
        pass
    found.append(["a ranking, beside a training job", timed(project)])
    assert api.job(job_id)["status"] == "running"
    ok(api.post(f"/v1/jobs/{job_id}/cancel"))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--distributed", action="store_true")
    options = parser.parse_args()
    os.environ.setdefault("OMP_NUM_THREADS", str(os.cpu_count()))  # the tests' default is one
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        postgres = held.enter_context(Postgres()) if options.distributed else None
        model = save_tiny_model("llama", folder / "model", **SHAPE)
        found = measure(held.enter_context(Deployment(folder, [model], postgres)))
    print(table(["measure", "result"], found))


if __name__ == "__main__":
    main()
