"""Every route, as a coroutine. The blocking `Client` runs this same code."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack, cast

from probeserve import types
from probeserve.client.base import File
from probeserve.client.batches import Spans, in_batches
from probeserve.client.bodies import as_names, as_rows, encode, given, route
from probeserve.client.frames import as_array
from probeserve.client.projects import ProjectCalls
from probeserve.contents import as_contents
from probeserve.errors import quote
from probeserve.notices import Summary, warn, warn_of
from probeserve.option_lists import write_list, write_merges
from probeserve.shapes.reading import read_content

_LISTS = (
    *("label_columns", "pair_columns", "keep_columns"),
    *("drop_labels", "expected_labels", "tag_names"),
)


class AsyncClient(ProjectCalls):
    """The address and the key come from PROBESERVE_URL and PROBESERVE_API_KEY unless given."""

    # Data sets

    async def upload(
        self, source: File | Iterable[Any], **options: Unpack[types.UploadOptions]
    ) -> types.Dataset:
        """Stores a file, a pandas DataFrame, or a list of rows, texts or conversations."""
        form = given(options)
        path = route("datasets", "upload")
        if isinstance(merges := form.get("merge_labels"), Mapping):
            form["merge_labels"] = write_merges(merges)
        for listed in _LISTS:
            if not isinstance(form.get(listed, ""), str | int | float):
                form[listed] = write_list(form[listed])
        if isinstance(source, str | os.PathLike):
            with Path(source).open("rb") as file:
                dataset = await self._send_file(path, Path(source).name, file, form)
        elif hasattr(source, "iloc") or form.keys() - {"name"}:  # its columns have to be found
            dataset = await self._send_file(path, "rows.json", encode(as_rows(source)), form)
        else:
            dataset = await self._send("POST", route("datasets"), form | {"rows": as_rows(source)})
        warn_of(dataset["warnings"])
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
        retag: Mapping[int, Any] | None = None,
        remove: Iterable[int] | None = None,
        name: str | None = None,
    ) -> types.Dataset:
        """A new data set with these changes. Rows are named by their place in the old one."""
        changes = {
            "add": None if add is None else as_rows(add),
            "relabel": None if relabel is None else {str(at): v for at, v in relabel.items()},
            "retag": None if retag is None else {str(at): v for at, v in retag.items()},
            "remove": None if remove is None else list(remove),
            "name": name,
        }
        revised = await self._send("POST", route("datasets", dataset, "revise"), given(changes))
        warn_of(revised["warnings"])
        return revised

    async def delete_dataset(self, dataset: str) -> None:
        await self._connection.call("DELETE", route("datasets", dataset))

    # Scoring

    async def score(
        self,
        probes: Sequence[str],
        texts: Iterable[types.Content],
        *,
        explain: bool = False,
        per_message: bool = False,
        mask: bool = False,
        overflow: types.Overflow | None = None,
        roles: Sequence[types.Role] | None = None,
        on_error: types.OnError | None = None,
        spans: Spans = None,
    ) -> list[types.TextResult]:
        """A result for each text or conversation, in order. A long list goes in batches."""
        # Only what is set goes out, so that an older service still answers.
        more = {"per_message": per_message or None, "overflow": overflow, "on_error": on_error}
        more["mask"] = mask or None

        async def send(batch: list[types.Content], own: Spans) -> list[types.TextResult]:
            field = "texts" if isinstance(batch[0], str) else "conversations"
            body = {"probes": as_names(probes), field: batch, "explain": explain, **more}
            reply = await self._send(
                "POST", route("score"), given(body | {"spans": own, "roles": roles})
            )
            self._usage["num_tokens"] += reply["usage"]["num_tokens"]
            self._usage["num_cached_tokens"] += reply["usage"].get("num_cached_tokens", 0)
            return reply["results"]

        results = await in_batches(as_contents(texts), send, self._shows_progress, spans)
        warn_of(Summary("texts[{}]".format, (r.get("warnings", []) for r in results)))
        return results

    async def predict(
        self,
        probe: str,
        texts: Iterable[str],
        *,
        top_k: int | None = None,
        overflow: types.Overflow | None = None,
    ) -> list[list[types.LabelScore]]:
        """Hugging Face's shape: for each text, its labels, likeliest first.

        A tagging probe gives `types.Entity` in place of each `LabelScore`.
        """

        async def send(batch: list[types.Content], _: Spans) -> list[list[types.LabelScore]]:
            body = {"inputs": batch, "parameters": given({"top_k": top_k, "overflow": overflow})}
            return await self._send("POST", route("probes", probe, "predict"), body)

        contents = as_contents(texts)
        results = await in_batches(contents, send, self._shows_progress)
        # The reply has no place for a text's warnings, so they are found again here.
        warn_of(Summary("texts[{}]".format, (read_content(text).warnings for text in contents)))
        return results

    async def moderate(self, probes: Sequence[str], texts: Iterable[str]) -> list[types.Moderation]:
        """OpenAI's shape: for each text, a category for each probe."""

        async def send(batch: list[types.Content], _: Spans) -> list[types.Moderation]:
            body = {"input": batch, "model": ",".join(as_names(probes))}
            return (await self._send("POST", route("moderations"), body))["results"]

        results = await in_batches(as_contents(texts), send, self._shows_progress)
        warn_of(Summary("texts[{}]".format, (r.get("warnings", []) for r in results)))
        return results

    async def embed(
        self,
        texts: Iterable[types.Content],
        *,
        spans: Spans = None,
        **options: Unpack[types.EmbedOptions],
    ) -> Any:
        """Each text's pooled activations, as a NumPy array [texts, width] of float32."""
        make = as_array()
        contents = as_contents(texts)
        has_conversations = not all(isinstance(content, str) for content in contents)

        async def send(batch: list[types.Content], own: Spans) -> list[dict[str, Any]]:
            body = given({"input": batch, "spans": own, "encoding_format": "base64", **options})
            if isinstance(batch[0], str) and has_conversations:
                body.pop("roles", None)  # they are for another batch
            return (await self._send("POST", route("embeddings"), body))["data"]

        found = await in_batches(contents, send, self._shows_progress, spans)
        if cut := [at for at, one in enumerate(found) if one["truncated"]]:
            warn("truncated", f"{len(cut)} of the texts were cut: {quote(cut)}")
        warn_of(Summary("texts[{}]".format, (one.get("warnings", []) for one in found)))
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
        self, probe: str, **options: Unpack[types.DirectionOptions]
    ) -> types.Directions:
        return await self.get(route("probes", probe, "directions"), **options)

    async def save_directions(
        self,
        probe: str,
        path: File,
        format: Literal["safetensors", "gguf"],
        **options: Unpack[types.DirectionOptions],
    ) -> Path:
        source = route("probes", probe, "directions")
        return await self._download(source, path, format=format, **options)

    async def similarity(self, probe: str, other: str, *, k: int | None = None) -> types.Similarity:
        return await self.get(route("probes", probe, "similarity", other), k=k)

    # Aliases

    def aliases(self) -> AsyncIterator[types.Alias]:
        return self._items(route("aliases"))

    async def alias(self, name: str) -> types.Alias:
        return await self.get(route("aliases", name))

    def alias_events(self, name: str) -> AsyncIterator[types.AliasEvent]:
        """Every move, newest first, even once the alias is deleted."""
        return self._items(route("aliases", name, "events"))

    async def set_alias(
        self, name: str, probe: str, *, expected_probe: str | None = None
    ) -> types.Alias:
        """With `expected_probe` it is never repeated, since its own move would then refuse it."""
        body = given({"probe": probe, "expected_probe": expected_probe})
        path = route("aliases", name)
        return _warned(await self._send("PUT", path, body, repeatable=expected_probe is None))

    async def roll_back(self, name: str, *, expected_probe: str | None = None) -> types.Alias:
        """Never repeated after a lost reply, since each call goes one step further back."""
        path, query = route("aliases", name, "rollback"), given({"expected_probe": expected_probe})
        reply = await self._connection.call("POST", path, params=query, repeatable=False)
        return _warned(reply.json())

    async def delete_alias(self, name: str, *, expected_probe: str | None = None) -> None:
        path, query = route("aliases", name), given({"expected_probe": expected_probe})
        await self._connection.call("DELETE", path, params=query, repeatable=not query)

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


def _warned(alias: types.Alias) -> types.Alias:
    warn_of(alias.get("warnings", []))
    return alias
