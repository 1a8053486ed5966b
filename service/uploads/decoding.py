"""Bytes to text."""

import codecs
import shutil
from io import TextIOWrapper
from typing import IO

import chardet

from probeserve.errors import InvalidInput, quote
from probeserve.types import Advice
from schemas.base import Notice, notice
from service.uploads.table import unreadable

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# One for each script. With more Latin ones, a file with few accents is often given the wrong one.
_LEGACY = ["cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_SET_ENCODING = Advice(option="encoding")


def decode(file: IO[bytes], stated: str | None, into: IO[str]) -> tuple[str, list[Notice]]:
    """Gives the encoding that was used."""
    encoding, notices = (stated, []) if stated else _detect(file.read())
    file.seek(0)
    try:
        text = TextIOWrapper(file, encoding, newline="")
        into.write(text.read(1).removeprefix("\ufeff"))
        shutil.copyfileobj(text, into)
        text.detach()  # or it would close the file, which may be read again
    except LookupError:
        reason = f"there is no encoding {quote(encoding)}"
        raise InvalidInput("encoding_unknown", reason).at("encoding") from None
    except UnicodeError:
        reason = f"the file is not text in the encoding {encoding}"
        raise unreadable(reason, _SET_ENCODING) from None
    into.seek(0)
    return encoding.lower(), notices


def _detect(raw: bytes) -> tuple[str, list[Notice]]:
    # All of it: the one accent in a file may be on its last line.
    guess = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_UNICODE + _LEGACY)
    encoding = (guess["encoding"] or "utf-8").replace("ascii", "utf-8")
    if codecs.lookup(encoding).name in _UNICODE:
        return encoding, []
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        line = max(raw.count(b"\n", 0, error.start), raw.count(b"\r", 0, error.start)) + 1
        fact = f"line {line} is not UTF-8, so the whole file was read as {encoding}"
        message = f"{fact}, which is a guess; check that the texts are not garbled"
        return encoding, [notice("encoding_guessed", message, _SET_ENCODING)]
    return "utf-8", []  # a control character misled the library
