"""One cell, as people type it and as programs print it."""

import ast
import json
import math
import re
import warnings
from decimal import Decimal

from probeserve.errors import InvalidInput
from probeserve.labels import as_number
from probeserve.shapes.omissions import REPLACEMENT, UNSTORABLE
from probeserve.types import Advice
from service.uploads.table import NO_LABEL, is_blank

_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "val", "valid", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_ANSWERS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_WHOLE_NUMBER = re.compile(r"[+]?(-?\d+)(?:[.,]0{1,2}|\.0*)?")
# The end of a value, and the gap after it where NumPy prints no comma.
_VALUE = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[\d}\]])(\s++(?=['"{\[\d]))?""")
_MAX_PRINTED_BRACKETS = 100_000  # a syntax tree takes far more memory than its source


def as_text(cell: object) -> object:
    """What is no scalar stays as it is, to be refused."""
    if isinstance(cell, list | dict | bytes):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def as_name(cell: object) -> object:
    text = as_text(cell)
    return " ".join(text.split()) if isinstance(text, str) else text


def as_label(cell: object) -> object:
    cell = float(cell) if isinstance(cell, Decimal) else cell
    if cell is None or cell in (math.inf, -math.inf):
        return cell  # to be refused, and not become the class "inf"
    name = as_name(cell)
    whole = _WHOLE_NUMBER.fullmatch(name) if isinstance(name, str) else None
    return whole[1] if whole else name


def as_split(cell: object) -> str | None:
    return _SPLITS.get(str(cell).strip().lower())


def as_offset(cell: object) -> object:
    whole = _WHOLE_NUMBER.fullmatch(str(cell).strip()[:20])
    return int(whole[1]) if whole else cell


def is_answer(cell: object) -> bool:
    return _spelled(cell) in _ANSWERS


def _spelled(cell: object) -> str:
    word = str(as_label(cell)).lower()
    return {0.0: "0", 1.0: "1", None: word}.get(as_number(word), word)  # NumPy writes 1.0e+00


def as_answer(cell: object) -> bool | None:
    return _ANSWERS.get(_spelled(cell))


def as_written(cell: object) -> str:
    """For a person to read, whatever it holds."""
    if is_blank(cell) or cell is NO_LABEL:
        return ""
    if isinstance(cell, list | dict):
        return storable(json.dumps(cell, ensure_ascii=False, default=str, skipkeys=True))
    return storable(str(as_text(cell)))


def storable(text: str) -> str:
    return UNSTORABLE.sub(REPLACEMENT, text)


def parse_printed(cell: object) -> object:
    """A list or an object that JSON, Python or NumPy printed. Any other cell stays as it is."""
    if not isinstance(cell, str):
        return cell
    source = cell.strip()
    if source[:1] + source[-1:] not in ("[]", "{}"):
        return cell
    try:
        return json.loads(source)
    except (ValueError, RecursionError):
        if len(re.findall(r"[\[{,]", source)) > _MAX_PRINTED_BRACKETS:
            return cell
    with_commas = _VALUE.sub(lambda found: found[1] + ("," if found[2] else ""), source)
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes, and they quote the cell
            found = ast.literal_eval(with_commas)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return cell
    return found if isinstance(found, list | dict) else cell


def invalid(reason: str, *advice: Advice) -> InvalidInput:
    return InvalidInput("row_invalid", reason, advice=advice)
