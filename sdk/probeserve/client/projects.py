"""A handle to a project: its state, its rows, their labels, and training on them."""

import time
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Unpack, cast

from probeserve import types
from probeserve.client.base import File
from probeserve.client.bodies import as_names, as_rows, given, route
from probeserve.client.errors import JobFailed
from probeserve.client.jobs import POLL_SECONDS, JobCalls
from probeserve.client.progress import follow, progress_bar
from probeserve.errors import Conflict, InvalidInput, NotFound, quote
from probeserve.notices import warn_of

# A class; or the categories that apply; or a yes, a no or an unknown for each that is named.
Answer = str | float | Sequence[str] | Mapping[str, bool | None]


class AsyncProjectHandle:
    """Get one from `client.project`. The service holds the rows of `next` for its `labeller`."""

    def __init__(self, client: JobCalls, state: types.Project, labeller: str | None) -> None:
        self.id = state["id"]
        self.labeller = labeller or f"sdk-{uuid.uuid4().hex[:12]}"
        self._client = client
        self._is_ready = state["status"] == "ready"
        self._answered: list[int] = []  # the latest last
        self._warned_of: set[str] = set()

    async def state(self, wait: float = 0) -> types.Project:
        """Waits for up to `wait` seconds, until the estimates have seen every label."""
        state: types.Project = await self._client.get(route("projects", self.id), wait=wait)
        self._is_ready = state["status"] == "ready"
        # By code, since a warning's figures change with each label.
        warn_of(one for one in state["warnings"] if one["code"] not in self._warned_of)
        self._warned_of.update(one["code"] for one in state["warnings"])
        return state

    async def wait(self, timeout: float | None = None) -> types.Project:
        """Its state once the rows are read. Raises `JobFailed`, or `TimeoutError`."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with progress_bar("reading", None, self._client._shows_progress) as bar:
            state = await self.state()
            while state["status"] == "reading":
                follow(bar, cast(types.Progress, {"stage": "reading", **state["progress"]}))
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError(f"{self.id} is still reading its rows")
                state = await self.state(min(left, POLL_SECONDS))
        if state["status"] == "failed":
            raise await self._failure(state)
        return state

    async def next(self, count: int = 20, *, wait: float = 30) -> list[types.RowToLabel]:
        """The rows most worth labelling. Any that you have not answered come again."""
        await self._until_ready()
        path = route("projects", self.id, "next")
        reply = await self._client.get(path, count=count, wait=wait, labeller=self.labeller)
        await self.state()  # a loop of `next` and `label` must hear when to stop
        return reply["data"]

    async def label(self, row: int, label: Answer) -> types.LabelCounts:
        return await self.label_rows({row: label})

    async def label_rows(self, labels: Mapping[int, Answer]) -> types.LabelCounts:
        """By row. All are saved, or none."""
        if any(label is None for label in labels.values()):  # the service would erase a label
            raise InvalidInput("label_missing", "a label is None; to take one back, call `undo`")
        counts = await self._save([{"row": row, "label": one} for row, one in labels.items()])
        self._answered += labels
        return counts

    async def skip(self, row: int) -> types.LabelCounts:
        """The row is not offered again."""
        counts = await self._save([{"row": row, "skip": True}])
        self._answered.append(row)
        return counts

    async def undo(self, row: int | None = None) -> int:
        """Takes back a row's label or skip, by default this handle's latest. Returns the row."""
        if row is None:
            if not self._answered:
                raise InvalidInput("nothing_to_undo", "this handle has no answer; name the row")
            row = self._answered[-1]
        # With a labeller, it would leave a label that someone else has given since.
        await self._save([{"row": row, "label": None}], is_signed=row in self._answered)
        self._answered = [other for other in self._answered if other != row]
        return row

    def rows(self, **options: Unpack[types.ProjectRowOptions]) -> AsyncIterator[types.ProjectRow]:
        return self._client._items(route("projects", self.id, "rows"), limit=1000, **options)

    async def save_rows(
        self,
        path: File,
        format: Literal["csv", "jsonl", "xlsx"],
        *,
        bom: bool = False,
        **options: Unpack[types.ProjectRowOptions],
    ) -> Path:
        source = route("projects", self.id, "rows")
        return await self._client._download(source, path, format=format, bom=bom or None, **options)

    async def train(self, **options: Unpack[types.ProjectTrainOptions]) -> types.TrainedJob:
        """Trains on the labels so far, and on any other `datasets`, and waits for the job."""
        job = await self.submit_training(**options)
        return cast(types.TrainedJob, await self._client.wait(job["id"]))

    async def submit_training(self, **options: Unpack[types.ProjectTrainOptions]) -> types.Job:
        await self._until_ready()
        others = options.get("datasets")
        body = {**options, "datasets": as_names(others) if others else None}
        return await self._client._submit_to(route("projects", self.id, "train"), body)

    async def delete(self) -> None:
        """With its labels and its log copy. Other data sets stay, and so do its probes."""
        await self._client._connection.call("DELETE", route("projects", self.id))

    async def _until_ready(self) -> None:
        if not self._is_ready:
            await self.wait()

    async def _save(
        self, labels: list[dict[str, Any]], is_signed: bool = True
    ) -> types.LabelCounts:
        body = {"labels": labels, "labeller": self.labeller if is_signed else None}
        reply = await self._client._send("POST", route("projects", self.id, "labels"), body)
        warn_of(reply["warnings"])
        return reply["counts"]

    async def _failure(self, state: types.Project) -> Exception:
        try:
            return JobFailed.of(await self._client.job(state["job"]))
        except NotFound:
            return Conflict("project_failed", f"the rows of {self.id} could not be read")


class ProjectCalls(JobCalls):
    async def project(
        self,
        name: str | None = None,
        *,
        labeller: str | None = None,
        **options: Unpack[types.ProjectOptions],
    ) -> AsyncProjectHandle:
        """Opens the project that has this name or id. With `datasets` or `guard`, starts one."""
        if request := given(options):
            state = await self._create_project(name, request)
        else:
            state = await self._find_project(name)
        return AsyncProjectHandle(self, state, labeller)

    def projects(self) -> AsyncIterator[types.Project]:
        """Newest first."""
        return self._items(route("projects"))

    async def _create_project(self, name: str | None, request: dict[str, Any]) -> types.Project:
        if name and (taken := await self._projects_named(name)):
            fact = f"{taken[0]['id']} is named {quote(name)} already"
            raise Conflict("project_exists", f"{fact}; to open it, give only the name", "name")
        if "datasets" in request:
            request["datasets"] = as_names(request["datasets"])
        if "examples" in request:
            request["examples"] = as_rows(request["examples"])
        once = {"Idempotency-Key": uuid.uuid4().hex}  # so that a retry makes no second project
        return await self._send("POST", route("projects"), given({"name": name, **request}), once)

    async def _find_project(self, name: str | None) -> types.Project:
        if not name:
            reason = "give a project's name or id, or the `datasets` or `guard` of a new one"
            raise InvalidInput("invalid_request", reason)
        if not (found := await self._projects_named(name)):
            raise NotFound("project_not_found", f"there is no project {quote(name)}")
        if len(found) > 1:
            fact = f"{quote([one['id'] for one in found])} are all named {quote(name)}"
            raise Conflict("project_ambiguous", f"{fact}; give the id")
        return found[0]

    async def _projects_named(self, name: str) -> list[types.Project]:
        if name.startswith("project_"):
            with suppress(NotFound):
                return [await self.get(route("projects", name))]
        return [one async for one in self._items(route("projects"), name=name)]
