"""What the options make of one label: a number, another label, or none."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from probeserve.errors import listed
from probeserve.option_lists import read_list, read_merges, write_list, write_merges
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.texts import squeeze
from schemas.uploads import DecimalMark, UploadOptions
from service.uploads.cells import as_label

DROPPED = object()

_NUMBERS = {
    ",": re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d+)(,\d+)?([eE][-+]?\d+)?"),
    ".": re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?"),
}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class LabelChanges:
    def __init__(self, options: UploadOptions, sample: Sequence[object], delimiter: str | None):
        """`sample` has the first labels, which show whether commas are decimal."""
        self._is_mark_stated = options.decimal_mark is not None
        may_be_numbers = not options.label_separator
        self._mark = options.decimal_mark or (_guess(sample, delimiter) if may_be_numbers else None)
        self._example: tuple[str, object] | None = None  # as written, and as read
        self._key = squeeze if options.merge_spellings else str
        self._drops, self._merges = (
            read_list(options.drop_labels),
            read_merges(options.merge_labels),
        )
        changes = self._merges | dict.fromkeys(self._drops, DROPPED)
        self._changes = {self._key_of(old): (old, new) for old, new in changes.items()}
        self._used = Counter[str]()

    @property
    def decimal_mark(self) -> DecimalMark | None:
        return self._mark if self._example else None

    def read(self, cell: object) -> object:
        """A label, or `DROPPED`."""
        return self.renamed(as_label(self._with_point(cell)))

    def renamed(self, label: object) -> object:
        if not (self._changes and isinstance(label, str) and self._key(label) in self._changes):
            return label
        old, new = self._changes[self._key(label)]
        self._used[old] += 1
        return new if new is DROPPED else as_label(new)

    def dropping(self, *labels: str) -> Advice:
        """Each piece of advice holds the option's whole value, with what it has already."""
        merged_away = [old for old, new in self._merges.items() if new in labels]
        return Advice(option="drop_labels", value=write_list([*self._drops, *merged_away, *labels]))

    def merging(self, merges: dict[str, str]) -> Advice:
        earlier = {old: merges.get(new, new) for old, new in self._merges.items()}
        return Advice(option="merge_labels", value=write_merges(earlier | merges))

    def notices(self) -> Iterator[Notice]:
        if self._example and not self._is_mark_stated:
            message = "commas in the labels were read as decimal marks, so {!r} is {}"
            advice = Advice(option="decimal_mark"), Advice(option="label_separator")
            yield notice("decimal_commas", message.format(*self._example), *advice)
        if dropped := [f"{old!r} ({self._used[old]})" for old in self._drops if self._used[old]]:
            yield notice("labels_dropped", f"these labels were left out: {', '.join(dropped[:20])}")
        if unused := [old for old, _ in self._changes.values() if not self._used[old]]:
            message = f"no row has {listed(unused)}, so nothing was dropped or merged for that"
            yield notice("labels_unmatched", message)

    def _key_of(self, typed: str) -> str:
        return self._key(str(as_label(typed)))

    def _with_point(self, cell: object) -> object:
        if not (self._mark and isinstance(cell, str)):
            return cell
        written = cell.strip()
        is_affected = self._is_mark_stated or "," in written
        if not (is_affected and _NUMBERS[self._mark].fullmatch(written)):
            return cell
        grouping = "." if self._mark == "," else ","
        number = written.replace(grouping, "").replace(",", ".")
        if number != written:
            self._example = written, as_label(number)
        return number


def _guess(sample: Sequence[object], delimiter: str | None) -> DecimalMark | None:
    """Where most labels are numbers. `1,234` could be either, unless semicolons part the cells."""
    cells = [str(cell).strip() for cell in sample]
    numbers = [cell for cell in cells if _NUMBERS[","].fullmatch(cell)]
    with_commas = [cell for cell in numbers if "," in cell]
    may_be_thousands = with_commas and all(map(_THOUSANDS.fullmatch, with_commas))
    if 2 * len(numbers) <= len(cells) or (may_be_thousands and delimiter != ";"):
        return None
    return ","
