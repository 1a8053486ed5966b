"""Which chunks wait, when to check, and which chunks a check lets go."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from probeserve.errors import quote
from probeserve.streams.completions import read_chunk
from probeserve.streams.drafts import Draft, Json, Mark, Text
from probeserve.streams.fields import ASIDES, Fields, unreadable
from probeserve.streams.responses import is_event, read_event

_REST = 9  # times the wait for a failed check, so a dead service costs a tenth of the time


class Question(NamedTuple):
    """One check to make."""

    reply: list[Json]
    marks: list[Mark]


class HoldBack:
    """Chunks leave in order. The caller gives the time, in seconds on any clock."""

    def __init__(
        self, every_chars: int, every_seconds: float | None, skip_fields: Iterable[str], now: float
    ) -> None:
        self._every_chars, self._skipped = every_chars, ASIDES.union(skip_fields)
        self._every_seconds = float("inf") if every_seconds is None else every_seconds
        self._drafts = defaultdict[int, Draft](Draft)  # by the choice's index
        self._held = deque[tuple[Any, list[Mark]]]()
        self._has_answer = False  # until then, even a chunk without text waits
        self._has_rested = False  # so some text may have gone unchecked
        self._checked_at = self._rests_until = now

    def add(self, chunk: object) -> None:
        """Raises `InvalidInput` if some of it cannot be read. The rest of it is held as usual."""
        try:
            if isinstance(chunk, str | None):  # None is the content of a delta that has none
                self._drafts[0].add_text(0, "content", chunk or "")
            else:
                self._read(Fields(chunk, self._skipped))
        finally:
            marks = [mark for draft in self._drafts.values() for mark in draft.take_marks()]
            self._held.append((chunk, marks))

    def due(self, now: float) -> list[Question]:
        if now < self._rests_until:
            self._wave_text_through()
            return []
        is_late = now - self._checked_at >= self._every_seconds
        found = []
        for draft in self._drafts.values():
            is_at_break, draft.is_at_break = draft.is_at_break, False
            marks = draft.unchecked()
            is_long = sum(size - part.passed for part, size in marks) >= self._every_chars
            if marks and (is_at_break or is_late or is_long):
                found.append(Question(draft.messages(), marks))
        return found

    def end(self, has_broken: bool) -> list[Question]:
        """The last checks. A call that an error has cut short is never let go."""
        found = []
        for draft in self._drafts.values():
            draft.end(with_calls=not has_broken)
            if (marks := draft.unchecked()) or self._has_rested:
                found.append(Question(draft.messages(), marks))
        return found if found or self._has_answer or has_broken else [Question([], [])]

    def allow(self, question: Question, now: float) -> None:
        self._has_answer, self._checked_at = True, now
        for part, size in question.marks:
            part.passed = size

    def rest(self, waited: float, now: float) -> None:
        """After a check that read nothing and was allowed all the same."""
        self._has_rested, self._rests_until = True, now + _REST * waited

    def release(self) -> list[Any]:
        released = []
        while self._has_answer and self._held:
            if any(part.passed < size for part, size in self._held[0][1]):
                break
            released.append(self._held.popleft()[0])
        return released

    def _read(self, chunk: Fields) -> None:
        if chunk.kind in self._skipped - ASIDES:
            return
        if is_event(chunk):
            read_event(chunk, self._drafts[0])
        elif chunk.kind and "choices" not in chunk.left:
            raise unreadable(f"an event of type {quote(chunk.kind)}", chunk.kind)
        else:
            read_chunk(chunk, self._drafts)
        chunk.refuse_unread()

    def _wave_text_through(self) -> None:
        """Tool calls wait for the next try, since they are acted on."""
        for draft in self._drafts.values():
            for part, size in draft.unchecked():
                if isinstance(part, Text):
                    part.passed = size
