"""Numbers that are written with commas."""

import re
from collections.abc import Iterator, Sequence

from probeserve.errors import quote
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.uploads import DecimalMark, UploadOptions

_NUMBERS: dict[DecimalMark, re.Pattern[str]] = {
    ",": re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?([eE][-+]?\d+)?"),
    ".": re.compile(r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d+)?([eE][-+]?\d+)?"),
}
_LIST = re.compile(r"\d+(,\d+){2,}")


def may_be_number(label: str) -> bool:
    """With either mark."""
    return any(pattern.fullmatch(label) for pattern in _NUMBERS.values())


def lists_numbers(label: str) -> bool:
    return bool(_LIST.fullmatch(label)) and not may_be_number(label)


class Decimals:
    def __init__(self, options: UploadOptions, sample: Sequence[object], delimiter: str | None):
        """`sample` has the first labels, which may show the mark of them all."""
        self._stated, self._delimiter = options.decimal_mark, delimiter
        cells = [str(cell).strip() for cell in sample]
        are_lists = options.label_separator or any(map(lists_numbers, cells))
        self._guesses = 2 * sum(map(may_be_number, cells)) > len(cells) and not are_lists
        shown = {mark for cell in cells if (mark := self._mark_of(cell))}
        self._of_all = self._stated or (shown.pop() if len(shown) == 1 else None)
        self.mark: DecimalMark | None = None  # once it has changed a label
        self._example = self._unclear = ""

    def with_point(self, cell: object) -> object:
        if not (isinstance(cell, str) and (self._stated or self._guesses)):
            return cell
        if "," not in (written := cell.strip()) and self._of_all != ",":
            return cell
        mark = self._stated or self._mark_of(written) or self._of_all
        if not (mark and _NUMBERS[mark].fullmatch(written)):
            self._unclear = written if "," in written and may_be_number(written) else self._unclear
            return cell
        number = written.replace("." if mark == "," else ",", "").replace(",", ".")
        if number != written and (not self.mark or "." in written):  # the most surprising
            self.mark, self._example = mark, f"{quote(written)} is {number[:80]}"
        return number

    def notices(self) -> Iterator[Notice]:
        if self._stated:
            return
        if self._unclear:
            fact = f"the comma in {quote(self._unclear)} may mark thousands or decimals"
            advice = (Advice(option="decimal_mark", value=mark) for mark in ".,")
            yield notice("numbers_unread", f"{fact}, so that label is not a number", *advice)
        if self.mark:
            role = "decimal marks" if self.mark == "," else "marks of thousands"
            message = f"commas in the labels were read as {role}, so {self._example}"
            others = Advice(option="decimal_mark"), Advice(option="label_separator")
            yield notice("decimal_commas", message, *others)

    def _mark_of(self, cell: str) -> DecimalMark | None:
        """`1,234` could have either, unless semicolons part the cells."""
        marks = [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
        return "," if marks and "," in cell and self._delimiter == ";" else None
