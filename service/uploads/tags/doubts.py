"""Where a file does not show how its offsets count, and another way would move its tags."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from probeserve.types import Advice
from schemas.base import Notice, notice
from service.uploads.table import RowCounts
from service.uploads.tags.counting import Counting, Edges, Ruler
from service.uploads.tags.marks import Mark

Placed = tuple[Mark, Ruler, Edges]

_MIN_CUT = 5  # fewer tags that cut a word may be meant


@dataclass
class _Rival:
    """What a change of one option would do."""

    change: Advice
    rows: RowCounts = field(default_factory=RowCounts)
    num_moved: int = 0
    num_mended: int = 0  # these cut a word, and would not

    @property
    def is_rare(self) -> bool:
        """These would move a tag in most files, so they need evidence. Browsers cause the rest."""
        return self.change["value"] in ("utf8", "inclusive")

    @property
    def is_likely(self) -> bool:
        return self.num_mended > self.num_moved / 2 if self.is_rare else bool(self.num_moved)


class Doubts:
    def __init__(self, chosen: Counting, allowed: Iterable[Counting]) -> None:
        self._chosen = chosen
        changes = {one: one.changes_from(chosen) for one in allowed}
        self._rivals = {one: _Rival(own[0]) for one, own in changes.items() if len(own) == 1}
        self._num_unquoted = self._num_cut = 0

    def add(self, place: str, tags: Sequence[Placed]) -> None:
        unquoted = [ruler.cuts_a_word(edges) for mark, ruler, edges in tags if mark.quote is None]
        self._num_unquoted += len(unquoted)
        self._num_cut += sum(unquoted)
        for counting, rival in list(self._rivals.items()):
            before = rival.num_moved
            for mark, ruler, edges in tags:
                other = ruler.fit(mark, counting)
                # With no quote it may only seem not to fit, as when two things differ at once.
                if other is None and (mark.quote is not None or rival.is_rare):
                    del self._rivals[counting]
                    break
                rival.num_moved += other != edges
                if other and other != edges:
                    rival.num_mended += ruler.cuts_a_word(edges) and not ruler.cuts_a_word(other)
            if rival.num_moved > before:
                rival.rows.add(place)

    def notices(self) -> Iterator[Notice]:
        likely = {one: rival for one, rival in self._rivals.items() if rival.is_likely}
        if likely:
            fact = "no quoted text settles how the offsets count, so they may be wrong"
            message = ". ".join([fact, *(self._described(*pair) for pair in likely.items())])
            yield notice("offsets_uncertain", message, *(one.change for one in likely.values()))
        elif self._num_cut >= max(_MIN_CUT, self._num_unquoted / 2):
            fact = f"{self._num_cut} of {self._num_unquoted} tags start or end inside a word"
            cause = "check that the offsets count characters of these very texts"
            yield notice("offsets_uncertain", f"{fact}; {cause}")

    def _described(self, counting: Counting, rival: _Rival) -> str:
        ours, theirs = self._chosen.described(counting), counting.described(self._chosen)
        return (
            f"They were read with {ours}; with {theirs}, {rival.num_moved} tags would move, and "
            f"{rival.num_mended} would no longer cut a word ({', '.join(rival.rows.examples[:5])})"
        )


class LostReturns:
    """A workbook's XML turns a bare CRLF into LF, and leaves no sign that it did."""

    def __init__(self) -> None:
        self._rows = RowCounts()

    def add(self, place: str, tags: Sequence[Placed]) -> None:
        unquoted = ((ruler, end) for mark, ruler, (_, end) in tags if mark.quote is None)
        if any(ruler.text.find("\n", 0, end) >= 0 for ruler, end in unquoted):
            self._rows.add(place)

    def notices(self) -> Iterator[Notice]:
        if self._rows.count:
            message = (
                f"{self._rows.count} rows have tags after a line break, and a workbook may have "
                "lost a carriage return that their offsets count; check them, or upload JSON: "
                f"{', '.join(self._rows.examples[:5])}"
            )
            yield notice("offsets_uncertain", message)
