"""b + w·(x − c) on one vector per text: what `last` and `mean` share."""

from dataclasses import dataclass

from torch import Tensor

from workers.fitting.problem import Fit, Problem, Split
from workers.fitting.solvers import descent
from workers.fitting.solvers.convex import search_linear
from workers.probes.base import Axis, Probe, linear_axes
from workers.probes.texts import Texts


@dataclass(frozen=True)
class LinearProbe(Probe):
    output_weights = ("weight",)

    weight: Tensor  # [K, D]

    def terms(self, vectors: Tensor) -> Tensor:
        return (vectors - self.center) @ self.weight.T

    def outputs(self, texts: Texts) -> Tensor:
        return self.terms(getattr(texts, self.reads)) + self.bias

    def axes(self, sample: Tensor) -> list[Axis]:
        return linear_axes(self.weight, sample)


def fit_linear(form: type[LinearProbe], problem: Problem) -> list[Fit]:
    vectors: Tensor = getattr(problem.texts, form.reads)

    def fixed(split: Split) -> Fit:
        scale, width = problem.unit_scale, problem.texts.width
        draw = descent.Initialiser(problem, split)
        start = {"weight": draw(problem.num_outputs, width), "bias": draw.bias(width)}

        def forward(p: descent.Parameters, rows: Tensor) -> descent.Pieces:
            yield rows, (vectors[rows] * scale) @ p["weight"].mT + p["bias"][:, None], None

        p = descent.run_fixed(problem, draw, start, forward, linear=True)
        probe = form(vectors.new_zeros(width), p["bias"], p["weight"] * scale)
        return problem.uncalibrated(split, probe)

    def tuned(split: Split) -> Fit:
        best = search_linear(problem, split, vectors)
        probe = form(best.center, best.bias[-1], best.weight[-1])
        return best.calibration.apply(probe, best.hyperparameters)

    return problem.for_each_seed(fixed if problem.recipe == "fixed" else tuned)
