"""How often a guard's rules flag, beside how often they were calibrated to."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from probeserve.types import Role
from schemas.base import Notice
from schemas.decisions import Calibrated
from schemas.estimates import Share
from schemas.guards import RuleAction

Drift = Literal["above", "below"]


class CheckCounts(BaseModel):
    num_checks: int = 0
    num_blocked: int = 0
    num_masked: int = 0
    num_flagged: int = Field(default=0, description="By any rule, a shadow one too.")
    num_failed: int = Field(default=0, description="Checks in which any rule failed.")
    num_unlogged: int = Field(default=0, description="Counted here, but missing from the log.")


class CheckPoint(CheckCounts):
    start: datetime


class RulePoint(BaseModel):
    start: datetime
    num_scored: int
    num_flagged: int
    flag_rate: float


class RuleKey(BaseModel):
    probe: str = Field(description="As the rule named it.")
    probe_id: str
    roles: list[Role] | None
    action: RuleAction


class RuleStats(RuleKey):
    """A rule has one of these for each probe that it has used."""

    is_current: bool = Field(description="The guard has this rule now, with this probe.")
    num_scored: int
    num_flagged: int
    num_failed: int
    flag_rate: Share | None = Field(description="Of the checks that it scored.")
    calibrated: Calibrated | None = Field(description="Null if the threshold states no rate.")
    drift: Drift | None = Field(description="The flag rate is clearly outside the usual range.")
    series: list[RulePoint] = Field(description="Only the steps in which it scored something.")


class Disagreement(BaseModel):
    shadow: RuleKey
    live: RuleKey
    num_compared: int = Field(description="Checks that both scored.")
    num_both: int = Field(description="Those that both flagged.")
    num_only_shadow: int
    num_only_live: int


class GuardStats(CheckCounts):
    since: datetime = Field(description="Rounded down to a whole minute.")
    until: datetime = Field(description="Rounded up.")
    step_seconds: int = Field(description="The length of each point of a series.")
    series: list[CheckPoint] = Field(description="Only the steps that have checks.")
    rules: list[RuleStats]
    disagreements: list[Disagreement]
    warnings: list[Notice]
