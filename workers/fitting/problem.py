"""What a method is given to fit, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from probeserve.probes.forms.base import Form
from probeserve.probes.heads import Head
from probeserve.types import Recipe
from workers.activations.layer import Activations

FormByModel = Callable[[int], Form]  # of a holdout's models; -1 is the one that is kept


@dataclass(frozen=True)
class Holdout:
    """M models that are fitted side by side for one seed. The last one is kept."""

    seed: int
    trains_on: Tensor  # [M, N] 1 where a model learns from a row
    held_out: list[Tensor]  # the rows that validate model 0, model 1, ...

    @classmethod
    def marked(cls, seed: int, num_train: int, num_rows: int, device: torch.device) -> Self:
        """One model, validated on the rows after the first `num_train`, if there are any."""
        rows = torch.arange(num_rows, device=device)
        held_out = [rows[num_train:]] if num_rows > num_train else []
        return cls(seed, (rows < num_train).float()[None], held_out)

    @classmethod
    def crossed(cls, seed: int, folds: Sequence[Sequence[int]], device: torch.device) -> Self:
        """One model without each fold, and then one on every row."""
        held_out = [torch.tensor(fold, device=device) for fold in folds]
        trains_on = torch.ones(len(folds) + 1, sum(map(len, folds)), device=device)
        for model, rows in enumerate(held_out):
            trains_on[model, rows] = 0
        return cls(seed, trains_on, held_out)

    @property
    def num_models(self) -> int:
        return len(self.trains_on)

    @cached_property
    def validation_rows(self) -> Tensor:
        return torch.cat(self.held_out).sort().values

    def join(self, by_model: Sequence[Tensor]) -> Tensor:
        """Each model's outputs on its held-out rows, as [V, K] in row order."""
        return torch.cat(list(by_model))[torch.cat(self.held_out).argsort()]

    def validation(self, outputs: Tensor) -> Tensor:
        """[M, N, K] to [V, K]: each row's output from the model that did not learn from it."""
        return self.join([outputs[model, rows] for model, rows in enumerate(self.held_out)])


@dataclass(frozen=True)
class Fit:
    form: Form
    validation: Tensor | None  # [V, K] in row order
    hyperparameters: dict[str, float] = field(default_factory=dict)
    loss: float = torch.inf  # on the held-out rows, after calibration
    by_model: FormByModel | None = None  # the forms that gave `validation`, if not `form` itself

    def converted(self, convert: Callable[[Form], Form]) -> Self:
        own = self.by_model
        return replace(self, form=convert(self.form), by_model=own and (lambda m: convert(own(m))))


@dataclass(frozen=True)
class Problem:
    activations: Activations  # training rows, then any marked validation rows; never test rows
    targets: Tensor  # [N] class indices or standardised values; [N, K] for categories
    head: Head
    num_train: int
    holdouts: Sequence[Holdout]  # one for each seed
    recipe: Recipe
    positive: int | None = None  # the class that is sought, if one was named
    memory_bytes: int = 4 << 30
    check_stop: Callable[[], None] = lambda: None  # raises if the job must stop
    memory_cuts: dict[str, int] = field(default_factory=dict)  # filled in by `afford`

    @property
    def num_outputs(self) -> int:
        return self.head.num_outputs

    @cached_property
    def train(self) -> Activations:
        return self.activations.subset(range(self.num_train))

    @property
    def unit_scale(self) -> float:
        """Brings the average training token to norm 1."""
        return inverse(self.train.typical_norm)

    def standardisation(self) -> tuple[Tensor, float]:
        """The centre and scale of the tokens under this recipe."""
        center = self.train.mean.mean(0)
        if self.recipe == "fixed":
            return torch.zeros_like(center), self.unit_scale
        return center, inverse((self.train.sample() - center).norm(dim=1).mean())

    def afford(self, what: str, wanted: int, affordable: int) -> int:
        """How many to use. Fewer than wanted make another probe, so that is recorded."""
        if affordable < wanted:
            self.memory_cuts[what] = affordable
        return min(wanted, affordable)

    def for_each_seed(self, fit: Callable[[Holdout], Fit]) -> list[Fit]:
        return [fit(holdout) for holdout in self.holdouts]

    def held_out_outputs(self, holdout: Holdout, forms: Sequence[Form]) -> Tensor:
        """[V, K], from one form for each of the holdout's models."""
        subsets = (self.activations.subset(rows.tolist()) for rows in holdout.held_out)
        return holdout.join([s.outputs(form) for s, form in zip(subsets, forms, strict=False)])

    def uncalibrated(self, holdout: Holdout, form: Form) -> Fit:
        return Fit(form, self.held_out_outputs(holdout, [form]) if holdout.held_out else None)


def inverse(size: Tensor) -> float:
    """A scale that is safe when every input is the same."""
    return 1 / float(size) if size > 1e-12 else 1.0
