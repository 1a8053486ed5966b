"""Figures for a whole pool of texts, from a weighted sample of them."""

from pydantic import BaseModel, Field


class Share(BaseModel):
    value: float
    interval: tuple[float, float] = Field(description="95%.")


class Estimate(BaseModel):
    """Of flagging one label, on texts like the pool's. A figure with no rows behind it is null."""

    prevalence: Share | None = Field(description="The share of texts that have the label.")
    precision: Share | None
    recall: Share | None
    fpr: Share | None


class Gain(BaseModel):
    num_labels: int = Field(description="The latest third.")
    value: float = Field(description="What they added to the ranking's average precision.")
    interval: tuple[float, float] = Field(description="95%.")
