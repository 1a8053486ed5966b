"""`rfm`: kernel ridge on exp(−‖μ − z‖_M / h), alternating with M ← the gradients' outer product."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from schemas.specs import RfmSpec
from workers.fitting.basis import WHITENINGS, Basis
from workers.fitting.calibration import calibrate
from workers.fitting.landmarks import choose_landmarks
from workers.fitting.problem import Fit, Problem, Split, inverse
from workers.probes.base import Axis, Probe
from workers.probes.texts import Texts, spread

_BANDWIDTH = 4.0  # h, in root mean square distances from the centre
_RIDGES = (0.01, 0.3)
_MAX_DIRECTIONS = 16


def distances(a: Tensor, b: Tensor) -> Tensor:
    """In fp64: the square root magnifies rounding where a text meets itself."""
    return torch.cdist(a.double(), b.double())


def laplace(a: Tensor, b: Tensor) -> Tensor:
    return distances(a, b).neg_().exp_()


@dataclass(frozen=True)
class RfmProbe(Probe):
    form = "rfm"
    reads = "mean"
    output_weights = ("weight",)
    explains = False

    root: Tensor  # [D, k]: M / h² = root rootᵀ
    points: Tensor  # [L, k] the landmarks, centred and multiplied by the root
    weight: Tensor  # [K, L]

    def on(self, means: Tensor) -> Tensor:
        parts = ((means - self.center) @ self.root).split(2048)
        sums = [laplace(z, self.points) @ self.weight.T.double() for z in parts]
        return torch.cat(sums).float() + self.bias

    def output(self, tokens: Tensor) -> Tensor:
        return self.on(tokens.mean(0, keepdim=True))[0]

    def outputs(self, texts: Texts) -> Tensor:
        return self.on(texts.mean)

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

    def axes(self, sample: Tensor) -> list[Axis]:
        """Each eigenvector points the way in which, on average, it raises an output most."""
        x = sample[spread(len(sample), 2048)] - self.center
        product, slopes = self.outer_product(x @ self.root)
        values, vectors = torch.linalg.eigh(product)
        axes = []
        for value, vector in list(zip(values, vectors.T, strict=True))[-_MAX_DIRECTIONS:]:
            output = int((slopes @ vector).abs().argmax())
            effect = float(value.clamp(min=0).sqrt() * (x @ vector).std(correction=0))
            if value > 1e-6 * values[-1] and effect > 0:
                axes.append(
                    Axis(output, effect, True, vector if slopes[output] @ vector > 0 else -vector)
                )
        return axes


def fit(spec: RfmSpec, problem: Problem) -> list[Fit]:
    means, landmarks = problem.texts.mean, choose_landmarks(problem, spec.landmarks)
    basis = Basis.of(problem.train.mean, problem.train.mean.mean(0))
    is_landmark = torch.zeros(len(means), dtype=torch.bool, device=means.device)
    is_landmark[landmarks] = True
    targets = _targets(problem)

    def rounds(trains_on: Tensor, root: Tensor, ridge: float) -> Iterator[RfmProbe]:
        """The probe after 0, 1, ... updates of M."""
        rows = trains_on > 0
        x, y, chosen = means[rows] - basis.center, targets[rows], is_landmark[rows]
        while True:
            problem.checkpoint()
            root = root * inverse((x @ root).square().sum(1).mean().sqrt()) / _BANDWIDTH
            z = x @ root
            weight = _solve(z, z[chosen], y - y.mean(0), ridge)
            probe = RfmProbe(basis.center, y.mean(0), root, z[chosen], weight)
            yield probe
            values, vectors = torch.linalg.eigh(probe.outer_product(probe.points)[0])
            root = (vectors * values.clamp(min=0).sqrt())[:, -root.shape[1] :]

    def fixed(split: Split) -> Fit:
        probes = rounds(split.trains_on[0], basis.axes, _RIDGES[0])
        *_, probe = (next(probes) for _ in range(spec.iterations + 1))
        return problem.uncalibrated(split, probe)

    def tuned(split: Split) -> Fit:
        candidates = []
        for whitening, ridge in ((w, ridge) for w in WHITENINGS for ridge in _RIDGES):
            start = basis.axes * basis.gains(whitening)
            by_model, least = [rounds(rows, start, ridge) for rows in split.trains_on], torch.inf
            for iterations in range(spec.iterations + 1):
                probes = [next(model) for model in by_model]
                found = calibrate(problem, split, problem.held_out_outputs(split, probes))
                if iterations and found.loss >= least:
                    break
                chosen = {"whitening": whitening, "ridge": ridge, "iterations": iterations}
                candidates.append((least := found.loss, found.apply(probes[-1], chosen)))
                candidates = [min(candidates, key=lambda candidate: candidate[0])]
        return candidates[0][1]

    return problem.for_each_seed(fixed if problem.recipe == "fixed" else tuned)


def _targets(problem: Problem) -> Tensor:
    """[N, K]. Classes become ±2, on which least squares is near the scale of logits."""
    if problem.is_regression:
        return problem.targets[:, None]
    hot = one_hot(problem.targets, max(problem.num_outputs, 2))
    return 4.0 * hot[:, -problem.num_outputs :] - 2


def _solve(z: Tensor, points: Tensor, y: Tensor, ridge: float) -> Tensor:
    among = laplace(points, points)
    identity = torch.eye(len(points), dtype=among.dtype, device=z.device)
    if len(points) == len(z):
        system, right = among + ridge * identity, y.double()
    else:  # the same objective, over functions that the landmarks span
        system, right = ridge * among + 1e-7 * identity, among.new_zeros(len(points), y.shape[1])
        for part, values in zip(z.split(2048), y.split(2048), strict=True):
            kernel = laplace(part, points)
            system += kernel.T @ kernel
            right += kernel.T @ values.double()
    return torch.cholesky_solve(right, torch.linalg.cholesky(system)).T.float()
