"""Fitting `moment_kernel`."""

from probeserve.probes.forms.moment import MomentForm
from schemas.specs import MomentKernelSpec
from workers.fitting.moments.search import MomentKernels
from workers.fitting.problem import Fit, Problem, Split
from workers.fitting.solvers.convex import search_linear
from workers.fitting.solvers.kernel_search import fit_fixed, search_kernels


def fit(spec: MomentKernelSpec, problem: Problem) -> list[Fit]:
    shared = MomentKernels(problem, spec.landmarks)

    def fit_one(split: Split) -> Fit:
        if problem.recipe == "fixed":
            found = fit_fixed(problem, split, 0, shared.by_whitening[0])
        else:
            linear = search_linear(problem, split, problem.texts.mean)
            found = search_kernels(problem, split, shared.by_whitening, linear)
        full = shared.fold(found, -1)
        bias = full.bias - (full.forms * full.typical).sum((1, 2))
        probe = MomentForm(shared.center, bias, full.axes, full.forms, full.linear)
        return found.finish(problem, split, probe, "whitening")

    return problem.for_each_seed(fit_one)
