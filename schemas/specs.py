"""One class per probing method: its options."""

from typing import Annotated, Literal

from pydantic import Field

from probeserve.types import Pool
from schemas.base import Request

MAX_MOMENT_AXES = 768  # wider models' second moments are taken over their leading axes
MAX_BLEND_LAYERS = 3

Rank = Annotated[int, Field(ge=1, le=1 << 16, strict=True, description="The rows of L and of R.")]
Landmarks = Annotated[
    int, Field(ge=16, le=1 << 16, strict=True, description="The most training texts compared with.")
]


class OnOneVector(Request):
    # Left out by default, so that 0.1.0 still reads the card.
    pool: Pool = Field(
        default="mean",
        exclude_if=lambda pool: pool == "mean",
        description="`last` reads the last token in place of the mean.",
    )


class LastSpec(Request):
    """A linear probe on the last token."""

    method: Literal["last"] = "last"


class MeanSpec(OnOneVector):
    """A linear probe on the mean of the tokens."""

    method: Literal["mean"] = "mean"


class MassMeanSpec(OnOneVector):
    """The difference of the classes' mean activations. Not for regression."""

    method: Literal["mass_mean"] = "mass_mean"
    corrected: bool = Field(default=False, description="Divides by the within-class covariance.")


class AttentionSpec(Request):
    """A linear probe on learned weightings of the tokens."""

    method: Literal["attention"] = "attention"
    heads: int = Field(default=4, ge=1, le=64, strict=True)


class RollingSpec(Request):
    """Attention within each short run of tokens. The strongest run decides, at any length."""

    method: Literal["rolling"] = "rolling"
    heads: int = Field(default=4, ge=1, le=64, strict=True)
    window: int = Field(default=10, ge=1, le=256, strict=True, description="The tokens in a run.")


class QuadraticSpec(OnOneVector):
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


class MomentKernelSpec(Request):
    """Covariance pooling with no limit on the rank, fitted as a kernel."""

    method: Literal["moment_kernel"] = "moment_kernel"
    landmarks: Landmarks = 2048


class BhattacharyyaSpec(Request):
    """A kernel between Gaussians fitted to each text's tokens."""

    method: Literal["bhattacharyya"] = "bhattacharyya"
    dimensions: int = Field(default=32, ge=1, le=256, strict=True)
    landmarks: Landmarks = 512


class SignatureSpec(Request):
    """Products over tokens taken in order: the one method that sees what comes before what."""

    method: Literal["signature"] = "signature"
    depth: int = Field(
        default=3, ge=1, le=8, strict=True, description="The most tokens in a product."
    )
    rank: Rank = Field(default=16, description="How many products there are of each length.")


class RfmSpec(OnOneVector):
    """A recursive feature machine on the mean of the tokens."""

    method: Literal["rfm"] = "rfm"
    iterations: int = Field(
        default=4, ge=0, le=50, strict=True, description="The most updates of the metric."
    )
    landmarks: Landmarks = 2048


class BlendSpec(Request):
    """One probe made of the job's others, at all its layers, weighted on held-out predictions."""

    method: Literal["blend"] = "blend"


Spec = Annotated[
    LastSpec
    | MeanSpec
    | MassMeanSpec
    | AttentionSpec
    | RollingSpec
    | QuadraticSpec
    | CovarianceSpec
    | MomentKernelSpec
    | BhattacharyyaSpec
    | SignatureSpec
    | RfmSpec
    | BlendSpec,
    Field(discriminator="method"),
]
