"""One row from a record's cells, or the reason in the file's own terms."""

import re
from collections.abc import Sequence

from pydantic import ValidationError

from probeserve.errors import InvalidInput
from probeserve.types import Advice
from schemas.datasets import Row
from schemas.settings import Settings
from schemas.uploads import NONE
from service.uploads.cells import as_name, as_offset, as_split, as_written, invalid, storable
from service.uploads.columns import ColumnRoles, name_of
from service.uploads.contents import ContentReader
from service.uploads.guesses import Guesses
from service.uploads.labels import Truths
from service.uploads.table import Record, is_blank
from service.uploads.tags.reader import Content

# By the field of a row that is refused, or the code of its error: how to go on without it.
_DOING_WITHOUT = {
    "split": Advice(option="split_column", value=NONE),
    "metadata": Advice(option="keep_columns"),
    "metadata_too_long": Advice(option="keep_columns"),
}


class RowBuilder:
    def __init__(
        self,
        header: list[str],
        roles: ColumnRoles,
        contents: ContentReader,
        guesses: Guesses,
        settings: Settings,
    ) -> None:
        self._header, self._roles, self._settings = header, roles, settings
        self._contents, self._guesses = contents, guesses
        self._kept = distinct_names(header, roles.kept)

    def build(self, record: Record, reply_at: int | None, content: Content, truths: Truths) -> Row:
        field = "messages" if isinstance(content, list) else "text"
        values = truths | {field: content, "line": record.line}
        for role in self._roles.single.keys() & {"id", "group", "split"}:
            if not is_blank(cell := record.cell(self._roles.single[role])):
                values[role] = (as_split(cell) or cell) if role == "split" else as_name(cell)
        parts = {part: record.cell(at) for part, at in self._roles.span.items()}
        if span := {part: as_offset(cell) for part, cell in parts.items() if not is_blank(cell)}:
            values["span"] = span
        kept = {name: as_written(record.cell(at)) for name, at in self._kept.items()}
        if record.sheet_row:
            kept.setdefault("sheet_row", str(record.sheet_row))
        values["metadata"] = kept or None
        try:
            row = Row.model_validate(values, context=self._settings)
        except ValidationError as error:
            raise self._in_the_files_terms(record, reply_at, error) from None
        self._settings.check_length(row.content, self._contents.origin(record, reply_at))
        return row

    def _in_the_files_terms(
        self, record: Record, reply_at: int | None, error: ValidationError
    ) -> InvalidInput:
        """With the path from the file's own column, and not from the row's field."""
        first = error.errors()[0]
        path = ".".join(map(str, first["loc"]))
        field = re.split(r"[.\[]", path)[0]
        role = "label" if field == "labels" else field or first["type"]
        advice = [_DOING_WITHOUT[role]] if role in _DOING_WITHOUT else []
        if field in ("text", "messages"):
            path = self._contents.origin(record, reply_at, path.removeprefix(field))
        elif (at := self._roles.single.get(role)) is not None:
            path = name_of(self._header, at) + path.removeprefix(field)
            advice += self._guesses.paths_for(role, at) if role == "label" else []
        return invalid(": ".join(filter(None, [path, first["msg"]])), *advice)


def distinct_names(header: list[str], positions: Sequence[int]) -> dict[str, int]:
    found: dict[str, int] = {}
    for at in positions:
        name = storable(name_of(header, at))[:240]
        found[f"{name} ({at})" if name in found else name] = at
    return found
