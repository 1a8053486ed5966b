"""One class per probing method: its options."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from probeserve.types import Pool
from schemas.base import Request, omitted_if

MAX_MOMENT_AXES = 768  # wider models' second moments are taken over their leading axes
MAX_BLEND_LAYERS = 3

Rank = Annotated[int, Field(ge=1, le=1 << 16, strict=True, description="The rows of L and of R.")]
Landmarks = Annotated[
    int, Field(ge=16, le=1 << 16, strict=True, description="The most training texts compared with.")
]


class BaseSpec(Request):
    is_ensemble: ClassVar[bool] = False  # made of the job's other fits, at all its layers
    is_per_token: ClassVar[bool] = False  # it tags, and reads all the job's layers side by side
    has_peaks: ClassVar[bool] = False  # even if it is no monitor
    never_falls: ClassVar[bool] = False  # as text is added
    compares_classes: ClassVar[bool] = False

    @property
    def prediction_cost(self) -> float:
        """In units of one character through the model."""
        return 32


class OnOneVector(BaseSpec):
    # Left out by default, so that 0.1.0 still reads the card.
    pool: Pool = omitted_if("mean", "`last` reads the last token in place of the mean.")


class LastSpec(BaseSpec):
    """A linear probe on the last token."""

    method: Literal["last"] = "last"


class MeanSpec(OnOneVector):
    """A linear probe on the mean of the tokens."""

    method: Literal["mean"] = "mean"


class MassMeanSpec(OnOneVector):
    """The difference of the classes' mean activations. Not for regression."""

    compares_classes = True

    method: Literal["mass_mean"] = "mass_mean"
    corrected: bool = Field(default=False, description="Divides by the within-class covariance.")


class AttentionSpec(BaseSpec):
    """A linear probe on learned weightings of the tokens."""

    method: Literal["attention"] = "attention"
    heads: int = Field(default=4, ge=1, le=64, strict=True)


class RollingSpec(BaseSpec):
    """Attention within each short run of tokens. The strongest run decides, at any length."""

    has_peaks = True
    never_falls = True

    method: Literal["rolling"] = "rolling"
    heads: int = Field(default=4, ge=1, le=64, strict=True)
    window: int = Field(default=10, ge=1, le=256, strict=True, description="The tokens in a run.")


class QuadraticSpec(OnOneVector):
    """Second-order features of the mean of the tokens."""

    method: Literal["quadratic"] = "quadratic"
    rank: Rank = 64


class CovarianceSpec(BaseSpec):
    """Second-order features of each token, averaged over the text."""

    method: Literal["covariance"] = "covariance"
    rank: Rank = 64
    reconstruction_weight: float = Field(
        default=0, ge=0, le=1e6, description="Also asks L and R to keep the second moment."
    )
    normalize: Literal["none", "sqrt"] = Field(
        default="none", description="`sqrt` takes the matrix square root of the pooled matrix."
    )


class MomentKernelSpec(BaseSpec):
    """Covariance pooling with no limit on the rank, fitted as a kernel."""

    method: Literal["moment_kernel"] = "moment_kernel"
    landmarks: Landmarks = 2048


class BhattacharyyaSpec(BaseSpec):
    """A kernel between Gaussians fitted to each text's tokens."""

    method: Literal["bhattacharyya"] = "bhattacharyya"
    dimensions: int = Field(default=32, ge=1, le=256, strict=True)
    landmarks: Landmarks = 512

    @property
    def prediction_cost(self) -> float:
        return 32 + self.landmarks


class SignatureSpec(BaseSpec):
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


class BlendSpec(BaseSpec):
    """One probe made of the job's others, at all its layers, weighted on held-out predictions."""

    is_ensemble = True

    method: Literal["blend"] = "blend"

    @property
    def prediction_cost(self) -> float:
        return 128


class TokenSpec(BaseSpec):
    is_per_token = True


class TokenLinearSpec(TokenSpec):
    """For tagging: a linear probe on each token."""

    method: Literal["token_linear"] = "token_linear"


class TokenQuadraticSpec(TokenSpec):
    """For tagging: a linear probe on each token, with second-order features added."""

    method: Literal["token_quadratic"] = "token_quadratic"
    rank: Rank = Field(default=32, description="How many products there are.")


class TokenNetworkSpec(TokenSpec):
    """For tagging: a small network that reads each token with its neighbours."""

    method: Literal["token_network"] = "token_network"
    units: int = Field(default=96, ge=1, le=1024, strict=True)
    lookahead: int = Field(
        default=2, ge=0, le=16, strict=True, description="The tokens read ahead, and as many back."
    )
    context: bool = Field(
        default=True, description="Also reads which features occur within 64 tokens on each side."
    )

    @property
    def num_taps(self) -> int:
        return 2 * self.lookahead + 1 + self.context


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
    | BlendSpec
    | TokenLinearSpec
    | TokenQuadraticSpec
    | TokenNetworkSpec,
    Field(discriminator="method"),
]
