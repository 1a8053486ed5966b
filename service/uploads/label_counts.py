"""What a file's labels show when they are taken together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from probeserve.errors import quote
from probeserve.labels import Truth, applying, as_number, named
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.datasets import LabelSummary
from schemas.texts import squeeze
from schemas.uploads import UploadOptions
from service.uploads.columns import ColumnRoles, simplify
from service.uploads.label_changes import LabelChanges
from service.uploads.label_doubts import few_quantities, joined_label, stray_classes
from service.uploads.protocol import Respelling
from service.uploads.table import Record, RowCounts
from store.rows import summarise_labels

_MAX_SPELLINGS = 10_000
_MAX_NAMED = 20


class LabelCounts:
    def __init__(self, header: Sequence[str], roles: ColumnRoles, options: UploadOptions) -> None:
        self._roles, self._options = roles, options
        self._column = header[roles.single["label"]] if "label" in roles.single else ""
        is_plural = simplify(self._column) == "labels"
        self._may_be_classes = not (is_plural or options.label_separator)
        self._key = squeeze if options.merge_spellings else str
        self._counts: Counter[str] = Counter()
        self._places: dict[str, RowCounts] = defaultdict(RowCounts)
        self._has_lists = self._has_objects = False
        self._unlabelled = RowCounts()

    def add(self, record: Record, truth: Truth | None) -> None:
        """Of a row that is kept."""
        if truth is None:
            self._unlabelled.add(record.place)
            return
        if isinstance(truth, dict):
            self._has_objects = True
        elif isinstance(truth, list):
            self._has_lists = True
            self._may_be_classes &= len(truth) == 1
        if len(self._counts) < _MAX_SPELLINGS:
            for label in named(truth):
                self._counts.setdefault(label, 0)
        for label in filter(self._counts.__contains__, applying(truth)):
            self._counts[label] += 1
            self._places[self._key(label)].add(record.place)

    def respelling(self) -> Respelling:
        groups = defaultdict(list)
        for label, _ in self._counts.most_common():
            if not self._has_objects and as_number(label) is None:
                groups[self._key(label)].append(label)
        return Respelling(
            merged={label: group[0] for group in groups.values() for label in group[1:]},
            unwraps=self._has_lists and self._may_be_classes and not self._has_objects,
        )

    def summary(self) -> LabelSummary:
        return summarise_labels(self._respelled(), multi_label=self._has_several())

    def notices(self, changes: LabelChanges) -> Iterator[Notice]:
        if merged := self.respelling().merged:
            pairs = [f"{quote(old)} as {quote(new)}" for old, new in merged.items()][:_MAX_NAMED]
            message = "labels that differ only in case or spacing were read as one: "
            advice = Advice(option="merge_spellings", value=False)
            yield notice("labels_merged", message + ", ".join(pairs), advice)
        may_be_joined = not (self._options.label_separator or self._has_objects)
        if joined := may_be_joined and joined_label(self._counts):
            message = f"{quote(joined[0])} was read as one label, but it may be several"
            yield notice(
                "labels_joined", message, Advice(option="label_separator", value=joined[1])
            )
        elif not self._has_several():
            yield from stray_classes(self._respelled(), self._places_of, changes)
            if not (self._options.task or self._options.labels_optional):
                yield from few_quantities(self._counts, self._column)
        if self._unlabelled.count and "label" in self._roles.single:
            yield from self._about_unlabelled(changes)

    def _about_unlabelled(self, changes: LabelChanges) -> Iterator[Notice]:
        rows = self._unlabelled
        if self._options.labels_optional:
            yield notice("rows_unlabelled", f"{rows.count} of the rows had no label: {rows}")
        elif "tags" not in self._roles.single:
            message = f"{rows.count} rows have the class -1, and were read as unlabelled: {rows}"
            yield notice("rows_unlabelled", message, changes.dropping("-1"))

    def _places_of(self, label: str) -> RowCounts:
        return self._places[self._key(label)]

    def _has_several(self) -> bool:
        return self._has_objects or (self._has_lists and not self.respelling().unwraps)

    def _respelled(self) -> Counter[str]:
        merged, counts = self.respelling().merged, Counter[str]()
        for label, count in self._counts.items():
            counts[merged.get(label, label)] += count
        return counts
