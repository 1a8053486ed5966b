"""What the options make of one label: another label, or none."""

from collections import Counter
from collections.abc import Iterator

from probeserve.errors import listed
from probeserve.option_lists import read_list, read_merges, write_list, write_merges
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.texts import squeeze
from schemas.uploads import UploadOptions
from service.uploads.cells import as_label

DROPPED = object()


class LabelChanges:
    def __init__(self, options: UploadOptions) -> None:
        self._spelling = squeeze if options.merge_spellings else str
        self._drops = {self._key(old): old for old in read_list(options.drop_labels)}
        self._merges = read_merges(options.merge_labels)
        self._merged = {self._key(old): old for old in self._merges}
        self.fills_blanks = "" in self._merges
        self._used = Counter[str]()

    def renamed(self, label: object) -> object:
        """A label, or `DROPPED`. One is dropped by its old name, or by its new one."""
        if not (isinstance(label, str) and (self._drops or self._merged)):
            return label
        key = self._spelling(label)
        if key not in self._drops and (old := self._merged.get(key)) is not None:
            self._used[old] += 1
            label, key = as_label(self._merges[old]), self._key(self._merges[old])
        if old := self._drops.get(key):
            self._used[old] += 1
            return DROPPED
        return label

    def dropping(self, *labels: str) -> Advice:
        """Each piece of advice holds the option's whole value, with what it has already."""
        return Advice(option="drop_labels", value=write_list([*self._drops.values(), *labels]))

    def merging(self, merges: dict[str, str]) -> Advice:
        earlier = {old: merges.get(new, new) for old, new in self._merges.items()}
        return Advice(option="merge_labels", value=write_merges(earlier | merges))

    def notices(self) -> Iterator[Notice]:
        drops, used = self._drops.values(), self._used
        if dropped := [f"{old!r} ({used[old]})" for old in drops if used[old]]:
            yield notice("labels_dropped", f"these labels were left out: {', '.join(dropped[:20])}")
        if unused := [old for old in (*self._merged.values(), *drops) if not used[old]]:
            message = f"no row has {listed(unused)}, so nothing was dropped or merged for that"
            yield notice("labels_unmatched", message)

    def _key(self, typed: str) -> str:
        return self._spelling(str(as_label(typed)))
