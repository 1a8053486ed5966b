"""Fitting `signature` by descent."""

import torch
from torch import Tensor

from probeserve.probes.forms.base import Form
from probeserve.probes.forms.signature import SignatureForm, tuple_means
from probeserve.probes.sampling import spread
from schemas.specs import SignatureSpec
from workers.fitting.basis import Basis
from workers.fitting.problem import Fit, Holdout, Problem
from workers.fitting.solvers.convex import search_linear
from workers.fitting.solvers.descent import Descent, Parameters, Pieces


def fit(spec: SignatureSpec, problem: Problem) -> list[Fit]:
    activations, width = problem.activations, problem.activations.width
    depth, rank = spec.depth, spec.rank
    center, scale = problem.standardisation()

    def features(p: Parameters, tokens: Tensor, mask: Tensor) -> Tensor:
        """[M, B, depth, rank]."""
        z = torch.einsum("mkrd,btd->mbkrt", p["functionals"] * scale, tokens - center)
        if "offsets" in p:
            z = z + p["offsets"][:, None, ..., None]
        levels = tuple_means(z * mask[:, None, None], mask.sum(1)[:, None, None])
        return torch.stack([level.sum(-1) for level in levels], dim=2)

    def fit_one(holdout: Holdout) -> Fit:
        descent = Descent(problem, holdout)
        typical, gain = center.new_zeros(depth, rank), center.new_ones(depth, rank)

        def forward(p: Parameters, rows: Tensor) -> Pieces:
            for piece, tokens, mask in activations.padded(rows):
                standard = (features(p, tokens, mask) - typical) * gain
                outputs = standard.flatten(2) @ p["weight"].flatten(2).mT + p["bias"][:, None]
                if "linear" in p:
                    means = (activations.mean[piece] - center) * scale
                    outputs = outputs + means @ p["linear"].mT
                yield piece, outputs, None

        def freeze(p: Parameters) -> Form:
            weight = p["weight"] * gain
            return SignatureForm(
                center=center,
                bias=p["bias"] - (weight * typical).sum((1, 2)),
                functionals=p["functionals"] * scale,
                offsets=p.get("offsets", torch.zeros_like(typical)),
                weight=weight,
                linear=p.get("linear", center.new_zeros(len(weight), width)) * scale,
            )

        if problem.recipe == "fixed":
            start = {
                # Of norm about √D, since products of smaller numbers would not start to learn.
                "functionals": descent.draw(depth, rank, width, fan_in=1),
                "weight": descent.draw(problem.num_outputs, depth, rank, fan_in=depth * rank),
                "bias": descent.bias(depth * rank),
            }
            return descent.fixed(start, descent.by_autograd(forward), freeze)

        # Start as the tuned mean probe, with each z a mix of the principal axes, of variance 1.
        basis = Basis.of(problem.train.sample(), center, 4 * rank)
        mixes = descent.draw(depth, rank, len(basis.variances)) * 3**0.5
        start = {"functionals": mixes * basis.variances.rsqrt() @ basis.axes.T / scale}
        start["offsets"] = descent.draw(depth, rank, fan_in=4)
        rows = torch.tensor(spread(problem.num_train, 128), device=activations.device)
        first = {name: tensor[:1] for name, tensor in start.items()}
        seen = torch.cat([features(first, x, mask)[0] for _, x, mask in activations.padded(rows)])
        typical, gain = seen.mean(0), 1 / (seen.std(0, correction=0) + 1e-3)
        linear, start["bias"] = search_linear(problem, holdout, activations.mean).about(center)
        start["linear"] = linear / scale
        start["weight"] = descent.zeros(problem.num_outputs, depth, rank)
        size = float(start["functionals"].square().mean().sqrt())
        rates = {"functionals": 0.05 * size, "offsets": 0.02, "weight": 0.1 / (depth * rank) ** 0.5}
        rates |= {"linear": 0.02 / width**0.5, "bias": 0.02}
        return descent.tuned(start, forward, freeze, rates)

    return problem.for_each_seed(fit_one)
