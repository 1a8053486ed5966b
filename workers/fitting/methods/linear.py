"""Fitting `last` and `mean`."""

from torch import Tensor

from probeserve.probes.forms.linear import LastForm, MeanForm
from schemas.specs import LastSpec, MeanSpec
from workers.fitting.problem import Fit, Holdout, Problem
from workers.fitting.solvers import descent
from workers.fitting.solvers.convex import search_linear


def fit(spec: LastSpec | MeanSpec, problem: Problem) -> list[Fit]:
    form_class = LastForm if spec.method == "last" else MeanForm
    vectors: Tensor = getattr(problem.activations, form_class.reads)

    def fixed(holdout: Holdout) -> Fit:
        scale, width = problem.unit_scale, problem.activations.width
        draw = descent.Initialiser(problem, holdout)
        start = {"weight": draw(problem.num_outputs, width), "bias": draw.bias(width)}

        def forward(p: descent.Parameters, rows: Tensor) -> descent.Pieces:
            yield rows, (vectors[rows] * scale) @ p["weight"].mT + p["bias"][:, None], None

        p = descent.run_fixed(problem, draw, start, forward, linear=True)
        form = form_class(vectors.new_zeros(width), p["bias"], p["weight"] * scale)
        return problem.uncalibrated(holdout, form)

    def tuned(holdout: Holdout) -> Fit:
        best = search_linear(problem, holdout, vectors)
        form = form_class(best.center, best.bias[-1], best.weight[-1])
        return best.calibration.apply(form, best.hyperparameters)

    return problem.for_each_seed(fixed if problem.recipe == "fixed" else tuned)
