"""Reading a scoring job's rows. They are stored a chunk at a time, as lines of JSON."""

from collections.abc import Iterator

from sqlalchemy import select

from store import jobs
from store.database import Database
from store.tables import ChunkRecord


def read_lines(database: Database, job_id: str, start: int = 0) -> Iterator[list[str]]:
    """From row `start`, in order, up to the first chunk that is not done.

    Chunks end in any order, and stopping at a gap means that a reader who resumes misses no row.
    """
    latest = select(ChunkRecord).filter_by(job_id=job_id).order_by(ChunkRecord.start.desc())
    while True:
        with database() as session:  # no connection is held while a slow reader reads
            chunk = session.scalar(latest.where(ChunkRecord.start <= start).limit(1))
            if chunk is None or chunk.start + chunk.size <= start:
                jobs.get(session, job_id)  # a deletion midway must not pass for the end
                return
        yield chunk.lines.split("\n")[start - chunk.start :]
        start = chunk.start + chunk.size
