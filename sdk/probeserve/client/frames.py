"""Replies as NumPy arrays and pandas DataFrames. Neither is imported until it is asked for."""

import base64
import io
from collections.abc import Callable
from importlib import import_module
from typing import Any


def as_array() -> Callable[[list[str]], Any]:
    """Gives the function, so that a missing library is found before any work is done."""
    numpy = import_module("numpy")

    def make(vectors: list[str]) -> Any:
        rows = [numpy.frombuffer(base64.b64decode(vector), "<f4") for vector in vectors]
        return numpy.stack(rows) if rows else numpy.empty((0, 0), "<f4")

    return make


def read_table(written: str) -> Any:
    """A name such as "NA" or "15" stays text."""
    texts = dict.fromkeys(("probe", "method", "layers", "dataset", "name", "control", "label"), str)
    read = import_module("pandas").read_csv
    return read(io.StringIO(written), dtype=texts, keep_default_na=False, na_values=[""])
