"""One class per probing method, holding its options."""

from typing import Annotated, Literal

from pydantic import Field

from schemas.base import Request

Rank = Annotated[int, Field(ge=1, le=1024, strict=True, description="The rows of L and of R.")]


class LastSpec(Request):
    """A linear probe on the last token."""

    method: Literal["last"] = "last"


class MeanSpec(Request):
    """A linear probe on the mean of the tokens."""

    method: Literal["mean"] = "mean"


class AttentionSpec(Request):
    """A linear probe on learned weightings of the tokens."""

    method: Literal["attention"] = "attention"
    heads: int = Field(default=4, ge=1, le=64, strict=True)


class QuadraticSpec(Request):
    """Second-order features of the mean of the tokens."""

    method: Literal["quadratic"] = "quadratic"
    rank: Rank = 64


class CovarianceSpec(Request):
    """Second-order features of each token, averaged over the text."""

    method: Literal["covariance"] = "covariance"
    rank: Rank = 64
    reconstruction_weight: float = Field(
        default=0, ge=0, le=1e6, description="Also asks L and R to keep the second moment."
    )
    normalize: Literal["none", "sqrt"] = Field(
        default="none", description="`sqrt` takes the matrix square root of the pooled matrix."
    )


Spec = Annotated[
    LastSpec | MeanSpec | AttentionSpec | QuadraticSpec | CovarianceSpec,
    Field(discriminator="method"),
]
