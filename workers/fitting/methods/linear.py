"""Fitting `last` and `mean`."""

from torch import Tensor

from probeserve.probes.forms.linear import LinearForm
from schemas.specs import LastSpec, MeanSpec
from workers.fitting.problem import Fit, Holdout, Problem
from workers.fitting.solvers.convex import search_linear
from workers.fitting.solvers.descent import Descent, Parameters, Pieces


def fit(form_class: type[LinearForm], spec: LastSpec | MeanSpec, problem: Problem) -> list[Fit]:
    vectors: Tensor = getattr(problem.activations, form_class.reads)

    def fixed(holdout: Holdout) -> Fit:
        scale, width = problem.unit_scale, problem.activations.width
        descent = Descent(problem, holdout)
        start = {"weight": descent.draw(problem.num_outputs, width), "bias": descent.bias(width)}

        def forward(p: Parameters, rows: Tensor) -> Pieces:
            yield rows, (vectors[rows] * scale) @ p["weight"].mT + p["bias"][:, None], None

        def freeze(p: Parameters) -> LinearForm:
            return form_class(vectors.new_zeros(width), p["bias"], p["weight"] * scale)

        return descent.fixed(start, descent.by_autograd(forward), freeze, linear=True)

    def tuned(holdout: Holdout) -> Fit:
        best = search_linear(problem, holdout, vectors)
        return best.calibration.apply(
            lambda m: form_class(best.center, best.bias[m], best.weight[m]), best.hyperparameters
        )

    return problem.for_each_seed(fixed if problem.recipe == "fixed" else tuned)
