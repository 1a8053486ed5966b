"""A caller's values as the bodies and paths of requests."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from probeserve.errors import InvalidInput


def route(*parts: str) -> str:
    """A name stays one part of the path, whatever it holds."""
    if not all(isinstance(part, str) and part.strip(".") for part in parts):
        raise InvalidInput("invalid_request", "give an id or a name, as a string")
    return "/".join(["/v1", *(quote(part, safe="") for part in parts)])


def given(fields: Mapping[str, object]) -> dict[str, Any]:
    """None stands for the service's default."""
    return {name: value for name, value in fields.items() if value is not None}


def encode(body: object) -> bytes:
    return json.dumps(body, default=_as_plain).encode()


def as_names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def as_rows(source: Any) -> list[Any]:
    """Of a pandas DataFrame, or of any collection of rows, texts and conversations."""
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        if not source.columns.is_unique:
            raise InvalidInput("invalid_request", "two of the DataFrame's columns share a name")
        return source.astype(object).where(source.notna(), None).to_dict("records")
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InvalidInput("invalid_request", "give a file's path, a list of rows, or a DataFrame")
    return [_as_row(item) for item in source]


def _as_row(item: object) -> object:
    if isinstance(item, str):
        return {"text": item}
    return {"messages": item} if isinstance(item, list) else item


def _as_plain(value: Any) -> object:
    """NumPy's and pandas' values, dates, ranges, sets, and the openai client's messages."""
    for method in ("tolist", "isoformat", "model_dump"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, range):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")
