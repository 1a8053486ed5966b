"""Handing out a ranking's rows. Each is held for a while, so that nobody else gets it."""

import random
from collections.abc import Iterable

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from schemas.projects import NextRows, RowToLabel
from schemas.rankings import Offers, Reason
from store.columns import DatabaseClock
from store.projects import answers, records, sources
from store.tables import AnswerRecord, RankingRecord

_MOST_OPEN = 1000


def open_rows(session: Session, project_id: str) -> list[AnswerRecord]:
    """Those that someone holds, and random rows that nobody has answered."""
    is_open = (AnswerRecord.held_until > DatabaseClock()) | (AnswerRecord.reason == "random")
    query = select(AnswerRecord).filter_by(project_id=project_id, status="unlabelled")
    latest_first = AnswerRecord.held_until.desc().nulls_first(), AnswerRecord.row
    return list(session.scalars(query.where(is_open).order_by(*latest_first).limit(_MOST_OPEN)))


def take(
    session: Session, project_id: str, count: int, labeller: str | None, hold_seconds: float
) -> NextRows:
    project = records.lock(session, project_id)
    records.require_ready(session, project_id)
    offers = Offers.model_validate(session.get_one(RankingRecord, project_id).offers)
    batch = _Batch(session, project_id, offers, count)
    batch.resume(labeller)
    batch.draw(project.definition["random_share"])
    batch.choose()
    batch.draw(share=None)  # where the ranking has no more to choose
    for record in batch.taken.values():
        record.labeller, record.held_until = labeller, batch.now + hold_seconds
    if batch.is_running_out:
        records.lock(session, project_id, outdates_ranking=True)

    rows = sources.read_rows(session, project_id, batch.taken)
    order = sorted(rows)
    random.Random(sum(order)).shuffle(order)  # a row's place must not hint at its reason
    content = ("id", "text", "messages", "span")
    return NextRows(
        data=[
            RowToLabel(
                row=row,
                reason=batch.taken[row].reason,
                **{name: getattr(rows[row], name) for name in content},
            )
            for row in order
        ]
    )


class _Batch:
    def __init__(self, session: Session, project_id: str, offers: Offers, size: int) -> None:
        self._session, self._project_id = session, project_id
        self._offers, self._size = offers, size
        self.now = float(session.scalars(select(DatabaseClock())).one())
        listed = [row for row, _ in (*offers.chosen, *offers.drawn)]
        self._known = answers.find(session, project_id, listed)
        offered = select(AnswerRecord.reason, func.count()).filter_by(project_id=project_id)
        by_reason = dict(session.execute(offered.group_by(AnswerRecord.reason)).all())
        self._num_random = by_reason.pop("random", 0)
        self._num_chosen = sum(n for why, n in by_reason.items() if why not in (None, "given"))
        self._is_drawing = True
        self.taken: dict[int, AnswerRecord] = {}

    @property
    def is_running_out(self) -> bool:
        lists = self._offers.drawn, self._offers.chosen
        left = [(sum(self._is_free(row) for row, _ in own), len(own)) for own in lists]
        return self._offers.has_more and any(free < listed / 2 for free, listed in left)

    def resume(self, labeller: str | None) -> None:
        """The labeller's own rows, then random rows left unanswered, which the figures need."""
        still_open = open_rows(self._session, self._project_id)
        own = [one for one in still_open if labeller and one.labeller == labeller]
        for record in own + [one for one in still_open if not self._is_held(one)]:
            if self._room and self._fits(record.row):
                self.taken[record.row] = record
            elif record.reason == "random":
                self._is_drawing = False

    def draw(self, share: float | None) -> None:
        """Until random rows are that share of all that were ever offered.

        A near-duplicate waits for another batch, and so do all later draws. If they overtook it,
        the labelled sample would be short of texts that have many look-alikes.
        """
        num_offered = self._num_random + self._num_chosen + self._room
        wanted = round(share * num_offered) - self._num_random if share else self._room
        for row, chance in self._offers.drawn:
            if wanted <= 0 or not (self._room and self._is_drawing):
                return
            if self._is_free(row):
                record = self._record(row, "random", chance)
                self._num_random, wanted = self._num_random + 1, wanted - 1
                self._is_drawing = self._fits(row)
                if self._is_drawing:
                    self.taken[row] = record

    def choose(self) -> None:
        for row, reason in self._offers.chosen:
            if self._room and self._is_free(row) and self._fits(row):
                self.taken[row] = self._record(row, reason, None)

    @property
    def _room(self) -> int:
        return self._size - len(self.taken)

    def _is_held(self, record: AnswerRecord) -> bool:
        return (record.held_until or 0) > self.now

    def _is_free(self, row: int) -> bool:
        if not (record := self._known.get(row)):
            return True
        is_spoken_for = row in self.taken or self._is_held(record) or record.reason == "random"
        return record.status == "unlabelled" and not is_spoken_for

    def _fits(self, row: int) -> bool:
        alike: Iterable[int] = self._offers.near_duplicates.get(row, ())
        return self.taken.keys().isdisjoint(alike)

    def _record(self, row: int, reason: Reason, chance: float | None) -> AnswerRecord:
        if not (record := self._known.get(row)):
            record = AnswerRecord(project_id=self._project_id, row=row, status="unlabelled")
            self._known[row] = record
            self._session.add(record)
        record.reason, record.chance = reason, chance
        return record
