"""A job's rows as a caller asks for them: filtered, and joined to their inputs."""

import json
import math
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby

from probeserve.errors import Conflict, NotFound, quote
from probeserve.labels import Truth
from service.exports.filters import Row, RowFilter, RowQuery
from store import datasets, jobs, probes, results
from store.database import Database
from store.tables import JobRecord

_ROWS_AT_ONCE = 256


class ResultRows:
    """All that can be refused is refused here, before a download has begun."""

    def __init__(self, database: Database, job_id: str, query: RowQuery, with_alias: bool) -> None:
        """`with_alias` puts a training job's best probe under the alias that the job was given."""
        self._database, self._job_id, self._query = database, job_id, query
        self.stopped_at: int | None = None  # the last index that `read` saw, if it gave up
        with database() as session:
            job = jobs.get(session, job_id)
            target = query.probe and probes.resolve(session, [query.probe]).get(query.probe)
            first: Row = json.loads(results.first_scored_line(session, job_id) or "{}")
        self.has_splits = job.kind == "train"
        found = first.get("predictions", {})
        if self.has_splits and not found:
            raise _no_rows(job)
        self._places = self._find_places(job) if query.needs_labels or query.include else []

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
        self._filter = RowFilter(query, {key: found[key] for key in self._asked})
        with database() as session:
            self._filter.check(session, self.has_splits, [dataset for dataset, _ in self._places])
        self.sample = self._named(first)

    def read(self, start: int, most_skipped_chars: float = math.inf) -> Iterator[list[Row]]:
        """Gives up once the rows that the filters have left out come to that size."""
        num_skipped_chars, last_index = 0, None
        for lines in self._batches(start):
            if num_skipped_chars > most_skipped_chars:
                self.stopped_at = last_index
                return
            rows = [_with_split(json.loads(line)) for line in lines]
            labels = self._labels(rows) if self._query.needs_labels else [None] * len(rows)
            kept, last_index = [], rows[-1]["index"]
            for line, row, label in zip(lines, rows, labels, strict=True):
                if self._filter.matches(row, label):
                    kept.append(self._named(row))
                else:
                    num_skipped_chars += len(line)
            yield list(self._with_inputs(kept)) if self._query.include else kept

    def _batches(self, start: int) -> Iterator[list[str]]:
        for lines in results.read_lines(self._database, self._job_id, start):
            for at in range(0, len(lines), _ROWS_AT_ONCE):
                yield lines[at : at + _ROWS_AT_ONCE]

    def _find_places(self, job: JobRecord) -> list[tuple[str, range]]:
        request = job.request
        named = [*request.get("datasets", []), request.get("dataset"), request.get("test_dataset")]
        try:
            with self._database() as session:
                return datasets.places(session, list(filter(None, named)))
        except NotFound as error:
            reason = f"{error.message} any more, and only it had the job's texts and labels"
            raise Conflict("dataset_deleted", reason) from None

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


def _with_split(row: Row) -> Row:
    """A test row that repeats a training row is stored as `test`, with a warning."""
    if any(warning["code"] == "test_overlap" for warning in row.get("warnings", ())):
        row["split"] = "test_overlap"
    return row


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
