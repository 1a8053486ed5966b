"""How well a probe did, alone and against another."""

from typing import Literal

from pydantic import BaseModel, Field

GainFrom = Literal["none", "nonlinearity", "cooccurrence", "both", "inconclusive"]

LOWER_IS_BETTER = frozenset({"log_loss", "ece", "rmse"})


class Metric(BaseModel):
    value: float = Field(description="Of the first seed, whose probe is kept.")
    interval: tuple[float, float] = Field(description="A 95% bootstrap interval over rows.")
    seed_mean: float
    seed_std: float


class Evaluation(BaseModel):
    num_rows: int
    metrics: dict[str, Metric] = Field(description="A metric undefined on these rows is left out.")


class Comparison(BaseModel):
    a: str
    b: str
    metric: str
    difference: float = Field(description="The metric of probe `a` minus that of probe `b`.")
    interval: tuple[float, float] = Field(description="95%, resampling the same rows for both.")


class Verdict(BaseModel):
    layer: int
    rank: int
    gain_from: GainFrom
    message: str
