"""What the first cells say of the columns, where their names are not enough."""

import re
from collections.abc import Sequence
from itertools import permutations

from probeserve.errors import InvalidInput, quote
from probeserve.labels import as_number
from probeserve.option_lists import read_list, write_list
from probeserve.types import Advice
from schemas.base import advice_of
from schemas.texts import squeeze
from schemas.uploads import NONE, UploadOptions
from service.uploads.cells import as_label, as_split, is_answer, parse_printed
from service.uploads.columns import (
    ColumnRoles,
    by_name,
    is_index,
    refusal,
    simplify,
    words_of,
)
from service.uploads.conversations import is_conversation, is_mostly_text
from service.uploads.paths import values_inside
from service.uploads.table import READ_NO_LABELS, Record, Table, filled, is_prose

_OPPOSITES = [
    *(("chosen", "rejected"), ("accepted", "rejected"), ("preferred", "dispreferred")),
    ("better", "worse"),
    *(("winner", "loser"), ("positive", "negative"), ("good", "bad"), ("correct", "incorrect")),
]
_AS_LINES = Advice(option="format", value="text")
_MAX_ADVISED, _MAX_SEARCHED = 3, 100


class Guesses:
    def __init__(self, table: Table, top: Sequence[Record], options: UploadOptions) -> None:
        self._table, self._header, self._top = table, table.header or [], top
        self._options, self._by_cells = options, dict[str, int]()
        self._searched = range(min(len(self._header), _MAX_SEARCHED))

    def options(self) -> UploadOptions:
        """With the columns that the cells choose, or rule out."""
        options, changes = self._options, dict[str, object]()
        splits = by_name(self._header, list(range(len(self._header))), "split")
        cells = [cell for at in splits for cell in filled(self._top, at)]
        if not options.split_column and cells and not any(map(as_split, cells)):
            changes["split_column"] = NONE
        is_label_given = options.label_column or options.label_columns or options.pair_columns
        if options.labels_optional and not is_label_given and (at := self._labels()) is not None:
            changes["label_column"] = str(at)
        if not (any(self._header) or options.text_column or options.pair_columns):
            self._by_cells = self._without_names(
                seeks_label=not is_label_given and options.labelled
            )
        changes |= {f"{role}_column": str(at) for role, at in self._by_cells.items()}
        return options.model_copy(update=changes)

    def checked(self, roles: ColumnRoles) -> ColumnRoles:
        if "label" in roles.guessed:
            self._check_label(roles.single["label"])
        return roles._replace(guessed=[*roles.guessed, *self._by_cells])

    def _check_label(self, at: int) -> None:
        cells = filled(self._top, at)
        are_distinct = len(set(map(str, cells))) == len(cells) > 1
        if are_distinct and all(is_prose(cell) or is_conversation(cell) for cell in cells):
            reason = f"no column has a usual name for the label, and {quote(self._header[at])}"
            raise refusal(self._header, "label_column", f"{reason} holds texts")

    def with_advice(self, error: InvalidInput) -> InvalidInput:
        """A refusal for want of a column, with those that the cells speak for."""
        if error.code != "column_required" or error.field not in ("text_column", "label_column"):
            return error
        advice = [*self.pair(), *error.advice]
        if _AS_LINES not in advice or any(map(self._repeats, self._searched)):  # it has columns
            advice = [*self.of_header(), *(one for one in advice if one != _AS_LINES)]
        if error.field == "text_column":
            inner = [one for at in self._searched for one in self.paths_for("text", at)]
            advice = [*inner[:_MAX_ADVISED], *advice]
        elif self.pair() and not any(map(self._repeats, self._searched)):
            advice = [*self.pair(), READ_NO_LABELS]  # either side would be taken for a label
        else:
            advice = [*self._objects_of_answers(), *advice]
        return InvalidInput(error.code, error.message, error.field, advice)

    def pair(self) -> list[Advice]:
        """Two columns whose names are opposites. Of several, those that hold the most."""
        names = [*self._table.objects, *self._header][:_MAX_SEARCHED]
        words = {name: words_of(name) for name in names if not self._options.pair_columns}
        pairs = [(a, b) for a, b in permutations(words, 2) if _are_opposites(words[a], words[b])]
        pairs = [pair for pair in pairs if all(map(self._may_be_a_side, pair))]
        pairs.sort(key=lambda pair: self._size_of(pair[0]), reverse=True)
        return [Advice(option="pair_columns", value=write_list(pair)) for pair in pairs[:1]]

    def paths_for(self, role: str, at: int) -> list[Advice]:
        """The values inside a column's cells that could have that role."""

        def fits(path: str, value: object) -> bool:
            if role != "label":
                return is_prose(value)
            return not {"value", "label", "labels", "choices"}.isdisjoint(words_of(path)[-1:])

        inside = values_inside(self._header, self._top, at).items()
        found = [path for path, value in inside if fits(path, value)][:_MAX_ADVISED]
        return [Advice(option=f"{role}_column", value=path) for path in found]

    def of_header(self) -> list[Advice]:
        return advice_of(one for one in self._table.notices if one.code == "header_guessed")

    def _objects_of_answers(self) -> list[Advice]:
        def are_answers(parent: str) -> bool:
            own = [at for at in self._searched if self._header[at].startswith(f"{parent}.")]
            cells = [cell for at in own for cell in filled(self._top, at)]
            return bool(cells) and all(map(is_answer, cells))

        found = list(filter(are_answers, self._table.objects[:_MAX_SEARCHED]))[:_MAX_ADVISED]
        return [Advice(option="label_column", value=name) for name in found]

    def _without_names(self, seeks_label: bool) -> dict[str, int]:
        """The one column of sentences is the text, and the one whose values repeat is the label."""
        texts = [at for at in self._searched if is_mostly_text(filled(self._top, at))]
        if len(texts) != 1 or len(self._header) == 1:
            return {}
        labels = [at for at in self._searched if at != texts[0] and self._repeats(at)]
        is_label_sure = seeks_label and not self._options.labels_optional and len(labels) == 1
        return {"text": texts[0], "label": labels[0]} if is_label_sure else {"text": texts[0]}

    def _repeats(self, at: int) -> bool:
        cells = list(map(str, filled(self._top, at)))
        return len(cells) == len(self._top) and len(set(cells)) <= 2 * len(cells) / 3

    def _may_be_a_side(self, name: str) -> bool:
        cells = filled(self._top, self._header.index(name)) if name in self._header else []
        has_numbers = any(is_answer(cell) or as_number(str(cell)) is not None for cell in cells)
        are_ticks = len(set(map(str, cells))) == 1 and len(cells) < len(self._top)
        return not (has_numbers or are_ticks)

    def _size_of(self, name: str) -> int:
        """Of a column's cells, or of an object's."""
        own = (at for at in self._searched if f"{self._header[at]}.".startswith(f"{name}."))
        return sum(len(str(cell)) for at in own for cell in filled(self._top, at))

    def _labels(self) -> int | None:
        """Of rows that need none. Any column may hold 0 and 1, so those prove little."""
        header, expected = self._header, set(map(squeeze, read_list(self._options.expected_labels)))
        columns = [at for at, name in enumerate(header) if not is_index(name) or not any(header)]
        if named := [at for at in columns if simplify(header[at]) in ("label", "labels")]:
            return named[0]
        found = [at for at in columns if expected and self._mostly_holds(at, expected)]
        are_telling = not any(is_answer(one) or as_number(one) is not None for one in expected)
        usual = by_name(header, found, "label")
        is_all_there_is = len([at for at in columns if "id" not in words_of(header[at])]) == 2
        candidates = usual or (found if are_telling or is_all_there_is else [])
        return candidates[0] if len(candidates) == 1 else None

    def _mostly_holds(self, at: int, expected: set[str]) -> bool:
        def labels_in(cell: object) -> list[object]:
            parsed = parse_printed(cell)
            if isinstance(parsed, str) and squeeze(parsed) not in expected:
                return [
                    *re.split(re.escape(self._options.label_separator or "") or "[|;,]", parsed)
                ]
            return list(parsed) if isinstance(parsed, list | dict) else [parsed]

        found = [squeeze(str(as_label(one))) for c in filled(self._top, at) for one in labels_in(c)]
        return 2 * sum(label in expected for label in found) > len(found)


def _are_opposites(one: list[str], other: list[str]) -> bool:
    """Of two names, by their words."""
    if len(one) != len(other):
        return bool(one) and one == [word for word in other if word != "not"]
    differing = [(a, b) for a, b in zip(one, other, strict=True) if a != b]
    return len(differing) == 1 and differing[0] in _OPPOSITES
