"""Learning L, R and W by gradient descent, from tokens or from second moments."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from probeserve.probes.forms.bilinear import BilinearForm
from probeserve.probes.sampling import spread
from workers.fitting.basis import Basis
from workers.fitting.moments.steps import MomentSteps, moments_are_cheaper
from workers.fitting.problem import Fit, Holdout, Problem, inverse
from workers.fitting.solvers.convex import search_linear
from workers.fitting.solvers.descent import Backward, Descent, Parameters, Pieces

Root = Callable[[Tensor], Tensor]


def fit_by_descent(
    form_class: type[BilinearForm],
    problem: Problem,
    rank: int,
    reconstruction_weight: float = 0,
    root: Root | None = None,
) -> list[Fit]:
    """With a `root`, it is applied to the pooled matrix, and R is L."""
    fitter = _Fitter(form_class, problem, rank, reconstruction_weight, root)
    if problem.recipe == "tuned":
        return problem.for_each_seed(fitter.tuned)
    plain = not reconstruction_weight and root is None
    by_moments = plain and moments_are_cheaper(problem, rank)
    backward = MomentSteps(problem, fitter.scale).backward if by_moments else None
    return problem.for_each_seed(lambda holdout: fitter.fixed(holdout, backward))


def reconstruction_error(x: Tensor, pooled: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """‖S − LᵀPR‖² as [M, B], without forming S. S = xᵀx for x [B, T, D]; P is `pooled`."""
    gram = x @ x.mT if x.shape[1] < x.shape[2] else x.mT @ x
    rebuilt = (left @ left.mT)[:, None] @ pooled @ (right @ right.mT)[:, None]
    return gram.square().sum((1, 2)) + (pooled * (rebuilt - 2 * pooled)).sum((2, 3))


@dataclass
class _Fitter:
    form_class: type[BilinearForm]
    problem: Problem
    rank: int
    reconstruction_weight: float
    root: Root | None

    def __post_init__(self) -> None:
        self.center, self.scale = self.problem.standardisation()
        # `tuned` standardises the pooled matrix, so that one learning rate suits any model.
        self.typical, self.gain = self.center.new_zeros(self.rank, self.rank), 1.0

    def fixed(self, holdout: Holdout, backward: Backward | None) -> Fit:
        descent, rank, width = Descent(self.problem, holdout), self.rank, len(self.center)
        start = {name: descent.draw(rank, width) for name in self._projections}
        start["weight"] = descent.draw(self.problem.num_outputs, rank, rank, fan_in=rank**2)
        start["bias"] = descent.bias(rank**2)
        backward = backward or descent.by_autograd(self.token_forward)
        return descent.fixed(start, backward, self._freeze)

    def tuned(self, holdout: Holdout) -> Fit:
        """Starts as the tuned mean probe, with L and R on the principal axes."""
        problem, rank, width = self.problem, self.rank, len(self.center)
        descent = Descent(problem, holdout)
        axes = Basis.of(problem.train.sample(), self.center, rank).axes.T
        projection = descent.draw(rank, width)
        projection[:, : len(axes)] = axes
        start = dict.fromkeys(self._projections, projection)
        rows = torch.tensor(spread(problem.num_train, 128), device=self.center.device)
        first = {name: tensor[:1] for name, tensor in start.items()}
        pieces = problem.activations.padded(rows)
        pooled = torch.cat([self._pool(first, x, mask)[0][0] for _, x, mask in pieces])
        self.typical = pooled.mean(0)
        self.gain = inverse(torch.linalg.matrix_norm(pooled - self.typical).mean())

        on_means = search_linear(problem, holdout, problem.activations.mean)
        linear, start["bias"] = on_means.about(self.center)
        start["linear"] = linear / self.scale
        start["weight"] = descent.zeros(problem.num_outputs, rank, rank)
        rates = dict.fromkeys(start, 0.02 / width**0.5) | {"weight": 0.3 / rank, "bias": 0.02}
        return descent.tuned(start, self.token_forward, self._freeze, rates)

    def token_forward(self, p: Parameters, rows: Tensor) -> Pieces:
        for piece, tokens, mask in self.problem.activations.padded(rows):
            pooled, penalty = self._pool(p, tokens, mask)
            outputs = ((pooled - self.typical) * self.gain).flatten(2) @ p["weight"].flatten(2).mT
            if "linear" in p:
                means = (self.problem.activations.mean[piece] - self.center) * self.scale
                outputs = outputs + means @ p["linear"].mT
            yield piece, outputs + p["bias"][:, None], penalty

    @property
    def _projections(self) -> tuple[str, ...]:
        return ("left",) if self.root else ("left", "right")

    def _pool(self, p: Parameters, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor | None]:
        """L S Rᵀ, or its root, as [M, B, r, r]; and the reconstruction loss."""
        share = mask * self.scale * mask.sum(1, keepdim=True).rsqrt()
        x = (tokens - self.center) * share[..., None]  # so that S = xᵀx
        left, right = p["left"], p.get("right", p["left"])
        on_left = torch.einsum("btd,mrd->mbtr", x, left)
        on_right = on_left if self.root else torch.einsum("btd,mrd->mbtr", x, right)
        pooled, penalty = on_left.mT @ on_right, None
        if self.reconstruction_weight:
            penalty = self.reconstruction_weight * reconstruction_error(x, pooled, left, right)
        return self.root(pooled) if self.root else pooled, penalty

    def _freeze(self, p: Parameters) -> BilinearForm:
        weight = p["weight"] * self.gain
        linear = p.get("linear", self.center.new_zeros(len(weight), len(self.center)))
        return self.form_class(
            center=self.center,
            bias=p["bias"] - (weight * self.typical).sum((1, 2)),
            left=p["left"] * self.scale,
            right=p.get("right", p["left"]) * self.scale,
            weight=weight,
            linear=linear * self.scale,
        )
