"""The upload readers, called in this process."""

import io
import json
import tempfile
import zipfile
from contextlib import suppress

from pydantic_core import from_json, to_json

from probeserve.errors import InvalidInput, TooLarge
from schemas.settings import Settings
from schemas.uploads import UploadOptions
from service.uploads.cells import as_written
from service.uploads.formats import open_table
from service.uploads.headers import find_header
from service.uploads.ingest import ingest
from tests.support.files import FILES, OBJECTS, SHAPES, parquet

_SETTINGS = Settings(max_unpacked_mb=32)
_OPTIONS = [
    {"encoding": "utf-8"},
    {},
    {"encoding": "utf-8", "on_invalid": "skip", "labelled": False},
    {"encoding": "utf-8", "on_invalid": "skip", "text_column": "0", "label_column": "1"},
    {"encoding": "latin-1", "text_column": "1", "header": False, "labelled": False},
    {"encoding": "utf-8", "on_invalid": "skip", "pair_columns": "0,1", "keep_columns": "*"},
]
_SHEET = "xl/worksheets/sheet2.xml"
_BYTES = {n: file.encode() if isinstance(file, str) else file for n, file in FILES.items()}
_CHATS = [{"messages": [{"role": "user", "content": "hi"}], "label": 1.5, "id": 7, "split": "dev"}]
_QUOTED = {"start": 3, "end": 6, "text": "Ada", "labels": ["PER"]}
_TAGGED = [
    {"text": "😀 Ada\r\nleft", "spans": [_QUOTED]},
    {"messages": [{"from": "human", "value": "😀 Ada"}], "tags": [_QUOTED | {"message": 0}]},
    {"data": {"text": "😀 Ada"}, "annotations": [{"result": [{"value": _QUOTED}]}]},
    {"text": "Ada left", "label": [[0, 3, "PER"]]},
    {"tokens": ["Ada", "left"], "ner_tags": ["B-PER", "O"]},
]

SEEDS = {
    "delimited": [f for n, f in _BYTES.items() if not n.startswith(("json", "xlsx", "parquet"))],
    "json": [
        *(file for name, file in _BYTES.items() if name.startswith("json")),
        json.dumps(_CHATS).encode(),
        json.dumps(
            {"columns": ["text", "label"], "data": [[*row.values()] for row in OBJECTS]}
        ).encode(),
    ],
    "tags": [*(json.dumps([row] * 2).encode() for row in _TAGGED), b"Ada B-PER\nleft O\n\nso O\n"],
    "xlsx": [zipfile.ZipFile(io.BytesIO(FILES["xlsx"])).read(_SHEET), FILES["xlsx"]],
    "arrow": [(SHAPES.parent / "tools/06_save_to_disk.arrow").read_bytes()],
    "parquet": [FILES["parquet"], parquet(_CHATS)],
}


def read(content, filename="", **options):
    """The rows, and the findings."""
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        rows = []
        return rows, ingest(file, filename, UploadOptions(**options), _SETTINGS, rows.extend)


def read_or_refuse(data):
    """The first byte chooses the options. A bare sheet goes into a workbook, past its checksums."""
    options, content = _OPTIONS[sum(data[:1]) % len(_OPTIONS)], bytes(data[1:])
    with suppress(InvalidInput, TooLarge):
        rows, findings = read(_zipped(content) if content.startswith(b"<w") else content, **options)
        assert rows
        assert from_json(to_json(rows)) == rows  # as they go to the API
        assert "\0" not in "".join(notice.message for notice in findings.warnings)
        findings.model_dump_json()


def _zipped(sheet):
    written = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(FILES["xlsx"])) as old, zipfile.ZipFile(written, "w") as new:
        for name in old.namelist():
            new.writestr(name, sheet if name == _SHEET else old.read(name))
    return written.getvalue()


def cells_in(path):
    """A file's header and cells, as a spreadsheet would show them."""
    with path.open("rb") as file, open_table(file, path.name, UploadOptions(), _SETTINGS) as opened:
        table = find_header(opened, UploadOptions())
        width = range(len(table.header))
        return [table.header, *([as_written(r.cell(at)) for at in width] for r in table.records)]
