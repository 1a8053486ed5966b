"""Fitting `attention` by descent."""

import torch
from torch import Tensor

from probeserve.probes.forms.attention import BoundedAttentionForm
from probeserve.probes.forms.base import Form
from schemas.specs import AttentionSpec
from workers.fitting.problem import Fit, Holdout, Problem
from workers.fitting.solvers.convex import search_linear
from workers.fitting.solvers.descent import Descent, Parameters, Pieces


def fit(spec: AttentionSpec, problem: Problem) -> list[Fit]:
    activations, heads, width = problem.activations, spec.heads, problem.activations.width
    center, scale = problem.standardisation()
    longest = max(activations.lengths)
    per_position = 1 if problem.recipe == "fixed" else 1 / longest

    def forward(p: Parameters, rows: Tensor) -> Pieces:
        for piece, tokens, mask in activations.padded(rows):
            x = (tokens - center) * scale
            t = torch.arange(x.shape[1], device=x.device) * per_position
            scores = torch.einsum("btd,mhd->bmht", x, p["query"]) + p["position"][..., None] * t
            weights = scores.masked_fill(~mask[:, None, None], -torch.inf).softmax(-1)
            pooled = torch.einsum("bmht,btd->bmhd", weights, x)
            outputs = torch.einsum("bmhd,mhkd->mbk", pooled, p["value"])
            yield piece, outputs + p["bias"][:, None], None

    def freeze(p: Parameters) -> Form:
        query, position, value = (
            p["query"] * scale,
            p["position"] * per_position,
            p["value"] * scale,
        )
        length = center.new_tensor(longest)
        return BoundedAttentionForm(center, p["bias"], query, position, value, length)

    def fit_one(holdout: Holdout) -> Fit:
        descent = Descent(problem, holdout)
        start = {
            "query": descent.zeros(heads, width),
            "position": descent.zeros(heads),
            "value": descent.draw(heads, problem.num_outputs, width),
            "bias": descent.bias(width),
        }
        if problem.recipe == "fixed":
            return descent.fixed(start, descent.by_autograd(forward), freeze)
        # Start as the tuned mean probe. The noise cancels over heads, but lets them part ways.
        weight, start["bias"] = search_linear(problem, holdout, activations.mean).about(center)
        noise = start["value"] - start["value"].mean(1, keepdim=True)
        start["value"] = weight[:, None] / (scale * heads) + noise
        rates = dict.fromkeys(start, 0.3 / width**0.5) | {"position": 0.05}
        return descent.tuned(start, forward, freeze, rates)

    return problem.for_each_seed(fit_one)
