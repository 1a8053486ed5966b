"""Which format a file is in. Its contents count for more than its name, which is often wrong."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from probeserve.errors import InvalidInput
from probeserve.types import FileFormat
from schemas.settings import Settings
from schemas.uploads import UploadOptions
from service.uploads.archives import GZIP, ZIP, unpack
from service.uploads.arrow import FILE, STREAM, read_arrow
from service.uploads.conll import is_conll, read_conll
from service.uploads.decoding import decode
from service.uploads.delimited import find_delimiter, is_table, read_delimited
from service.uploads.json_files import read_json
from service.uploads.lines import FASTA, FASTTEXT, read_fasta, read_fasttext, read_lines
from service.uploads.parquet import read_parquet
from service.uploads.table import Table, unreadable
from service.uploads.workbooks import read_workbook

_JSON = re.compile(r'\s*(\[\s*[\[{"\]]|\{\s*["}])')
_OF_JSON = (".json", ".jsonl")
_BINARY: dict[bytes, FileFormat] = {ZIP: "xlsx", b"PAR1": "parquet", STREAM: "arrow", FILE: "arrow"}
_LINE_READERS = {
    "conll": read_conll,
    "fasta": read_fasta,
    "fasttext": read_fasttext,
    "text": read_lines,
}
_UNSUPPORTED = {
    re.compile(b"\xd0\xcf\x11\xe0"): "an old or encrypted Excel file",
    re.compile(GZIP): "an archive within an archive",
    re.compile(b".{257}ustar[ \0]", re.DOTALL): "a tar archive",
    re.compile(b"%PDF"): "a PDF",
}


@contextmanager
def open_table(
    file: IO[bytes], filename: str, options: UploadOptions, settings: Settings
) -> Iterator[Table]:
    with (
        unpack(file, filename, settings.max_unpacked_mb) as inner,
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as text,
    ):
        match options.format or _binary_format(inner.file):
            case "xlsx":
                table = read_workbook(inner.file, options, settings.max_unpacked_mb)
            case "parquet":
                table = read_parquet(inner.file, options, settings)
            case "arrow":
                table = read_arrow(inner.file, options, settings)
            case _:
                encoding, doubts = decode(inner.file, options.encoding, text)
                table = _read_text(text, inner.filename.lower(), options, settings)
                table.encoding = encoding
                table.notices += doubts
        table.compression = inner.compression
        if options.header_line and table.header is not None:
            reason = f"{table.format} has no header to find"
            raise InvalidInput("options_conflict", reason).at("header_line")
        yield table


def _binary_format(file: IO[bytes]) -> FileFormat | None:
    opening = file.read(512)
    file.seek(0)
    for pattern, kind in _UNSUPPORTED.items():
        if pattern.match(opening):
            raise unreadable(f"this is {kind}; send CSV, TSV, JSON, JSONL, XLSX, Parquet or Arrow")
    return next((kind for magic, kind in _BINARY.items() if opening.startswith(magic)), None)


def _read_text(text: IO[str], filename: str, options: UploadOptions, settings: Settings) -> Table:
    states_a_table = (options.delimiter or options.header_line) and not filename.endswith(_OF_JSON)
    format = options.format or (None if states_a_table else _marked_format(text, filename, options))
    if format in ("json", "jsonl"):
        return read_json(text, options, settings)
    if format in _LINE_READERS:
        return _LINE_READERS[format](text)
    delimiter = find_delimiter(text, options)
    if options.format or states_a_table or is_table(text, delimiter, filename, options):
        return read_delimited(text, delimiter, options)
    return read_lines(text)


def _marked_format(text: IO[str], filename: str, options: UploadOptions) -> FileFormat | None:
    """Those that a file's opening gives away."""
    opening = text.read(4096)
    text.seek(0)
    if _JSON.match(opening) or filename.endswith(_OF_JSON):
        return "json"
    if FASTA.fullmatch(opening) or filename.endswith((".fasta", ".fa", ".fna", ".faa")):
        return "fasta"
    if FASTTEXT.match(opening):
        return "fasttext"
    return "conll" if is_conll(opening, filename, options) else None
