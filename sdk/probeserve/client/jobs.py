"""The calls that submit a job, wait for it, and read its results."""

import time
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Unpack, cast

from probeserve import types
from probeserve.client.base import File
from probeserve.client.bodies import as_names, given, route
from probeserve.client.errors import JobFailed
from probeserve.client.frames import read_table
from probeserve.client.guards import GuardCalls
from probeserve.client.progress import follow, progress_bar
from probeserve.columns import cells_of
from probeserve.errors import Unavailable
from probeserve.notices import warn_of

Names = Sequence[str]
POLL_SECONDS = 1


class JobCalls(GuardCalls):
    async def train(
        self, dataset: Names, **options: Unpack[types.TrainOptions]
    ) -> types.TrainedJob:
        """Submits a training job, on one data set or a list, and waits for it as `wait` does."""
        job = await self.submit_training(dataset, **options)
        return cast(types.TrainedJob, await self.wait(job["id"]))

    async def submit_training(
        self, dataset: Names, **options: Unpack[types.TrainOptions]
    ) -> types.Job:
        if isinstance(dataset, list | tuple):
            return await self._submit("train", datasets=dataset, **options)
        return await self._submit("train", dataset=dataset, **options)

    async def score_datasets(
        self, probes: Names, datasets: Names, **options: Unpack[types.ScoreJobOptions]
    ) -> types.ScoredJob:
        """Submits a scoring job, and waits for it as `wait` does. Its rows are in `results`."""
        job = await self.submit_scoring(probes, datasets, **options)
        return cast(types.ScoredJob, await self.wait(job["id"]))

    async def submit_scoring(
        self, probes: Names, datasets: Names, **options: Unpack[types.ScoreJobOptions]
    ) -> types.Job:
        names = {"probes": as_names(probes), "datasets": as_names(datasets)}
        return await self._submit("score", **names, **options)

    async def calibrate(
        self, probe: str, dataset: str | None = None, **options: Unpack[types.CalibrateOptions]
    ) -> types.CalibratedJob:
        """Submits a calibration job, and waits for it as `wait` does."""
        job = await self.submit_calibration(probe, dataset, **options)
        return cast(types.CalibratedJob, await self.wait(job["id"]))

    async def submit_calibration(
        self, probe: str, dataset: str | None = None, **options: Unpack[types.CalibrateOptions]
    ) -> types.Job:
        return await self._submit("calibrate", probe=probe, dataset=dataset, **options)

    async def compare(
        self, probe: str, against: str, datasets: Names, **options: Unpack[types.CompareOptions]
    ) -> types.ComparedJob:
        """Submits a comparison job, and waits for it. Not passing is a result, not an error."""
        job = await self.submit_comparison(probe, against, datasets, **options)
        return cast(types.ComparedJob, await self.wait(job["id"]))

    async def submit_comparison(
        self, probe: str, against: str, datasets: Names, **options: Unpack[types.CompareOptions]
    ) -> types.Job:
        names = {"probe": probe, "against": against, "datasets": as_names(datasets)}
        return await self._submit("compare", **names, **options)

    async def wait(self, job: str, timeout: float | None = None) -> types.Job:
        """The job once it has succeeded. Raises `JobFailed`, or `TimeoutError` as it goes on."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with _naming(job), progress_bar("queued", None, self._shows_progress) as bar:
            found = await self.job(job)
            while found["status"] in ("queued", "running"):
                follow(bar, found["progress"])
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError(f"{job} is still {found['status']}")
                found = await self.get(route("jobs", job), wait=min(left, POLL_SECONDS))
        if found["status"] != "succeeded":
            raise JobFailed.of(found)
        warn_of(found["warnings"])
        return found

    def jobs(
        self,
        *,
        status: types.JobStatus | None = None,
        kind: types.JobKind | None = None,
        summary: bool = False,
    ) -> AsyncIterator[types.Job]:
        """Newest first. A `summary` leaves the results out."""
        return self._items(route("jobs"), status=status, kind=kind, summary=summary or None)

    async def job(self, job: str) -> types.Job:
        return await self.get(route("jobs", job))

    async def cancel(self, job: str) -> types.Job:
        return (await self._connection.call("POST", route("jobs", job, "cancel"))).json()

    async def delete_job(self, job: str) -> None:
        await self._connection.call("DELETE", route("jobs", job))

    # Results

    def results(
        self, job: str, **options: Unpack[types.ResultOptions]
    ) -> AsyncIterator[types.RowResult]:
        """A job's rows so far, or a training job's held-out rows. In input order, unless sorted."""
        return self._items(route("jobs", job, "results"), limit=1000, **options)

    async def results_frame(self, job: str, **options: Unpack[types.ResultOptions]) -> Any:
        """The same as a pandas DataFrame, indexed by `index`, with the columns of the CSV."""
        pandas = import_module("pandas")  # first, so that no work is done if it is missing
        rows = [row async for row in self.results(job, **options)]
        return pandas.DataFrame(list(map(cells_of, rows)), index=[row["index"] for row in rows])

    async def save_results(
        self,
        job: str,
        path: File,
        format: Literal["csv", "jsonl", "xlsx"],
        *,
        bom: bool = False,
        **options: Unpack[types.ResultOptions],
    ) -> Path:
        """`bom` opens a CSV with the mark by which Excel knows UTF-8."""
        results = route("jobs", job, "results")
        return await self._download(results, path, format=format, bom=bom or None, **options)

    async def table(self, job: str, format: types.TableFormat = "markdown") -> str:
        """A finished job's test figures, to paste into a paper."""
        path = route("jobs", job, "table")
        return (await self._connection.call("GET", path, params={"format": format})).text

    async def table_frame(self, job: str) -> Any:
        """The same as a pandas DataFrame."""
        return read_table(await self.table(job, "csv"))

    async def _submit(self, kind: types.JobKind, /, **body: object) -> types.Job:
        return await self._submit_to(route("jobs", kind), body)

    async def _submit_to(self, path: str, body: dict[str, object]) -> types.Job:
        # Every try carries the same key, so a lost reply cannot start a second job.
        once = {"Idempotency-Key": str(body.pop("idempotency_key", None) or uuid.uuid4().hex)}
        return await self._send("POST", path, given(body), once)


@contextmanager
def _naming(job: str) -> Iterator[None]:
    """A caller who is interrupted inside `train` has not yet seen the job's id."""
    try:
        yield
    except (KeyboardInterrupt, Unavailable) as interruption:
        interruption.add_note(f"The job goes on, as {job}.")
        raise
