"""Adding decisions to the log, and to the counts."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from schemas.decisions import Outcome
from schemas.guards import Scalar
from schemas.texts import Content
from store.columns import minute_of, time_of
from store.database import insert_for
from store.guards.records import lock_log
from store.tables import CountRecord, DecisionRecord, GuardRecord, MetadataRecord, OutcomeRecord


class Entry(NamedTuple):
    """A decision on its way to the log."""

    id: str
    outcome: Outcome
    stream: str | None
    scores: list[dict[str, Any]]  # a `RuleScore` for each rule
    metadata: Mapping[str, Scalar]
    warnings: list[str]
    content: Content | None
    sampling_rate: float
    is_masked: bool = False  # its content


class Cell(NamedTuple):
    """Where a decision is counted."""

    minute: int
    outcome: Outcome

    @classmethod
    def of(cls, decision_id: str, outcome: Outcome) -> "Cell":
        return cls(minute_of(time_of(decision_id)), outcome)


@dataclass
class Batch:
    """Of one guard."""

    entries: list[Entry] = field(default_factory=list)
    unlogged: Counter[Cell] = field(default_factory=Counter)  # decisions that are only counted


def metadata_digests(guard_id: str, metadata: Mapping[str, Scalar]) -> list[str]:
    """A number matches its own spelling, since a query has only strings."""
    spelt = {key: x if isinstance(x, str) else json.dumps(x) for key, x in metadata.items()}
    return [digest_of(guard_id, key, value) for key, value in spelt.items()]


def digest_of(*parts: str) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).hexdigest()


def write(session: Session, guard_id: str, batch: Batch) -> None:
    lock_log(session, guard_id)
    if not session.scalar(select(GuardRecord.name).filter_by(id=guard_id)):
        return  # it was deleted, and its log with it
    ids = [entry.id for entry in batch.entries]
    if session.scalar(select(DecisionRecord.id).where(DecisionRecord.id.in_(ids)).limit(1)):
        return  # an earlier try was committed, though its answer was lost
    entries, replaced = _one_for_each_stream(session, batch.entries)
    counts = batch.unlogged + Counter(Cell.of(entry.id, entry.outcome) for entry in entries)
    counts.subtract(replaced)
    _count(session, guard_id, counts, batch.unlogged)
    if entries:
        session.connection().execute(insert(DecisionRecord), list(map(_row, entries)))
    pairs = [
        {"decision_id": entry.id, "digest": digest}
        for entry in entries
        for digest in metadata_digests(guard_id, entry.metadata)
    ]
    if pairs:
        session.connection().execute(insert(MetadataRecord), pairs)


def _one_for_each_stream(session: Session, entries: list[Entry]) -> tuple[list[Entry], list[Cell]]:
    """A stream keeps its most severe check, and of equals the last. Deletes what is replaced."""
    ranked = sorted(entries, key=lambda entry: (entry.outcome.severity, entry.id))
    best: dict[str | None, Entry] = {entry.stream: entry for entry in ranked if entry.stream}
    whole = [entry for entry in entries if not entry.stream]
    if not best:
        return whole, []
    stored = (
        select(DecisionRecord.stream, DecisionRecord.id, OutcomeRecord.outcome)
        .join(OutcomeRecord, OutcomeRecord.id == DecisionRecord.outcome_id)
        .where(DecisionRecord.stream.in_(best))
    )
    replaced = {}
    for stream, decision_id, fields in session.execute(stored).all():
        earlier, later = Outcome.model_validate(fields), best[stream]
        if (earlier.severity, decision_id) > (later.outcome.severity, later.id):
            del best[stream]
        else:
            replaced[decision_id] = Cell.of(decision_id, earlier)
    session.execute(delete(DecisionRecord).where(DecisionRecord.id.in_(replaced)))
    return whole + list(best.values()), list(replaced.values())


def _count(session: Session, guard_id: str, counts: Counter[Cell], unlogged: Counter[Cell]) -> None:
    if not counts:
        return
    outcomes = [
        {"id": outcome.id, "guard_id": guard_id, "outcome": outcome.model_dump(mode="json")}
        for outcome in {cell.outcome for cell in counts}
    ]
    connection = session.connection()
    connection.execute(insert_for(session, OutcomeRecord).on_conflict_do_nothing(), outcomes)
    adding = insert_for(session, CountRecord)
    sums = {
        "num_checks": CountRecord.num_checks + adding.excluded.num_checks,
        "num_unlogged": CountRecord.num_unlogged + adding.excluded.num_unlogged,
    }
    rows = [
        {
            "guard_id": guard_id,
            "minute": cell.minute,
            "outcome_id": cell.outcome.id,
            "num_checks": count,
            "num_unlogged": unlogged[cell],
        }
        for cell, count in counts.items()
    ]
    key = ["guard_id", "minute", "outcome_id"]
    connection.execute(adding.on_conflict_do_update(index_elements=key, set_=sums), rows)


def _row(entry: Entry) -> dict[str, Any]:
    is_text = isinstance(entry.content, str)
    details = {"metadata": entry.metadata, "warnings": entry.warnings}
    return {
        "id": entry.id,
        "guard_id": entry.outcome.guard_id,
        "outcome_id": entry.outcome.id,
        "stream": entry.stream,
        "scores": entry.scores,
        "details": details | {"is_masked": True} if entry.is_masked else details,
        "text": entry.content if is_text else None,
        "messages": None if is_text else entry.content,
        "sampling_rate": entry.sampling_rate,
    }
