"""One class per probing method: its options, and how large its fit and its probe can grow."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from schemas.base import Request

MAX_MOMENT_AXES = 768  # wider models' second moments are taken over their leading axes

Rank = Annotated[int, Field(ge=1, le=1 << 16, strict=True, description="The rows of L and of R.")]
Landmarks = Annotated[
    int, Field(ge=16, le=1 << 16, strict=True, description="The most training texts compared with.")
]

_MODELS = 6  # five folds and the kept probe are fitted side by side
_COPIES = 4  # a parameter, its gradient, and AdamW's two averages


class Shape(NamedTuple):
    rows: int
    width: int
    outputs: int


class BaseSpec(Request):
    """Sizes are in fp32 values. The fit's is of the part that cannot shrink to suit the memory."""

    def probe_size(self, shape: Shape) -> int:
        return (shape.outputs + 1) * shape.width

    def fit_size(self, shape: Shape) -> int:
        pooled_and_their_axes = 6 * shape.rows * shape.width + 6 * shape.width**2
        return pooled_and_their_axes + _MODELS * _COPIES * shape.rows * shape.outputs


class LastSpec(BaseSpec):
    """A linear probe on the last token."""

    method: Literal["last"] = "last"


class MeanSpec(BaseSpec):
    """A linear probe on the mean of the tokens."""

    method: Literal["mean"] = "mean"


class MassMeanSpec(BaseSpec):
    """The difference of the classes' mean activations. Not for regression."""

    method: Literal["mass_mean"] = "mass_mean"
    corrected: bool = Field(default=False, description="Divides by the within-class covariance.")


class AttentionSpec(BaseSpec):
    """A linear probe on learned weightings of the tokens."""

    method: Literal["attention"] = "attention"
    heads: int = Field(default=4, ge=1, le=64, strict=True)

    def probe_size(self, shape: Shape) -> int:
        return self.heads * super().probe_size(shape)

    def fit_size(self, shape: Shape) -> int:
        return super().fit_size(shape) + _MODELS * _COPIES * self.probe_size(shape)


class _BilinearSpec(BaseSpec):
    rank: Rank = 64

    def probe_size(self, shape: Shape) -> int:
        return (
            super().probe_size(shape) + 2 * self.rank * shape.width + shape.outputs * self.rank**2
        )

    def fit_size(self, shape: Shape) -> int:
        by_descent = _MODELS * _COPIES * (self.probe_size(shape) + 16 * self.rank**2)
        by_kernel = _COPIES * shape.outputs * min(shape.width, MAX_MOMENT_AXES) ** 2
        return super().fit_size(shape) + max(by_descent, by_kernel)


class QuadraticSpec(_BilinearSpec):
    """Second-order features of the mean of the tokens."""

    method: Literal["quadratic"] = "quadratic"


class CovarianceSpec(_BilinearSpec):
    """Second-order features of each token, averaged over the text."""

    method: Literal["covariance"] = "covariance"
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

    def probe_size(self, shape: Shape) -> int:
        axes = min(shape.width, MAX_MOMENT_AXES)
        return super().probe_size(shape) + axes * shape.width + shape.outputs * axes**2

    def fit_size(self, shape: Shape) -> int:
        return super().fit_size(shape) + _COPIES * self.probe_size(shape)


class BhattacharyyaSpec(BaseSpec):
    """A kernel between Gaussians fitted to each text's tokens."""

    method: Literal["bhattacharyya"] = "bhattacharyya"
    dimensions: int = Field(default=32, ge=1, le=256, strict=True)
    landmarks: Landmarks = 512

    def probe_size(self, shape: Shape) -> int:
        per_landmark = (self.dimensions + 1) ** 2 + shape.outputs
        projection = self.dimensions * shape.width
        return (
            super().probe_size(shape) + projection + min(self.landmarks, shape.rows) * per_landmark
        )

    def fit_size(self, shape: Shape) -> int:
        gaussians = shape.rows * self.dimensions**2
        return super().fit_size(shape) + gaussians + _COPIES * self.probe_size(shape)


class SignatureSpec(BaseSpec):
    """Products over tokens taken in order: the one method that sees what comes before what."""

    method: Literal["signature"] = "signature"
    depth: int = Field(
        default=3, ge=1, le=8, strict=True, description="The most tokens in a product."
    )
    rank: Rank = Field(default=16, description="How many products there are of each length.")

    def probe_size(self, shape: Shape) -> int:
        return super().probe_size(shape) + self.depth * self.rank * (shape.width + shape.outputs)

    def fit_size(self, shape: Shape) -> int:
        products = 4096 * self.depth * self.rank  # of the tokens in one piece of a minibatch
        return super().fit_size(shape) + _MODELS * _COPIES * (self.probe_size(shape) + products)


class RfmSpec(BaseSpec):
    """A recursive feature machine on the mean of the tokens."""

    method: Literal["rfm"] = "rfm"
    iterations: int = Field(
        default=4, ge=0, le=50, strict=True, description="The most updates of the metric."
    )
    landmarks: Landmarks = 2048

    def probe_size(self, shape: Shape) -> int:
        return shape.width**2 + min(self.landmarks, shape.rows) * (shape.width + shape.outputs)

    def fit_size(self, shape: Shape) -> int:
        by_model = 2 * shape.rows * shape.width + 2 * self.probe_size(shape)
        return super().fit_size(shape) + _MODELS * by_model


Spec = Annotated[
    LastSpec
    | MeanSpec
    | MassMeanSpec
    | AttentionSpec
    | QuadraticSpec
    | CovarianceSpec
    | MomentKernelSpec
    | BhattacharyyaSpec
    | SignatureSpec
    | RfmSpec,
    Field(discriminator="method"),
]
