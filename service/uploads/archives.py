"""One file, compressed."""

import gzip
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from probeserve.errors import listed
from service.uploads.table import check_unpacked, refusing, unreadable

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
_PIECE_BYTES = 1 << 20
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError)


class Unpacked(NamedTuple):
    file: IO[bytes]
    filename: str
    compression: str | None = None


@contextmanager
def unpack(file: IO[bytes], filename: str, limit_mb: int) -> Iterator[Unpacked]:
    """The file within, or the file itself if it is no archive."""
    with tempfile.TemporaryFile() as copy:
        with (
            refusing(ARCHIVE_ERRORS, "this archive or XLSX workbook is damaged or incomplete"),
            refusing((RuntimeError,), "this archive has a password, or an unusual compression"),
        ):
            if inner := _open(file, filename):
                while piece := inner.file.read(_PIECE_BYTES):  # the stated size may be false
                    check_unpacked(copy.tell() + len(piece), limit_mb)
                    copy.write(piece)
        found = inner._replace(file=copy) if inner else Unpacked(file, filename)
        found.file.seek(0)
        yield found


def _open(file: IO[bytes], filename: str) -> Unpacked | None:
    magic = file.read(len(ZIP))
    file.seek(0)
    if magic.startswith(GZIP):
        inner: IO[bytes] = gzip.GzipFile(fileobj=file)  # type: ignore[assignment]
        return Unpacked(inner, filename.lower().removesuffix(".gz"), "gzip")
    if magic != ZIP:
        return None
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not _is_clutter(name)]
    names = names or archive.namelist()[:1]  # a lone file is meant, whatever its name
    if any(name.startswith("xl/") for name in names):  # a workbook
        return None
    if len(names) != 1:
        raise unreadable(f"this zip archive holds {len(names)} files, {listed(names)}; send one")
    return Unpacked(archive.open(names[0]), names[0], "zip")


def _is_clutter(name: str) -> bool:
    """Folders, what macOS adds, and what Hugging Face's `save_to_disk` does."""
    openings = ("._", ".DS_Store", "dataset_info.json", "dataset_dict.json", "state.json")
    return name.endswith("/") or PurePosixPath(name).name.startswith(openings)
