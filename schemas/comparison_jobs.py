"""Comparison jobs: a candidate against the probe in use, on each data set apart."""

from typing import Annotated, ClassVar

from pydantic import BaseModel, Field, field_validator

from probeserve.errors import quote
from schemas.base import Name, Rate, Request, optional
from schemas.estimates import Share
from schemas.probes import AliasName
from schemas.scoring_jobs import ScoreJobRequest
from schemas.training_results import Promotion

FPR_ALLOWANCE = 0.01


class CompareRequest(Request):
    kind: ClassVar[str] = "compare"

    probe: Name = Field(description="The candidate.")
    against: Name = Field(description="The probe that it would replace.")
    datasets: list[Name] = Field(
        min_length=1, max_length=256, fail_fast=True, description="Unlabelled rows are negatives."
    )
    alias: AliasName | None = optional("Moved from `against` to the candidate, if that passes.")
    max_recall_drop: Annotated[float, Field(ge=0, lt=1, strict=True)] = Field(
        default=0.05, description="How far recall may fall on each data set."
    )
    equal_fpr: bool = Field(
        default=False,
        description="Recall is held to what `against` would have at the candidate's own "
        "false-positive rate. For a probe that catches much only because it flags much.",
    )
    max_fpr: Rate | None = optional(
        f"On each data set. Default: the rate of `against` there, plus {FPR_ALLOWANCE}."
    )

    @field_validator("datasets")
    @classmethod
    def _are_distinct(cls, named: list[str]) -> list[str]:
        if repeated := [one for one in named if named.count(one) > 1]:
            raise ValueError(f"{quote(repeated[0])} is listed twice")
        return named

    def as_scoring(self) -> ScoreJobRequest:
        return ScoreJobRequest(probes=[self.probe, self.against], datasets=self.datasets)


class PairedShares(BaseModel):
    probe: Share
    against: Share
    difference: Share = Field(description="That of `probe` minus that of `against`.")


class AtEqualFpr(BaseModel):
    fpr: float = Field(description="Each threshold is the lowest that flags no more than this.")
    recall: PairedShares


class LabelComparison(BaseModel):
    passed: bool
    num_positives: int
    num_negatives: int
    num_lost: int = Field(description="Positives that only `against` flags.")
    num_gained: int = Field(description="Positives that only `probe` flags.")
    num_newly_flagged: int = Field(description="Negatives that only `probe` flags.")
    num_cleared: int = Field(description="Negatives that only `against` flags.")
    recall: PairedShares | None = Field(description="At their own thresholds, as is `fpr`.")
    fpr: PairedShares | None
    max_fpr: float | None = Field(description="The limit that applied; null with no negatives.")
    at_equal_fpr: list[AtEqualFpr] = Field(
        description="At the rate of `against`, then at that of `probe` if it differs. "
        "It takes both positives and negatives."
    )


class DatasetComparison(BaseModel):
    name: str | None
    passed: bool
    reason: str
    num_rows: int
    num_unlabelled: int = Field(description="They count as negatives.")
    num_left_out: int = Field(description="For an error, or a label that neither probe knows.")
    by_label: dict[str, LabelComparison] = Field(
        description="The label that the probes flag, or each category, if some row speaks of it."
    )


class CompareResult(BaseModel):
    probe: str
    against: str
    passed: bool
    reason: str
    by_dataset: dict[str, DatasetComparison]
    promotion: Promotion | None = optional("What became of the `alias`.")
