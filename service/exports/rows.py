"""A job's rows as a caller asks for them: filtered, sorted, and joined to their inputs."""

import json
import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from probeserve.errors import Conflict, NotFound, quote
from probeserve.labels import Known
from service.exports import sorting
from service.exports.filters import Row, RowFilter, RowQuery
from service.exports.kinds import EXPORTS
from service.exports.wrong_tags import as_if_tagged, has_tagger, with_wrong_tags
from store import datasets, jobs, probes, results
from store.database import Database
from store.tables import JobRecord

_ROWS_AT_ONCE = 256
_SORTED_CHARS_AT_ONCE = 16 << 20


class ResultRows:
    """All that can be refused is refused here, before a download has begun."""

    def __init__(self, database: Database, job_id: str, query: RowQuery, with_alias: bool) -> None:
        """`with_alias` puts a training job's best probe under the alias that the job was given."""
        self._database, self._job_id, self._query = database, job_id, query
        self._sorted_by: str | None = None
        self.stopped_at: int | None = None  # the last index that `read` saw, if it gave up
        with database() as session:
            job = jobs.get(session, job_id)
            target = query.probe and probes.resolve(session, [query.probe]).get(query.probe)
            first: Row = json.loads(results.first_scored_line(session, job_id) or "{}")
        self.exports = EXPORTS[job.kind]
        has_splits = self.exports.has_splits
        found = first.get("predictions", {})
        if has_splits and not found:
            raise _no_rows(job)
        self._places = self._find_places(job) if query.needs_labels or query.include else []

        self.input_fields = ["position", "text", "messages", "span", "label"]
        with database() as session:
            records = [datasets.get(session, dataset) for dataset, _ in self._places]
        if any(record.labels.get("multi_label") for record in records):
            self.input_fields.append("labels")
        if has_tagger(first):
            self.input_fields.append("tags")
        if any(record.project for record in records):
            self.input_fields.append("project_row")
        self.kept_columns = datasets.kept_columns(records)
        self._names = {key: key for key in found}  # from the stored to the shown
        self._asked = [(job.result or {})["best_probe"]] if has_splits else list(found)
        if query.probe and found:
            self._asked = [_key_of(query.probe, target, found)]
            self._names = {self._asked[0]: query.probe}
        elif with_alias and has_splits and job.request["alias"]:
            self._names[self._asked[0]] = job.request["alias"]
        self._filter = RowFilter(query, {key: found[key] for key in self._asked})
        with database() as session:
            self._filter.check(session, self.exports, [dataset for dataset, _ in self._places])
            if query.sort:
                sorting.check_sortable(job)
            if query.sort == "score" and found:
                self._sorted_by = sorting.label_to_sort_by(session, job, found[self._asked[0]])
        self.sample = self._named(as_if_tagged(first) if query.include else first)

    def read(self, after: int | None, most_skipped_chars: float = math.inf) -> Iterator[list[Row]]:
        """Unsorted, it gives up once the rows that the filters left out come to that size."""
        if self._query.sort and self._asked:  # with no probe asked, every row has an error
            key = self._job_id, self._asked[0], replace(self._query, include=None)
            chunks = self._at(sorting.following(sorting.order_of(key, self._scores), after))
        else:
            chunks = self._matching(0 if after is None else after + 1, most_skipped_chars)
        return map(self._shown, chunks)

    def _matching(self, start: int, most_skipped_chars: float) -> Iterator[list[Row]]:
        num_skipped_chars, last_index = 0, None
        for lines in self._batches(start):
            if num_skipped_chars > most_skipped_chars:
                self.stopped_at = last_index
                return
            rows = list(map(_parse, lines))
            known = self._known(rows) if self._query.needs_labels else [Known()] * len(rows)
            kept, last_index = [], rows[-1]["index"]
            for line, row, own in zip(lines, rows, known, strict=True):
                if self._filter.matches(row, own):
                    kept.append(row)
                else:
                    num_skipped_chars += len(line)
            yield kept

    def _scores(self) -> Iterator[tuple[int, float]]:
        by_miss = self._query.sort == "miss"
        for rows in self._matching(0, math.inf):
            predictions = [row.get("predictions", {}).get(self._asked[0]) for row in rows]
            if by_miss:
                scores = list(map(sorting.miss_of, predictions, self._known(rows)))
            else:
                scores = [sorting.score_of(one, self._sorted_by) for one in predictions]
            yield from zip((row["index"] for row in rows), scores, strict=True)

    def _at(self, order: sorting.Order) -> Iterator[list[Row]]:
        """A fetch may touch every chunk. So a page's is small, and a download's soon grow."""
        size = _ROWS_AT_ONCE // 2
        while indices := order[:size].tolist():
            lines = results.read_at(self._database, self._job_id, indices)
            for at in range(0, len(indices), _ROWS_AT_ONCE):
                yield [_parse(lines[index]) for index in indices[at : at + _ROWS_AT_ONCE]]
            fitting = _SORTED_CHARS_AT_ONCE // max(map(len, lines.values()))
            order, size = order[size:], max(min(8 * size, fitting), 1)

    def _shown(self, rows: list[Row]) -> list[Row]:
        rows = list(map(self._named, rows))
        if not self._query.include:
            return rows
        in_input_order = sorted(rows, key=lambda row: row["index"])
        joined = {row["index"]: row for row in self._with_inputs(in_input_order)}
        return [joined[row["index"]] for row in rows]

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

    def _known(self, rows: list[Row]) -> list[Known]:
        with self._database() as session:
            parts = self._by_dataset(rows)
            return [x for d, _, own in parts for x in datasets.read_known(session, d, own)]

    def _with_inputs(self, rows: list[Row]) -> Iterator[Row]:
        for dataset, own, positions in self._by_dataset(rows):
            with self._database() as session:
                records = datasets.read_whole(session, dataset, positions)
            for row, record in zip(own, records, strict=True):
                stored = record.fields([*self.input_fields, "line", "metadata"])
                present = {field: value for field, value in stored.items() if value is not None}
                yield with_wrong_tags(row | {"dataset": dataset} | present)


def _parse(line: str) -> Row:
    """A test row that repeats a training row is stored as `test`, with a warning."""
    row: Row = json.loads(line)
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
