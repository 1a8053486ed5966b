"""Fitting `last` and `mean`."""

from torch import Tensor

from probeserve.probes.forms.linear import LastForm, MeanForm
from schemas.specs import LastSpec, MeanSpec
from workers.fitting.problem import Fit, Problem, Split
from workers.fitting.solvers import descent
from workers.fitting.solvers.convex import search_linear


def fit(spec: LastSpec | MeanSpec, problem: Problem) -> list[Fit]:
    form = LastForm if spec.method == "last" else MeanForm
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
