"""A job's rows as a caller asks for them: filtered, and joined to their inputs."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Annotated, Any, Literal

from fastapi import Query

from probeserve.errors import Conflict, InvalidInput, NotFound, quote
from probeserve.labels import Truth, applying
from probeserve.probes.heads import head_of
from probeserve.types import Advice, Split
from schemas.base import Name
from store import datasets, jobs, probes, results
from store.database import Database
from store.tables import JobRecord

Row = dict[str, Any]

_ROWS_AT_ONCE = 256


@dataclass
class RowQuery:
    """Filters ask `probe`; without it, a training job's best probe or any of a scoring job's."""

    probe: Annotated[Name | None, Query(description="Only this probe's predictions.")] = None
    wrong: Annotated[bool | None, Query(description="The prediction is not the label.")] = None
    flagged: bool | None = None
    split: Split | None = None
    label: Name | None = None
    predicted: Name | None = None
    include: Annotated[Literal["input"] | None, Query(description="Adds text and label.")] = None


class ResultRows:
    """All that can be refused is refused here, before a download has begun."""

    def __init__(self, database: Database, job_id: str, query: RowQuery, with_alias: bool) -> None:
        """`with_alias` puts a training job's best probe under the alias that the job was given."""
        self._database, self._job_id, self._query = database, job_id, query
        self._needs_labels = query.wrong is not None or query.label is not None
        with database() as session:
            job = jobs.get(session, job_id)
            target = query.probe and probes.resolve(session, [query.probe]).get(query.probe)
        self.has_splits = job.kind == "train"
        every = map(json.loads, chain.from_iterable(results.read_lines(database, job_id)))
        first: Row = next((row for row in every if "predictions" in row), {})
        found = first.get("predictions", {})
        if self.has_splits and not found:
            raise _no_rows(job)
        self._places = self._find_places(job) if self._needs_labels or query.include else []

        self.input_fields = ["position", "text", "messages", "span", "label"]
        with database() as session:
            summaries = (datasets.get(session, dataset).labels for dataset, _ in self._places)
            if any(one.get("multi_label") for one in summaries):
                self.input_fields.append("labels")
        self._names = {key: key for key in found}  # from the stored to the shown
        self._asked = [(job.result or {})["best_probe"]] if self.has_splits else list(found)
        if query.probe and found:
            self._asked = [_key_of(query.probe, target, found)]
            self._names = {self._asked[0]: query.probe}
        elif with_alias and self.has_splits and job.request["alias"]:
            self._names[self._asked[0]] = job.request["alias"]
        self._heads = {key: head_of(found[key]) for key in self._asked}
        if found:
            self._check([found[key] for key in self._asked])
        self.sample = self._named(first)

    def read(self, start: int) -> Iterator[list[Row]]:
        for lines in results.read_lines(self._database, self._job_id, start):
            for at in range(0, len(lines), _ROWS_AT_ONCE):
                rows = [json.loads(line) for line in lines[at : at + _ROWS_AT_ONCE]]
                labels = self._labels(rows) if self._needs_labels else [None] * len(rows)
                pairs = zip(rows, labels, strict=True)
                kept = [self._named(row) for row, label in pairs if self._matches(row, label)]
                yield list(self._with_inputs(kept)) if self._query.include else kept

    def _find_places(self, job: JobRecord) -> list[tuple[str, range]]:
        request = job.request
        named = request.get("datasets") or [request.get("dataset"), request.get("test_dataset")]
        try:
            with self._database() as session:
                return datasets.places(session, list(filter(None, named)))
        except NotFound as error:
            reason = f"{error.message} any more, and only it had the job's texts and labels"
            raise Conflict("dataset_deleted", reason) from None

    def _check(self, predictions: list[Row]) -> None:
        query = self._query
        if query.split and not self.has_splits:
            raise InvalidInput("invalid_request", "only a training job's rows have one").at("split")
        if query.flagged is not None and not any("flagged" in one for one in predictions):
            reason = "the probe has no threshold, so nothing is flagged; calibrate it to set one"
            raise InvalidInput("no_threshold", reason).at("flagged")
        classes = sorted({label for head in self._heads.values() for label in head.labels})
        for field in ("wrong", "predicted"):
            if getattr(query, field) is not None and not classes:
                reason = "a regression predicts a number, so no row has a right or wrong class"
                advice = [Advice(option="include", value="input")]
                raise InvalidInput("task_unsupported", reason, advice=advice).at(field)
        if query.predicted is not None and query.predicted not in classes:
            reason = f"the classes are {quote(classes)}; received {quote(query.predicted)}"
            raise InvalidInput("label_unknown", reason).at("predicted")

    def _matches(self, row: Row, truth: Truth | None) -> bool:
        query, labels = self._query, applying(truth or [])
        if query.split not in (None, row.get("split")) or query.label not in (None, *labels):
            return False
        misses, predicted, flags = [], [], []
        for key, head in self._heads.items():
            if found := row.get("predictions", {}).get(key):
                misses += head.misses(found, truth) if truth is not None else []
                predicted += head.predicted(found)
                flags += [found["flagged"]] if "flagged" in found else []
        return (
            query.wrong in (None, any(misses) if misses else None)
            and query.flagged in (None, any(flags) if flags else None)
            and query.predicted in (None, *predicted)
        )

    def _named(self, row: Row) -> Row:
        if found := row.get("predictions"):
            return row | {"predictions": {name: found[key] for key, name in self._names.items()}}
        return row

    def _by_dataset(self, rows: list[Row]) -> Iterator[tuple[str, list[Row], list[int]]]:
        """Each data set's rows, with their positions in it."""

        def place_of(row: Row) -> int:
            return bisect_right(self._places, row["index"], key=lambda place: place[1].stop)

        for at, alike in groupby(rows, place_of):
            (dataset, span), own = self._places[at], list(alike)
            yield dataset, own, [row["index"] - span.start for row in own]

    def _labels(self, rows: list[Row]) -> list[Truth | None]:
        with self._database() as session:
            parts = self._by_dataset(rows)
            return [x for d, _, own in parts for x in datasets.read_labels(session, d, own)]

    def _with_inputs(self, rows: list[Row]) -> Iterator[Row]:
        for dataset, own, positions in self._by_dataset(rows):
            with self._database() as session:
                records = datasets.read_whole(session, dataset, positions)
            for row, record in zip(own, records, strict=True):
                stored = {field: getattr(record, field) for field in self.input_fields}
                present = {field: value for field, value in stored.items() if value is not None}
                yield row | {"dataset": dataset} | present


def _key_of(name: str, target: str | None, found: dict[str, Row]) -> str:
    """As the job named it; or by its id, or an alias that points at it now."""
    keys = [name] if name in found else [k for k in found if found[k]["probe"] in (name, target)]
    if not keys:
        reason = f"the job's rows have the probes {quote(list(found))}; received {quote(name)}"
        raise NotFound("probe_not_found", reason).at("probe")
    return keys[0]


def _no_rows(job: JobRecord) -> Conflict:
    if job.status != "succeeded":
        return Conflict("no_results", f"{job.id} is {job.status}; its rows come when it succeeds")
    reason = f"{job.id} held no rows out, or ran before 0.2.0, which first kept them"
    return Conflict("no_results", f"{reason}; its result still has the figures")
