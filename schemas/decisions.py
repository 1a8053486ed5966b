"""The decision log: what a guard did with each check."""

import hashlib
from datetime import datetime
from functools import cached_property
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from probeserve.probes.heads import Head, make_head
from probeserve.types import HeadName, Role
from schemas.base import Notice, Request, omitted_if, optional
from schemas.datasets import LabelOrLabels
from schemas.guards import Action, Metadata, RuleAction, RuleStatus, Scalar
from schemas.scoring import Peak
from schemas.tags import FoundTag
from schemas.texts import Conversation, Offset

MAX_LOGGED_TAGS = 50  # for one rule of one decision


class Calibrated(BaseModel):
    model_config = ConfigDict(frozen=True)

    rate: float = Field(description="The share of harmless texts that the threshold was set for.")
    usual: tuple[float, float] = Field(description="A flag rate outside this has drifted.")


class ResolvedRule(BaseModel):
    """A rule, with what the log must know of its probe even once that is deleted."""

    model_config = ConfigDict(frozen=True)

    probe: str
    probe_id: str
    roles: tuple[Role, ...] | None
    action: RuleAction
    task: HeadName
    labels: tuple[str, ...]
    sought: tuple[str, ...]  # the labels that it flags
    calibrated: Calibrated | None

    @property
    def head(self) -> Head:
        return make_head(self.task, list(self.labels))

    @property
    def is_live(self) -> bool:
        return self.action != "log"

    def is_named(self, name: str) -> bool:
        return name in (self.probe, self.probe_id)

    def reads(self, roles: set[Role]) -> bool:
        return bool(roles if self.roles is None else roles.intersection(self.roles))


class RuleOutcome(BaseModel):
    model_config = ConfigDict(frozen=True)

    rule: ResolvedRule
    status: RuleStatus
    error: str | None  # only the code, since a message may quote the text

    @property
    def is_scored(self) -> bool:
        return self.status in ("passed", "flagged")


class Outcome(BaseModel):
    """What many decisions have in common. It is stored once, and counted by the minute."""

    model_config = ConfigDict(frozen=True)

    guard_id: str
    version: int
    action: Action
    rules: tuple[RuleOutcome, ...]

    @cached_property
    def id(self) -> str:
        return hashlib.blake2b(self.model_dump_json().encode(), digest_size=12).hexdigest()

    @property
    def num_flags(self) -> int:
        return sum(one.status == "flagged" for one in self.rules)

    @property
    def has_failed(self) -> bool:
        return any(one.status == "failed" for one in self.rules)

    @property
    def has_failed_to_mask(self) -> bool:
        return any(one.status == "failed" and one.rule.action == "mask" for one in self.rules)

    @property
    def severity(self) -> tuple[bool, bool, int, bool]:
        return self.action == "block", self.action == "mask", self.num_flags, self.has_failed

    def compared(self) -> list[tuple[RuleOutcome, RuleOutcome]]:
        """Each scored shadow rule, with each scored live rule that it could replace."""
        pairs = []
        for shadow in (one for one in self.rules if one.rule.action == "log" and one.is_scored):
            live = [one for one in self.rules if _could_replace(shadow.rule, one.rule)]
            alike = [one for one in live if set(one.rule.sought) & set(shadow.rule.sought)]
            pairs += [(shadow, one) for one in alike or live if one.is_scored]
        return pairs


def _could_replace(shadow: ResolvedRule, other: ResolvedRule) -> bool:
    shares_a_role = shadow.roles is None or other.reads(set(shadow.roles))
    can_do_its_job = other.action != "mask" or shadow.head.is_per_token
    return other.is_live and can_do_its_job and shares_a_role


class Passage(Peak):
    text: str


class RuleScore(BaseModel):
    """What is particular to one decision."""

    label: str | None = optional("What the rule flags. Of categories, the leading one.")
    score: float | None = optional("That label's probability.")
    threshold: float | None = optional("Null if the likeliest class decides.")
    peak: Peak | None = optional("In what the caller sent.")
    passage: Passage | None = omitted_if(None, "The peak in the kept text, with its characters.")
    num_tags: int | None = omitted_if(None, "How many a tagging probe found.")
    tags: list[FoundTag] | None = omitted_if(
        None, f"The first {MAX_LOGGED_TAGS}, in what the caller sent."
    )
    kept_tags: list[FoundTag] | None = omitted_if(
        None, "The same in the kept text, but for its strings that were masked."
    )
    given_label: str | list[str] | dict[str, bool | None] | None = optional(
        "The right answer, once someone has given it."
    )


class RuleDecision(RuleScore):
    probe: str = Field(description="As the rule named it.")
    probe_id: str
    roles: list[Role] | None
    action: RuleAction
    task: HeadName
    labels: list[str] = Field(description="All of the probe's classes or categories.")
    status: RuleStatus
    error: str | None = Field(description="The code, if it failed.")


class Decision(BaseModel):
    id: str
    at: datetime
    action: Action
    flagged: bool = Field(description="By any rule, a shadow one too.")
    version: int = Field(description="The guard's.")
    rules: list[RuleDecision]
    metadata: dict[str, Scalar]
    warnings: list[str] = Field(description="Their codes.")
    text: str | None = omitted_if(None)
    messages: Conversation | None = omitted_if(None, "In the chat shape.")
    is_masked: bool = omitted_if(False, "The kept text has labels in place of passages.")
    sampling_rate: float = Field(description="The chance that its text had of being kept.")


class DecisionLabel(Request):
    label: LabelOrLabels | None = Field(description="Null takes it back.")
    rule: Offset | None = optional("Its index. Default: every scored rule that knows the label.")


class DecisionsMatch(Request):
    metadata: Metadata

    @model_validator(mode="after")
    def _names_some(self) -> Self:
        if not self.metadata:
            raise ValueError("give the metadata to match; deleting the guard deletes its whole log")
        return self


class DecisionsDeleted(BaseModel):
    num_deleted: int
    warnings: list[Notice]
