"""The records that could not be read, and the best way on from there."""

from collections.abc import Iterator

from probeserve.errors import InvalidInput
from probeserve.types import Advice
from schemas.base import Notice, notice
from service.uploads.table import Record, RowCounts

_SKIP = Advice(option="on_invalid", value="skip")
# Where one of these is advised, the row is a good one, and must not be skipped.
_KEEP_THE_ROW = {
    *("response_optional", "label_threshold", "label_separator", "merge_labels", "drop_labels"),
    *("split_column", "keep_columns", "quotes", "decimal_mark"),
}
_MAX_COUNTED = 1000


class BadRows:
    def __init__(self, skips: bool) -> None:
        self._skips = skips
        self._reasons, self._places, self._num_lines = RowCounts(), RowCounts(), 0
        self._chosen: tuple[str, list[Advice]] | None = None  # the one to report

    @property
    def spoil_the_file(self) -> bool:
        return bool(self._chosen) and not self._skips

    @property
    def are_enough_to_refuse(self) -> bool:
        return self.spoil_the_file and self._places.count >= _MAX_COUNTED

    def add(self, record: Record, error: InvalidInput) -> None:
        self._reasons.add(reason := f"{record.place}: {error.message}")
        self._places.add(record.place)
        self._num_lines += record.num_lines if record.problem else 1
        if not self._chosen or (_keeps(error.advice) and not _keeps(self._chosen[1])):
            self._chosen = reason, error.advice

    def check(self, num_good: int, other_causes: list[str]) -> None:
        reason, advice = self._chosen or ("", [])
        if self.spoil_the_file:
            if self._num_lines > 1:
                least = "at least " if self.are_enough_to_refuse else ""
                reason += f". In all, {least}{self._amount()} cannot be read: {self._places}"
            may_skip = (num_good or self.are_enough_to_refuse) and not _keeps(advice)
            raise InvalidInput(
                "row_invalid", reason, "file", [*advice, _SKIP] if may_skip else advice
            )
        if not num_good:
            causes = filter(None, ["the file has no usable rows", reason, *other_causes[:1]])
            raise InvalidInput("no_rows", "; ".join(causes), "file", advice)

    def notices(self) -> Iterator[Notice]:
        if self._chosen:
            message = f"skipped {self._amount()}: {'; '.join(self._reasons.examples)}"
            advice = self._chosen[1] if _keeps(self._chosen[1]) else []
            yield notice("rows_skipped", message, *advice)

    def _amount(self) -> str:
        """After an open quote, nobody can tell how many rows the lines held."""
        if self._num_lines > self._places.count:
            return f"{self._num_lines} lines"
        return f"{self._places.count} of the rows"


def _keeps(advice: list[Advice]) -> bool:
    return any(one["option"] in _KEEP_THE_ROW for one in advice)
