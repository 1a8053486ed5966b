"""A blend: shares for some fits, chosen on their held-out predictions."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from probeserve.probes.forms.base import Form
from probeserve.probes.forms.blend import BlendForm
from probeserve.probes.heads import Head
from schemas.specs import MAX_BLEND_LAYERS
from workers.fitting.calibration import calibrate
from workers.fitting.problem import Fit, Holdout, Problem

_MOST_MEMBERS = 12
_EVENNESS = 4.0  # in rows: how hard the shares are drawn towards equal ones
_LEAST_SHARE = 0.04


class Member(NamedTuple):
    """One spec at one layer. Its lists have an entry for each seed."""

    name: str
    layer: int
    forms: list[Form]  # each the average of its folds
    validation: list[Tensor]
    loss: float

    @classmethod
    def of(cls, name: str, layer: int, fits: Sequence[Fit], holdouts: Sequence[Holdout]) -> Self:
        forms = [_averaged(fit, holdout) for fit, holdout in zip(fits, holdouts, strict=True)]
        validation = [fit.validation for fit in fits if fit.validation is not None]
        return cls(name, layer, forms, validation, fits[0].loss)


class Blender:
    """Gathers a job's best fits as they end, in any order, and then weighs them."""

    def __init__(self) -> None:
        self._ranked: list[tuple[Member, int]] = []

    def offer(self, name: str, layer: int, fits: list[Fit], problem: Problem, rank: int) -> None:
        """`rank` breaks ties."""
        if fits[0].form.explains:
            self._ranked.append((Member.of(name, layer, fits, problem.holdouts), rank))
            self._ranked.sort(key=lambda pair: (pair[0].loss, pair[1]))
            del self._ranked[_MOST_MEMBERS:]

    def own_layers(self, available: Sequence[int]) -> list[int]:
        """Where it fits a member of its own: the best layers, or with no other fit the middle."""
        layers = sorted(available)
        middle = sorted({layers[len(layers) * quarter // 4] for quarter in (1, 2, 3)})
        return _best_layers([member for member, _ in self._ranked]) or middle

    def own_member(self, layer: int, fits: list[Fit], problem: Problem) -> Member:
        return Member.of("network", layer, fits, problem.holdouts)

    def combine(self, own: list[Member], problem: Problem) -> tuple[list[Fit], list[int]]:
        return blend(problem, [member for member, _ in self._ranked] + own)


def _best_layers(members: Sequence[Member]) -> list[int]:
    by_loss = sorted(members, key=lambda member: member.loss)
    return list(dict.fromkeys(member.layer for member in by_loss))[:MAX_BLEND_LAYERS]


def blend(problem: Problem, candidates: Sequence[Member]) -> tuple[list[Fit], list[int]]:
    """A fit for each seed, and their layers. The first seed chooses the members for all."""
    layers = _best_layers(candidates)
    members = sorted((m for m in candidates if m.layer in layers), key=lambda m: m.loss)
    members = members[:_MOST_MEMBERS]
    shares = _shares(problem, members, 0).amax(1).tolist()
    members = [m for m, share in zip(members, shares, strict=True) if share >= _LEAST_SHARE]
    by_seed = [_shares(problem, members, seed) for seed in range(len(problem.holdouts))]
    by_layer = Counter[int]()
    for member, share in zip(members, by_seed[0].mean(1).tolist(), strict=True):
        by_layer[member.layer] += round(1000 * share)
    layers = [layer for layer, _ in by_layer.most_common()]
    return [_fit(problem, members, layers, *one) for one in enumerate(by_seed)], layers


def _averaged(fit: Fit, holdout: Holdout) -> Form:
    if not (fit.by_model and fit.form.gains_by_averaging):
        return fit.form
    return fit.form.average([fit.by_model(model) for model in range(holdout.num_models)])


def _shares(problem: Problem, members: Sequence[Member], seed: int) -> Tensor:
    """[members, questions]"""
    outputs = torch.stack([member.validation[seed] for member in members]).cpu().double()
    targets = problem.targets[problem.holdouts[seed].validation_rows].cpu()
    questions = problem.head.questions(targets)
    shares = [_weigh(q.head, q.of(outputs), q.targets, problem.check_stop) for q in questions]
    return torch.stack(shares, 1).to(problem.targets.device)


def _weigh(head: Head, outputs: Tensor, targets: Tensor, check_stop: Callable[[], None]) -> Tensor:
    """They sum to 1. Members are calibrated, so equal shares are a good guess to shrink to."""
    logs = outputs.new_zeros(len(outputs), requires_grad=True)  # of shares times one scale
    optimiser = torch.optim.LBFGS([logs], max_iter=50, line_search_fn="strong_wolfe")
    middle = outputs.mean((0, 1))
    unit = head.dispersion(float(head.losses(outputs, targets).mean(1).min()))

    def objective() -> Tensor:
        check_stop()
        optimiser.zero_grad()
        mixed = middle + torch.tensordot(logs.exp() / len(outputs), outputs - middle, 1)
        loss = head.losses(mixed[None], targets).sum() / unit
        unevenness = (logs.softmax(0) * logs.log_softmax(0)).sum()
        total = (loss + _EVENNESS * unevenness + logs.mean().square() / 100) / len(targets)
        total.backward()
        return total.detach()

    optimiser.step(objective)
    return logs.detach().nan_to_num().softmax(0).float()


def _fit(
    problem: Problem, members: Sequence[Member], layers: list[int], seed: int, shares: Tensor
) -> Fit:
    pairs = list(zip(members, shares, strict=True))
    forms = [member.forms[seed].rescaled(share, 0) for member, share in pairs]
    form = BlendForm(
        center=forms[0].center.new_zeros(len(layers) * len(forms[0].center)),
        bias=torch.stack([form.bias for form in forms]).sum(0),
        members=tuple(replace(form, bias=torch.zeros_like(form.bias)) for form in forms),
        slots=tuple(layers.index(member.layer) for member in members),
    )
    outputs = torch.stack([member.validation[seed] * share for member, share in pairs]).sum(0)
    chosen = {f"{member.name}@{member.layer}": float(share.mean()) for member, share in pairs}
    return calibrate(problem, problem.holdouts[seed], outputs).apply(lambda _: form, chosen)
