"""Fitting `moment_kernel`."""

from probeserve.probes.forms.moment import MomentForm
from schemas.specs import MomentKernelSpec
from workers.fitting.moments.search import MomentKernels
from workers.fitting.problem import Fit, Holdout, Problem
from workers.fitting.solvers.convex import search_linear
from workers.fitting.solvers.kernel_search import fit_fixed, search_kernels


def fit(spec: MomentKernelSpec, problem: Problem) -> list[Fit]:
    shared = MomentKernels(problem, spec.landmarks)

    def fit_one(holdout: Holdout) -> Fit:
        if problem.recipe == "fixed":
            found = fit_fixed(problem, holdout, 0, shared.by_whitening[0])
        else:
            linear = search_linear(problem, holdout, problem.activations.mean)
            found = search_kernels(problem, holdout, shared.by_whitening, linear)

        def form(model: int) -> MomentForm:
            full = shared.full_rank(found, model)
            bias = full.bias - (full.matrices * full.typical).sum((1, 2))
            return MomentForm(shared.center, bias, full.axes, full.matrices, full.linear)

        return found.finish(problem, holdout, form, "whitening")

    return problem.for_each_seed(fit_one)
