"""Every route, as a coroutine. The blocking `Client` runs this same code."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self, Unpack, cast

from probeserve import types
from probeserve.client.batches import Spans, in_batches
from probeserve.client.bodies import as_csv_line, as_rows, encode, given, route
from probeserve.client.connection import Connection
from probeserve.client.errors import JobFailed
from probeserve.client.frames import as_array, as_frame, flatten_rows, read_table
from probeserve.client.progress import follow, progress_bar
from probeserve.contents import as_contents
from probeserve.errors import Unavailable, quote
from probeserve.notices import Summary, warn

File = str | os.PathLike[str]

_POLL_SECONDS = 1


class AsyncClient:
    """The address and the key come from PROBESERVE_URL and PROBESERVE_API_KEY unless given."""

    _connect = Connection

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 600,
        retry_seconds: float = 60,
        progress: bool = True,
    ) -> None:
        self._connection = self._connect(url, key, timeout, retry_seconds)
        self._shows_progress = progress
        self._usage = types.Usage(num_tokens=0, num_cached_tokens=0)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._connection.close()

    async def get(self, /, path: str, **params: object) -> Any:
        """Any route's JSON as it comes, such as one page of a list."""
        return (await self._connection.call("GET", path, params=given(params))).json()

    # Data sets

    async def upload(
        self, source: File | Iterable[Any], **options: Unpack[types.UploadOptions]
    ) -> types.Dataset:
        """Stores a file, a pandas DataFrame, or a list of rows, texts or conversations."""
        form, path = given(options), route("datasets", "upload")
        if not isinstance(form.get("label_columns", ""), str):
            form["label_columns"] = as_csv_line(form["label_columns"])
        if isinstance(source, str | os.PathLike):
            with Path(source).open("rb") as file:
                dataset = await self._send_file(path, Path(source).name, file, form)
        elif hasattr(source, "iloc") or form.keys() - {"name"}:  # its columns have to be found
            dataset = await self._send_file(path, "rows.json", encode(as_rows(source)), form)
        else:
            dataset = await self._send("POST", route("datasets"), form | {"rows": as_rows(source)})
        for notice in dataset["warnings"]:
            warn(**notice)
        return dataset

    async def preview(
        self, source: File | Iterable[Any], **options: Unpack[types.UploadOptions]
    ) -> types.Preview:
        """What `upload` would read, or why it would refuse. Nothing is stored."""
        options["dry_run"] = True
        return cast(types.Preview, await self.upload(source, **options))

    def datasets(self) -> AsyncIterator[types.Dataset]:
        """Newest first."""
        return self._items(route("datasets"))

    async def dataset(self, dataset: str) -> types.Dataset:
        return await self.get(route("datasets", dataset))

    def rows(self, dataset: str) -> AsyncIterator[types.Row]:
        return self._items(route("datasets", dataset, "rows"), limit=1000)

    async def revise(
        self,
        dataset: str,
        *,
        add: Iterable[Any] | None = None,
        relabel: Mapping[int, Any] | None = None,
        remove: Iterable[int] | None = None,
        name: str | None = None,
    ) -> types.Dataset:
        """A new data set with these changes. Rows are named by their place in the old one."""
        changes = {
            "add": None if add is None else as_rows(add),
            "relabel": None if relabel is None else {str(at): v for at, v in relabel.items()},
            "remove": None if remove is None else list(remove),
            "name": name,
        }
        revised = await self._send("POST", route("datasets", dataset, "revise"), given(changes))
        for notice in revised["warnings"]:
            warn(**notice)
        return revised

    async def delete_dataset(self, dataset: str) -> None:
        await self._connection.call("DELETE", route("datasets", dataset))

    # Jobs

    async def train(self, dataset: str, **options: Unpack[types.TrainOptions]) -> types.TrainedJob:
        """Submits a training job, and waits for it as `wait` does."""
        job = await self.submit_training(dataset, **options)
        return cast(types.TrainedJob, await self.wait(job["id"]))

    async def submit_training(
        self, dataset: str, **options: Unpack[types.TrainOptions]
    ) -> types.Job:
        key = options.pop("idempotency_key", None)
        return await self._submit("train", given({"dataset": dataset, **options}), key)

    async def score_datasets(
        self,
        probes: Sequence[str],
        datasets: Sequence[str],
        *,
        overflow: types.Overflow | None = None,
        idempotency_key: str | None = None,
    ) -> types.ScoredJob:
        """Submits a scoring job, and waits for it as `wait` does. Its rows are in `results`."""
        job = await self.submit_scoring(
            probes, datasets, overflow=overflow, idempotency_key=idempotency_key
        )
        return cast(types.ScoredJob, await self.wait(job["id"]))

    async def submit_scoring(
        self,
        probes: Sequence[str],
        datasets: Sequence[str],
        *,
        overflow: types.Overflow | None = None,
        idempotency_key: str | None = None,
    ) -> types.Job:
        body = {"probes": _as_names(probes), "datasets": _as_names(datasets), "overflow": overflow}
        return await self._submit("score", given(body), idempotency_key)

    async def calibrate(
        self, probe: str, dataset: str | None = None, **options: Unpack[types.CalibrateOptions]
    ) -> types.CalibratedJob:
        """Submits a calibration job, and waits for it as `wait` does."""
        job = await self.submit_calibration(probe, dataset, **options)
        return cast(types.CalibratedJob, await self.wait(job["id"]))

    async def submit_calibration(
        self, probe: str, dataset: str | None = None, **options: Unpack[types.CalibrateOptions]
    ) -> types.Job:
        key = options.pop("idempotency_key", None)
        body = given({"probe": probe, "dataset": dataset, **options})
        return await self._submit("calibrate", body, key)

    async def wait(self, job: str, timeout: float | None = None) -> types.Job:
        """The job once it has succeeded. Raises `JobFailed`, or `TimeoutError` as it goes on."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with _naming(job), progress_bar("queued", None, self._shows_progress) as bar:
            found = await self.job(job)
            while found["status"] in ("queued", "running"):
                follow(bar, found["progress"])
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError(f"{job} is still {found['status']}")
                found = await self.get(route("jobs", job), wait=min(left, _POLL_SECONDS))
        if found["status"] != "succeeded":
            raise JobFailed.of(found)
        for notice in found["warnings"]:
            warn(**notice)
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
        """A scoring job's rows so far, or a training job's held-out rows, in input order."""
        return self._items(route("jobs", job, "results"), limit=1000, **options)

    async def results_frame(self, job: str, **options: Unpack[types.ResultOptions]) -> Any:
        """The same as a pandas DataFrame, indexed by `index`, with the columns of the CSV."""
        make = as_frame()
        rows = [row async for row in self.results(job, **options)]
        return make(flatten_rows(rows), index=[row["index"] for row in rows])

    async def save_results(
        self,
        job: str,
        path: File,
        format: Literal["csv", "jsonl"],
        **options: Unpack[types.ResultOptions],
    ) -> Path:
        return await self._download(route("jobs", job, "results"), path, format=format, **options)

    async def table(self, job: str, format: types.TableFormat = "markdown") -> str:
        """A finished job's test figures, to paste into a paper."""
        path = route("jobs", job, "table")
        return (await self._connection.call("GET", path, params={"format": format})).text

    async def table_frame(self, job: str) -> Any:
        """The same as a pandas DataFrame."""
        return read_table(await self.table(job, "csv"))

    # Scoring

    async def score(
        self,
        probes: Sequence[str],
        texts: Iterable[types.Content],
        *,
        explain: bool = False,
        per_message: bool = False,
        overflow: types.Overflow | None = None,
        on_error: types.OnError | None = None,
        spans: Spans = None,
    ) -> list[types.TextResult]:
        """A result for each text or conversation, in order. A long list goes in batches."""
        # Only what is set goes out, so that an older service still answers.
        more = given(
            {"per_message": per_message or None, "overflow": overflow, "on_error": on_error}
        )

        async def send(batch: list[types.Content], own: Spans) -> list[types.TextResult]:
            field = "texts" if isinstance(batch[0], str) else "conversations"
            body = {"probes": _as_names(probes), field: batch, "explain": explain, **more}
            reply = await self._send("POST", route("score"), body | given({"spans": own}))
            self._usage["num_tokens"] += reply["usage"]["num_tokens"]
            self._usage["num_cached_tokens"] += reply["usage"].get("num_cached_tokens", 0)
            return reply["results"]

        results = await in_batches(as_contents(texts), send, self._shows_progress, spans)
        for notice in Summary("texts[{}]".format, (r.get("warnings", []) for r in results)):
            warn(**notice)
        return results

    async def predict(
        self,
        probe: str,
        texts: Iterable[str],
        *,
        top_k: int | None = None,
        overflow: types.Overflow | None = None,
    ) -> list[list[types.LabelScore]]:
        """Hugging Face's shape: for each text, its labels, likeliest first."""

        async def send(batch: list[types.Content], _: Spans) -> list[list[types.LabelScore]]:
            body = {"inputs": batch, "parameters": given({"top_k": top_k, "overflow": overflow})}
            return await self._send("POST", route("probes", probe, "predict"), body)

        return await in_batches(as_contents(texts), send, self._shows_progress)

    async def moderate(self, probes: Sequence[str], texts: Iterable[str]) -> list[types.Moderation]:
        """OpenAI's shape: for each text, a category for each probe."""

        async def send(batch: list[types.Content], _: Spans) -> list[types.Moderation]:
            body = {"input": batch, "model": ",".join(_as_names(probes))}
            return (await self._send("POST", route("moderations"), body))["results"]

        return await in_batches(as_contents(texts), send, self._shows_progress)

    async def embed(
        self,
        texts: Iterable[types.Content],
        *,
        spans: Spans = None,
        **options: Unpack[types.EmbedOptions],
    ) -> Any:
        """Each text's pooled activations, as a NumPy array [texts, width] of float32."""
        make, contents = as_array(), as_contents(texts)
        has_conversations = not all(isinstance(content, str) for content in contents)

        async def send(batch: list[types.Content], own: Spans) -> list[dict[str, Any]]:
            body = given({"input": batch, "spans": own, "encoding_format": "base64", **options})
            if isinstance(batch[0], str) and has_conversations:
                body.pop("roles", None)  # they are for another batch
            return (await self._send("POST", route("embeddings"), body))["data"]

        found = await in_batches(contents, send, self._shows_progress, spans)
        if cut := [at for at, one in enumerate(found) if one["truncated"]]:
            warn("truncated", f"{len(cut)} of the texts were cut: {quote(cut)}")
        for notice in Summary("texts[{}]".format, (one.get("warnings", []) for one in found)):
            warn(**notice)
        return make([one["embedding"] for one in found])

    async def usage(self) -> types.Usage:
        """Summed over this client's calls of `score`."""
        return self._usage.copy()

    # Probes

    def probes(self, *, job: str | None = None) -> AsyncIterator[types.ProbeCard]:
        """Newest first."""
        return self._items(route("probes"), job=job)

    async def probe(self, probe: str) -> types.ProbeCard:
        return await self.get(route("probes", probe))

    async def delete_probe(self, probe: str) -> None:
        await self._connection.call("DELETE", route("probes", probe))

    async def export(self, probe: str, path: File) -> Path:
        """Saves the file that `load_probe` and `import_probe` read."""
        return await self._download(route("probes", probe, "export"), path)

    async def import_probe(self, path: File) -> types.ProbeCard:
        with Path(path).open("rb") as file:
            return await self._send_file(route("probes", "import"), Path(path).name, file, {})

    async def directions(
        self,
        probe: str,
        *,
        k: int | None = None,
        label: str | None = None,
        layer: int | None = None,
    ) -> types.Directions:
        return await self.get(route("probes", probe, "directions"), k=k, label=label, layer=layer)

    async def save_directions(
        self,
        probe: str,
        path: File,
        format: Literal["safetensors", "gguf"],
        *,
        k: int | None = None,
        label: str | None = None,
        layer: int | None = None,
    ) -> Path:
        source = route("probes", probe, "directions")
        return await self._download(source, path, format=format, k=k, label=label, layer=layer)

    async def similarity(self, probe: str, other: str, *, k: int | None = None) -> types.Similarity:
        return await self.get(route("probes", probe, "similarity", other), k=k)

    # Aliases

    def aliases(self) -> AsyncIterator[types.Alias]:
        return self._items(route("aliases"))

    async def alias(self, name: str) -> types.Alias:
        return await self.get(route("aliases", name))

    async def set_alias(self, name: str, probe: str) -> types.Alias:
        return await self._send("PUT", route("aliases", name), {"probe": probe})

    async def roll_back(self, name: str) -> types.Alias:
        """Never repeated after a lost reply, since each call goes one step further back."""
        path = route("aliases", name, "rollback")
        return (await self._connection.call("POST", path, repeatable=False)).json()

    async def delete_alias(self, name: str) -> None:
        await self._connection.call("DELETE", route("aliases", name))

    # The service

    def models(self) -> AsyncIterator[types.ServedModel]:
        return self._items(route("models"))

    async def is_alive(self) -> bool:
        return await self._connection.answers("/healthz")

    async def is_ready(self) -> bool:
        """Whether it could score now."""
        return await self._connection.answers("/readyz")

    async def metrics(self) -> str:
        """In Prometheus's text format."""
        return (await self._connection.call("GET", "/metrics")).text

    async def _send(
        self, method: str, path: str, body: object, headers: Mapping[str, str] | None = None
    ) -> Any:
        headers = {"Content-Type": "application/json", **(headers or {})}
        reply = await self._connection.call(method, path, content=encode(body), headers=headers)
        return reply.json()

    async def _send_file(self, path: str, name: str, file: object, form: dict[str, Any]) -> Any:
        reply = await self._connection.call("POST", path, files={"file": (name, file)}, data=form)
        return reply.json()

    async def _submit(self, kind: types.JobKind, body: object, key: str | None) -> types.Job:
        # Every try carries the same key, so a lost reply cannot start a second job.
        once = {"Idempotency-Key": key or uuid.uuid4().hex}
        return await self._send("POST", route("jobs", kind), body, once)

    async def _items(self, path: str, **params: object) -> AsyncIterator[Any]:
        while True:
            page = await self.get(path, **params)
            for item in page["data"]:
                yield item
            if page["next"] is None:
                return
            params["after"] = page["next"]

    async def _download(self, source: str, path: File, **params: object) -> Path:
        """A file that is there stays until the new one is whole."""
        with tempfile.TemporaryFile() as whole:
            await self._connection.call("GET", source, into=whole, params=given(params))
            whole.seek(0)
            with Path(path).open("wb") as target:
                shutil.copyfileobj(whole, target)
        return Path(path)


@contextmanager
def _naming(job: str) -> Iterator[None]:
    """A caller who is interrupted inside `train` has not yet seen the job's id."""
    try:
        yield
    except (KeyboardInterrupt, Unavailable) as interruption:
        interruption.add_note(f"The job goes on, as {job}.")
        raise


def _as_names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
