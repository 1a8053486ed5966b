"""A project's latest ranking, as it is stored."""

from typing import Literal

from pydantic import BaseModel

from schemas.base import Notice
from schemas.estimates import Estimate, Gain

Reason = Literal["uncertain", "likely_positive", "random"]


class Offers(BaseModel):
    """Rows to hand out, in order. A row may stand in both lists."""

    chosen: list[tuple[int, Reason]]
    drawn: list[tuple[int, float]]  # each with its probability
    near_duplicates: dict[int, list[int]]
    has_more: bool  # another ranking would list other rows


class Findings(BaseModel):
    estimates: dict[str, Estimate] = {}  # by label
    probe_estimates: dict[str, Estimate] = {}
    recent_gain: Gain | None = None
    warnings: list[Notice] = []
