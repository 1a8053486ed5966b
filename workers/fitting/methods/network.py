"""Fitting a blend's own member: attention over a small network, by descent."""

import torch
from torch import Tensor

from probeserve.probes.forms.base import Form
from probeserve.probes.forms.network import NetworkForm, normalised
from schemas.specs import BlendSpec
from workers.fitting.problem import Fit, Holdout, Problem
from workers.fitting.solvers.descent import Descent, Parameters, Pieces
from workers.fitting.solvers.products import weigh_rows

_UNITS, _HEADS = 16, 4
_RATE = 0.05
_SMOOTHING = 0.9
_CHANNELS_HIDDEN = 0.3  # in each step; without it the units learn the rows in a few epochs


def fit(spec: BlendSpec, problem: Problem) -> list[Fit]:
    activations, width = problem.activations, problem.activations.width
    sample = problem.train.sample()
    center, deviation = sample.mean(0), sample.std(0, correction=0)
    gain = 1 / (deviation + 0.01 * deviation.mean() + 1e-12)

    def freeze(p: Parameters) -> Form:
        position = p["query"].new_zeros(_HEADS)
        return NetworkForm(
            center, p["bias"], p["query"], position, p["value"], gain, p["units"], p["offsets"]
        )

    def fit_one(holdout: Holdout) -> Fit:
        descent = Descent(problem, holdout)

        def forward(p: Parameters, rows: Tensor) -> Pieces:
            # Drawn once a minibatch, so that its pieces do not change the fit.
            kept = descent.dropout(_CHANNELS_HIDDEN, width) if torch.is_grad_enabled() else 1
            for piece, tokens, mask in activations.padded(rows):
                z = normalised(tokens, center, gain).flatten(0, 1)
                sums = weigh_rows((p["units"] * kept).flatten(0, 1), z).unflatten(0, (-1, _UNITS))
                units = (sums + p["offsets"][..., None]).relu()  # [M, U, B·T]
                scores = (p["query"] @ units).unflatten(2, mask.shape)
                weights = scores.masked_fill(~mask, -torch.inf).softmax(-1)  # [M, H, B, T]
                pooled = torch.einsum("mhbt,mubt->mbhu", weights, units.unflatten(2, mask.shape))
                outputs = torch.einsum("mbhu,mhku->mbk", pooled, p["value"])
                yield piece, outputs + p["bias"][:, None], None

        def draw_apart(*shape: int, fan_in: int | None = None) -> Tensor:
            """Folds that start apart gain more from being averaged."""
            draws = [descent.draw(*shape, fan_in=fan_in)[0] for _ in range(holdout.num_models)]
            return torch.stack(draws)

        start = {
            "units": draw_apart(_UNITS, width),
            "offsets": descent.zeros(_UNITS),
            "query": descent.zeros(_HEADS, _UNITS),
            "value": draw_apart(_HEADS, problem.num_outputs, _UNITS, fan_in=_HEADS * _UNITS),
            "bias": descent.zeros(problem.num_outputs),
        }
        rates = dict.fromkeys(start, _RATE) | {"units": _RATE / width**0.5}
        return descent.tuned(start, forward, freeze, rates, _SMOOTHING)

    return problem.for_each_seed(fit_one)
