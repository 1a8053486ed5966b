"""A job's rows. They are stored a chunk at a time, as lines of JSON."""

from collections.abc import Iterable, Iterator

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from store import jobs
from store.database import Database
from store.tables import ChunkRecord


def read_lines(database: Database, job_id: str, start: int = 0) -> Iterator[list[str]]:
    """From row `start`, in order, up to the first chunk that is not done.

    Chunks end in any order, and stopping at a gap means that a reader who resumes misses no row.
    """
    while chunk := _chunk_with(database, job_id, start):
        if lines := list(filter(None, chunk.lines.split("\n")[start - chunk.start :])):
            yield lines
        start = chunk.start + chunk.size


def read_at(database: Database, job_id: str, indices: Iterable[int]) -> dict[int, str]:
    """The lines of those rows. Each chunk that has some of them is read once."""
    found, start, lines = {}, 0, list[str]()
    for index in sorted(indices):
        if index >= start + len(lines):
            chunk = _chunk_with(database, job_id, index)
            assert chunk is not None
            start, lines = chunk.start, chunk.lines.split("\n")
        found[index] = lines[index - start]
    return found


def _chunk_with(database: Database, job_id: str, index: int) -> ChunkRecord | None:
    latest = select(ChunkRecord).filter_by(job_id=job_id).order_by(ChunkRecord.start.desc())
    with database() as session:  # no connection is held while a slow reader reads
        chunk = session.scalar(latest.where(ChunkRecord.start <= index).limit(1))
        if chunk is None or chunk.start + chunk.size <= index:
            jobs.get(session, job_id)  # a deletion midway must not pass for the end
            return None
        return chunk


def first_scored_line(session: Session, job_id: str) -> str | None:
    """Of a row with predictions. The database passes over chunks that hold only errors."""
    key = '"predictions":'  # inside a string, its quotes would be escaped
    chunks = select(ChunkRecord.lines).filter_by(job_id=job_id).order_by(ChunkRecord.start)
    lines = session.scalar(chunks.where(ChunkRecord.lines.contains(key)).limit(1)) or ""
    return next((line for line in lines.split("\n") if key in line), None)


def save(session: Session, job_id: str, chunks: Iterable[str]) -> None:
    """All of a job's rows at once. A row that has no result is a blank line."""
    start = 0
    for lines in chunks:
        size = lines.count("\n") + 1
        row = {"job_id": job_id, "start": start, "size": size, "lines": lines}
        session.execute(insert(ChunkRecord), row)
        start += size


def count_cached_tokens(session: Session, job_id: str) -> int:
    total = select(func.sum(ChunkRecord.num_cached_tokens)).where(ChunkRecord.job_id == job_id)
    return int(session.scalar(total) or 0)
