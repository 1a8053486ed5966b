"""Which format a file is in, by its contents: names are often wrong."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import IO

import chardet

from probeserve.errors import InvalidInput, quote
from schemas.settings import Settings
from schemas.uploads import UploadOptions
from service.uploads.delimited import read_delimited
from service.uploads.json_files import read_json
from service.uploads.parquet import read_parquet
from service.uploads.table import Table, unreadable
from service.uploads.workbooks import read_workbook

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_JSON = re.compile(r'\s*(\[\s*[\[{"\]]|\{\s*["}])')
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF": "a PDF",
}


@contextmanager
def open_table(
    file: IO[bytes], filename: str, options: UploadOptions, settings: Settings
) -> Iterator[Table]:
    magic = file.read(4)
    file.seek(0)
    for start, kind in _OTHER_FORMATS.items():
        if magic.startswith(start):
            raise unreadable(f"this is {kind}; send CSV, TSV, JSON, JSONL, XLSX or Parquet")
    if magic == b"PK\x03\x04":
        yield read_workbook(file, options, settings.max_unpacked_mb)
    elif magic == b"PAR1":
        yield read_parquet(file, options, settings)
    else:
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as text:
            _decode(file, options.encoding, text)
            is_json = _JSON.match(text.read(4096)) or filename.lower().endswith((".json", ".jsonl"))
            text.seek(0)
            yield read_json(text, options, settings) if is_json else read_delimited(text, options)


def _decode(file: IO[bytes], encoding: str | None, into: IO[str]) -> None:
    if encoding is None:
        raw = file.read()  # all of it: the one accent in a file may be on its last line
        guess = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)
        encoding = guess["encoding"]
        del raw
        file.seek(0)
    try:
        text = TextIOWrapper(file, encoding or "utf-8", newline="")
        into.write(text.read(1).removeprefix("\ufeff"))
        shutil.copyfileobj(text, into)
    except LookupError:
        reason = f"there is no encoding {quote(encoding)}"
        raise InvalidInput("encoding_unknown", reason).at("encoding") from None
    except UnicodeError:
        tried = encoding or "any usual encoding"
        raise unreadable(f"the file is not text in {tried}; set encoding") from None
    into.seek(0)
