"""`signature`: for each m up to `depth`, the mean over t₁ < … < t_m of Π_k z_k(t_k).

z_k(t) = w_k·(x_t − c) + o_k, for `rank` such products. Under `fixed`, c and o are zero.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from schemas.specs import SignatureSpec
from workers.fitting.basis import Basis
from workers.fitting.problem import Fit, Problem, Split
from workers.fitting.solvers import descent
from workers.fitting.solvers.convex import search_linear
from workers.probes.base import Probe
from workers.probes.texts import spread


def _steps(z: Tensor, lengths: Tensor) -> list[Tensor]:
    """Each z_m times C(T, m − 1) / C(T, m), so that no sum grows with the text."""
    return [z_m * (m / (lengths - m + 1).clamp(min=1)) for m, z_m in enumerate(z.unbind(-3), 1)]


def _before(x: Tensor) -> Tensor:
    """The exclusive cumulative sum over positions, which come last."""
    return torch.nn.functional.pad(x[..., :-1].cumsum(-1), (1, 0))


def tuple_means(z: Tensor, lengths: Tensor) -> list[Tensor]:
    """z [..., depth, rank, T], zero where padded. For each m, the tuples that end at each t."""
    first, *rest = _steps(z, lengths)
    levels = [first]
    for step in rest:
        levels.append(step * _before(levels[-1]))
    return levels


@dataclass(frozen=True)
class SignatureProbe(Probe):
    form = "signature"
    output_weights = ("weight", "linear")

    functionals: Tensor  # w [depth, rank, D]
    offsets: Tensor  # o [depth, rank]
    weight: Tensor  # [K, depth, rank]
    linear: Tensor  # [K, D]

    def _z(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.functionals @ x.T + self.offsets[..., None], x.new_full((), len(x))

    def output(self, tokens: Tensor) -> Tensor:
        x = tokens - self.center
        features = torch.stack([level.sum(-1) for level in tuple_means(*self._z(x))])
        return (self.weight * features).sum((1, 2)) + self.linear @ x.mean(0) + self.bias

    def contributions(self, tokens: Tensor) -> Tensor:
        """Each tuple's term is shared equally among its tokens."""
        x = tokens - self.center
        steps, levels = _steps(*self._z(x)), tuple_means(*self._z(x))
        shares = x @ self.linear.T / len(x)
        for k, weight in enumerate(self.weight):
            onward = torch.zeros_like(levels[0])  # the worth of every way to go on from t
            for m in reversed(range(len(levels))):
                worth = weight[m, :, None] / (m + 1) + onward
                shares[:, k] += (levels[m] * worth).sum(0)
                onward = _before((steps[m] * worth).flip(-1)).flip(-1)
        return shares


def fit(spec: SignatureSpec, problem: Problem) -> list[Fit]:
    texts, depth, rank, width = problem.texts, spec.depth, spec.rank, problem.texts.width
    center, scale = problem.standardisation()

    def features(p: descent.Parameters, tokens: Tensor, mask: Tensor) -> Tensor:
        """[M, B, depth, rank]."""
        z = torch.einsum("mkrd,btd->mbkrt", p["functionals"] * scale, tokens - center)
        if "offsets" in p:
            z = z + p["offsets"][:, None, ..., None]
        levels = tuple_means(z * mask[:, None, None], mask.sum(1)[:, None, None])
        return torch.stack([level.sum(-1) for level in levels], dim=2)

    def fit_one(split: Split) -> Fit:
        draw = descent.Initialiser(problem, split)
        typical, gain = center.new_zeros(depth, rank), center.new_ones(depth, rank)

        def forward(p: descent.Parameters, rows: Tensor) -> descent.Pieces:
            for piece, tokens, mask in texts.padded(rows):
                standard = (features(p, tokens, mask) - typical) * gain
                outputs = standard.flatten(2) @ p["weight"].flatten(2).mT + p["bias"][:, None]
                if "linear" in p:
                    outputs = outputs + ((texts.mean[piece] - center) * scale) @ p["linear"].mT
                yield piece, outputs, None

        def freeze(p: descent.Parameters) -> Probe:
            weight = p["weight"] * gain
            return SignatureProbe(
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
                "functionals": draw(depth, rank, width, fan_in=1),
                "weight": draw(problem.num_outputs, depth, rank, fan_in=depth * rank),
                "bias": draw.bias(depth * rank),
            }
            learned = descent.run_fixed(problem, draw, start, forward)
            return problem.uncalibrated(split, freeze(learned))

        # Start as the tuned mean probe, with each z a mix of the principal axes, of variance 1.
        basis = Basis.of(problem.train.sample(), center, 4 * rank)
        mixes = draw(depth, rank, len(basis.variances)) * 3**0.5
        start = {"functionals": mixes * basis.variances.rsqrt() @ basis.axes.T / scale}
        start["offsets"] = draw(depth, rank, fan_in=4)
        rows = torch.tensor(spread(problem.num_train, 128), device=texts.device)
        first = {name: tensor[:1] for name, tensor in start.items()}
        seen = torch.cat([features(first, x, mask)[0] for _, x, mask in texts.padded(rows)])
        typical, gain = seen.mean(0), 1 / (seen.std(0, correction=0) + 1e-3)
        linear, start["bias"] = search_linear(problem, split, texts.mean).about(center)
        start["linear"] = linear / scale
        start["weight"] = draw.zeros(problem.num_outputs, depth, rank)
        size = float(start["functionals"].square().mean().sqrt())
        rates = {"functionals": 0.05 * size, "offsets": 0.02, "weight": 0.1 / (depth * rank) ** 0.5}
        rates |= {"linear": 0.02 / width**0.5, "bias": 0.02}
        return descent.run_tuned(problem, draw, start, forward, rates, freeze)

    return problem.for_each_seed(fit_one)
