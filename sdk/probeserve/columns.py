"""A job's row as named cells, for a spreadsheet or a DataFrame."""

from collections.abc import Mapping
from typing import Any

_VERDICTS = ("label", "labels", "flagged", "review", "value", "tags", "missed_tags", "false_tags")
_PLACE = ("message", "field", "start", "end")
_NESTED = ("predictions", "warnings", "metadata")


def kept_column(name: str) -> str:
    """A user's own column may have the name of one of ours."""
    return f"metadata.{name}"


def cells_of(row: Mapping[str, Any]) -> dict[str, object]:
    cells = {key: value for key, value in row.items() if key not in _NESTED}
    cells |= {kept_column(name): cell for name, cell in (row.get("metadata") or {}).items()}
    if "error" in row:
        cells["error"] = row["error"]["message"]
    return cells | score_cells(row)


def score_cells(row: Mapping[str, Any]) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, found in row.get("predictions", {}).items():
        cells |= {f"{name}:{key}": found[key] for key in _VERDICTS if key in found}
        cells |= {f"{name}:p({label})": p for label, p in found.get("probabilities", {}).items()}
        if peak := found.get("peak"):
            cells |= {f"{name}:peak_{key}": peak.get(key) for key in _PLACE}
    return cells
