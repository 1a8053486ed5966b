"""`rfm`: b + Σ_z α_z exp(−‖μ − z‖_M / h), over landmarks z and with a learned metric M."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, Reads, linear_axes
from probeserve.probes.sampling import spread

_MAX_DIRECTIONS = 16


def distances(a: Tensor, b: Tensor) -> Tensor:
    """In fp64: the square root magnifies rounding where a text meets itself."""
    return torch.cdist(a.double(), b.double())


def laplace(a: Tensor, b: Tensor) -> Tensor:
    return distances(a, b).neg_().exp_()


@dataclass(frozen=True)
class RfmForm(Form):
    name = "rfm"
    reads: ClassVar[Reads] = "mean"
    output_weights = ("weight",)
    explains = False

    root: Tensor  # [D, k]: M / h² = root rootᵀ
    points: Tensor  # [L, k] the landmarks, centred and multiplied by the root
    weight: Tensor  # [K, L]

    def terms(self, vectors: Tensor) -> Tensor:
        parts = ((vectors - self.center) @ self.root).split(2048)
        sums = [laplace(z, self.points) @ self.weight.T.double() for z in parts]
        return torch.cat(sums).float()

    def gradients(self, z: Tensor) -> Iterator[Tensor]:
        """Of each output in turn, [n, k], at points [n, k] in the root's space."""
        apart = distances(z, self.points)
        pulls = torch.where(apart > 1e-5, apart.neg().exp() / apart, 0).float()  # the cusp has none
        for alpha in self.weight:
            yield (pulls * alpha) @ self.points - (pulls @ alpha)[:, None] * z

    def outer_product(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """The average gradient outer product [D, D], and each output's mean gradient [K, D]."""
        total, means = z.new_zeros(z.shape[1], z.shape[1]), []
        for gradient in self.gradients(z):
            total += gradient.T @ gradient / len(z)
            means.append(gradient.mean(0))
        return self.root @ total @ self.root.T, torch.stack(means) @ self.root.T

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        """Each eigenvector points the way in which, on average, it raises an output most."""
        x = sample[spread(len(sample), 2048)] - self.center
        product, slopes = self.outer_product(x @ self.root)
        values, vectors = torch.linalg.eigh(product)
        # Categories may outnumber the eigenvectors, so each also has its own mean slope.
        has_categories = len(slopes) > 1 and not relative
        axes = linear_axes(slopes, x, relative) if has_categories else []
        for value, vector in list(zip(values, vectors.T, strict=True))[-_MAX_DIRECTIONS:]:
            output = int((slopes @ vector).abs().argmax())
            effect = float(value.clamp(min=0).sqrt() * (x @ vector).std(correction=0))
            if value > 1e-6 * values[-1] and effect > 0:
                raises = slopes[output] @ vector > 0
                axes.append(Axis(output, effect, True, vector if raises else -vector))
        return axes


class LastRfmForm(RfmForm):
    name = "last_rfm"
    reads = "last"
