"""A record's label or labels, and what the file's labels show when taken together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from probeserve.errors import quote
from probeserve.labels import Truth, applying, as_number, named
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.datasets import LabelSummary
from schemas.texts import squeeze
from schemas.uploads import UploadOptions
from service.uploads.cells import as_answer, as_label, invalid, parse_printed
from service.uploads.columns import ColumnRoles, name_of, simplify
from service.uploads.protocol import Respelling
from service.uploads.table import NO_LABEL, READ_NO_LABELS, Record, is_blank
from store.rows import summarise_labels

_MAX_SPELLINGS = 10_000
_MAX_NAMED = 20
_SEPARATORS = "#|,;+/&"


class LabelReader:
    def __init__(self, header: Sequence[str], roles: ColumnRoles, options: UploadOptions) -> None:
        self._categories = {name_of(header, at): at for at in roles.categories}
        self._at = roles.single.get("label")
        self._is_optional = "tags" in roles.single
        self._separator = options.label_separator
        is_plural = self._at is not None and simplify(header[self._at]) == "labels"
        self._may_be_classes = not (is_plural or self._separator)
        self._counts: Counter[str] = Counter()
        self._has_lists = self._has_objects = False
        self._num_unlabelled = self._num_unknown = 0

    def read(self, record: Record) -> dict[str, object]:
        """The row's `label` or `labels`, if it has either."""
        if self._categories:
            if len(record.cells) <= min(self._categories.values()):
                raise invalid("it ends before its labels")
            cells = {name: record.cell(at) for name, at in self._categories.items()}
            return {"labels": {name: as_answer(name, cell) for name, cell in cells.items()}}
        if self._at is None or (cell := record.cell(self._at)) is NO_LABEL:
            return {}
        if self._is_optional and is_blank(cell) and not self._separator:
            return {}
        cell = parse_printed(cell) if isinstance(cell, str) else cell
        if isinstance(cell, dict):
            return {"labels": {name: as_answer(name, one) for name, one in cell.items()}}
        if self._separator and not isinstance(cell, list):
            parts = cell.split(self._separator) if isinstance(cell, str) else [cell]
            cell = [part for part in parts if not is_blank(part)]
        if isinstance(cell, list):
            return {"labels": list(map(as_label, cell))}
        if is_blank(cell):
            raise invalid("the label is empty", READ_NO_LABELS)
        return {"label": as_label(cell)}

    def count(self, truth: Truth | None) -> None:
        """Of a row that is kept."""
        if truth is None:
            self._num_unlabelled += not self._is_optional
            return
        if isinstance(truth, dict):
            self._has_objects = True
            if None in truth.values():
                self._num_unknown += 1
        elif isinstance(truth, list):
            self._has_lists = True
            self._may_be_classes &= len(truth) == 1
        if len(self._counts) < _MAX_SPELLINGS:
            self._counts.update(dict.fromkeys(named(truth), 0))
        self._counts.update(label for label in applying(truth) if label in self._counts)

    def respelling(self) -> Respelling:
        groups = defaultdict(list)
        for label, _ in self._counts.most_common():
            if not self._has_objects and as_number(label) is None:
                groups[squeeze(label)].append(label)
        return Respelling(
            merged={label: group[0] for group in groups.values() for label in group[1:]},
            unwraps=self._has_lists and self._may_be_classes and not self._has_objects,
        )

    def summary(self) -> LabelSummary:
        respelling = self.respelling()
        counts = Counter[str]()
        for label, count in self._counts.items():
            counts[respelling.merged.get(label, label)] += count
        has_several = self._has_objects or (self._has_lists and not respelling.unwraps)
        return summarise_labels(counts, multi_label=has_several)

    def notices(self) -> Iterator[Notice]:
        if merged := self.respelling().merged:
            pairs = [f"{quote(old)} as {quote(new)}" for old, new in merged.items()][:_MAX_NAMED]
            message = "labels that differ only in case or spacing were read as one: "
            yield notice("labels_merged", message + ", ".join(pairs))
        if not (self._separator or self._has_objects):
            yield from islice(self._joined_labels(), 1)
        if self._num_unlabelled and self._at is not None:
            message = f"{self._num_unlabelled} rows have the class -1, and were read as unlabelled"
            yield notice("rows_unlabelled", message)
        if self._num_unknown and self._categories:
            message = f"{self._num_unknown} rows have a blank label cell, which means unknown"
            yield notice("labels_unknown", f"{message}; write 0 where a category does not apply")

    def _joined_labels(self) -> Iterator[Notice]:
        """A label may be several if each of its parts also occurs in another label."""
        words = [label for label in self._counts if as_number(label.replace(",", ".")) is None]
        for separator in _SEPARATORS:
            parts = {label: set(map(squeeze, label.split(separator))) for label in self._counts}
            seen = Counter(part for own in parts.values() for part in own)
            for label in words:
                if len(parts[label]) > 1 and all(seen[part] > 1 for part in parts[label]):
                    message = f"{quote(label)} was read as one label, but it may be several"
                    advice = Advice(option="label_separator", value=separator)
                    yield notice("labels_joined", message, advice)
