"""A file's offsets as code points. Only quoted text, or the caller, can say that they differ."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from probeserve.errors import InvalidInput, quote
from probeserve.shapes.reading import read_content
from probeserve.tags.strings import Place
from probeserve.types import TextSpan
from schemas.base import Notice, notice
from schemas.uploads import TagCounting, UploadOptions
from service.uploads.cells import invalid
from service.uploads.tags.counting import COUNTINGS, STORED, Counting, Ruler, allowed_by
from service.uploads.tags.doubts import Doubts, Placed
from service.uploads.tags.marks import Mark

Measured = list[tuple[Mark, Ruler]]


def measure(content: str | list[object], marks: Sequence[Mark]) -> Measured:
    """Each mark with its string, as the file has that."""
    rulers: dict[Place, Ruler] = {}
    reading = read_content(content) if marks and isinstance(content, list) else None
    for at, mark in enumerate(marks):
        if mark.place in rulers:
            continue
        try:
            place = cast(TextSpan, mark.place.as_fields())
            rulers[mark.place] = Ruler(reading.string_as_sent(place) if reading else str(content))
        except InvalidInput as error:
            raise invalid(f"in tags[{at}], {error.message.replace('span', 'tag')}") from None
    return [(mark, rulers[mark.place]) for mark in marks]


def best_counting(rows: Iterable[Measured], options: UploadOptions) -> Counting:
    """The one that fits the most quotes, and of those the plainest."""
    allowed, fits = list(allowed_by(options)), Counter[Counting]()
    for row in rows:
        for mark, ruler in row:
            if mark.quote is not None:
                fits.update(counting for counting in allowed if ruler.fit(mark, counting))
    return max(allowed, key=lambda counting: fits[counting])


class OffsetReader:
    def __init__(self, counting: Counting, options: UploadOptions) -> None:
        self._counting = counting
        self._doubts = Doubts(counting, allowed_by(options))
        self._num_checked = self._num_converted = 0

    def place(self, measured: Measured) -> list[Placed]:
        placed = []
        for at, (mark, ruler) in enumerate(measured):
            if (edges := ruler.fit(mark, self._counting)) is None:
                raise self._misfit(at, mark, ruler)
            placed.append((mark, ruler, edges))
        return placed

    def count(self, place: str, tags: Sequence[Placed]) -> None:
        """Of a row that is kept."""
        self._num_checked += sum(mark.quote is not None for mark, _, _ in tags)
        self._num_converted += sum(edges != (mark.start, mark.end) for mark, _, edges in tags)
        self._doubts.add(place, tags)

    def summary(self) -> TagCounting:
        counts = {"num_checked": self._num_checked, "num_converted": self._num_converted}
        return TagCounting.model_validate(self._counting._asdict() | counts)

    def notices(self) -> Iterator[Notice]:
        if self._num_converted:
            message = (
                f"the offsets were read with {self._counting.described(STORED)}, so those of "
                f"{self._num_converted} tags were converted; {self._num_checked} tags matched a "
                "quoted text"
            )
            yield notice("offsets_converted", message)
        yield from self._doubts.notices()

    def _misfit(self, at: int, mark: Mark, ruler: Ruler) -> InvalidInput:
        reason = f"tags[{at}], at {quote(mark.start)} to {quote(mark.end)}, "
        if edges := ruler.edges(mark, self._counting):
            passage = ruler.text[edges[0] : edges[1]]
            reason += f"quotes {quote(mark.quote)}, but the text there is {quote(passage)}"
        else:
            reason += f"is not a passage within its text's {len(ruler.text)} characters"
        fitting = [one for one in COUNTINGS if ruler.fit(mark, one)]
        if not fitting:
            return invalid(f"{reason}; no way of counting offsets makes it fit")
        nearest = min(fitting, key=lambda one: len(one.changes_from(self._counting)))
        ours, theirs = self._counting.described(nearest), nearest.described(self._counting)
        cause = f"the file is read with {ours}, and this would fit with {theirs}"
        return invalid(f"{reason}; {cause}", *nearest.changes_from(self._counting))
