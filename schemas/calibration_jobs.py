"""Calibration jobs: a new threshold for a probe, from the caller's rows or as stated."""

from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, Field, model_validator

from probeserve.types import Overflow, Promote
from schemas.base import Name, Rate, Request, omitted_if, optional
from schemas.datasets import Label
from schemas.evaluations import Metric
from schemas.probes import AliasName, Threshold
from schemas.scoring_jobs import ScoreJobRequest
from schemas.tags import TagThreshold
from schemas.texts import Roles
from schemas.training_results import Promotion

Probability = Annotated[float, Field(ge=0, le=1, strict=True)]


class CalibrateRequest(Request):
    kind: ClassVar[str] = "calibrate"

    probe: Name
    dataset: Name | None = optional("Unlabelled rows count as negatives.")
    target_fpr: Rate | None = None
    review_fpr: Rate | None = optional("The share of negatives that is flagged or sent for review.")
    target_recall: Rate | None = omitted_if(
        None, "For tagging, in place of `target_fpr`: the share of the tagged characters to find."
    )
    threshold: Probability | None = optional("In place of `dataset` and a target.")
    review_threshold: Probability | None = None
    positive_label: Label | None = optional("A class if the probe flags none, or one category.")
    overflow: Overflow | None = optional("The new probe keeps it.")
    roles: Roles = optional("The turns to pool. The new probe keeps them.")
    alias: AliasName | None = optional("Pointed at the new probe, unless it is moved meanwhile.")
    promote: Promote = Field(
        default="always", description="`if_not_worse` first compares the alias's own probe."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.target_recall:
            others = self.target_fpr, self.review_fpr, self.threshold, self.review_threshold
            if not self.dataset or any(other is not None for other in others):
                raise ValueError("target_recall needs a dataset, and no other rate or threshold")
            return self
        if self.threshold is None:
            is_whole = self.dataset and self.target_fpr and self.review_threshold is None
        else:
            is_whole = not (self.dataset or self.target_fpr or self.review_fpr)
        if not is_whole:
            by_rate = "dataset, target_fpr and perhaps review_fpr"
            stated = "threshold and perhaps review_threshold"
            raise ValueError(f"give either {by_rate}, or {stated}; tagging takes target_recall")
        if self.review_fpr and self.review_fpr <= (self.target_fpr or 0):
            raise ValueError("review_fpr counts the flagged too, so it must be above target_fpr")
        if self.review_threshold is not None and self.review_threshold >= (self.threshold or 0):
            raise ValueError("review_threshold must be below threshold")
        return self

    def as_scoring(self) -> ScoreJobRequest:
        datasets = [self.dataset] if self.dataset else []
        return ScoreJobRequest.model_construct(
            probes=[self.probe], datasets=datasets, overflow=self.overflow, roles=self.roles
        )


class CalibrateResult(BaseModel):
    probe: str = Field(description="A new probe, with the same weights.")
    threshold: Threshold | None = Field(description="Null for multi-label and tagging.")
    recall: Metric | None = optional("On rows with the positive label, or of tagged characters.")
    tag_threshold: TagThreshold | None = omitted_if(None, "In place of `threshold`, for tagging.")
    precision: Metric | None = omitted_if(None, "Of tagged characters, with `target_recall`.")
    thresholds: dict[str, Threshold] = omitted_if({}, "Those that were set, for each category.")
    recall_by_label: dict[str, Metric] = omitted_if({}, "For each that applies to some rows.")
    promotion: Promotion | None = optional("What became of the `alias`.")
