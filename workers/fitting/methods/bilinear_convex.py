"""The `tuned` fit of L, R and W: solve for Q at full rank, then keep its strongest part.

The held-out rows judge the probe as it will be stored, after that cut.
"""

import torch
from torch import Tensor

from probeserve.probes.forms.bilinear import BilinearForm
from workers.fitting.calibration import calibrated
from workers.fitting.moments.search import FullRank, MomentKernels
from workers.fitting.problem import Fit, Holdout, Problem
from workers.fitting.solvers.convex import search_linear
from workers.fitting.solvers.kernel_search import search_kernels


def fit_convex(form_class: type[BilinearForm], problem: Problem, rank: int) -> list[Fit]:
    shared = MomentKernels(problem)
    ranks = sorted({rank, max(rank // 4, 1), max(rank // 16, 1)})

    def freeze(full: FullRank, left: Tensor, right: Tensor, weight: Tensor) -> BilinearForm:
        bias = full.bias - (weight * (left @ full.typical @ right.T)).sum((1, 2))
        return form_class(
            shared.center, bias, left @ full.axes.T, right @ full.axes.T, weight, full.linear
        )

    def fit_one(holdout: Holdout) -> Fit:
        linear = search_linear(problem, holdout, problem.activations.mean)
        found = search_kernels(problem, holdout, shared.by_whitening, linear)
        by_model = []
        for model in range(holdout.num_models):
            problem.check_stop()
            full = shared.full_rank(found, model)
            by_model.append([freeze(full, *factors) for factors in factorise(full.matrices, ranks)])

        none = shared.center.new_zeros(1, len(shared.center))
        no_weight = none.new_zeros(problem.num_outputs, 1, 1)

        def plain(m: int) -> BilinearForm:
            bias, weight = linear.bias[m], linear.weight[m]
            return form_class(linear.center, bias, none, none, no_weight, weight)

        fits = [linear.calibration.apply(plain, linear.hyperparameters | {"rank": 0})]
        for used, forms in zip(ranks, zip(*by_model, strict=True), strict=True):
            chosen = found.hyperparameters | {"whitening": found.setting, "rank": used}
            fits.append(calibrated(problem, holdout, forms, chosen))
        return min(fits, key=lambda fit: fit.loss)

    return problem.for_each_seed(fit_one)


def factorise(matrices: Tensor, ranks: list[int]) -> list[tuple[Tensor, Tensor, Tensor]]:
    """For each rank r, the L [r, k], R [r, k] and W [K, r, r] with sym(LᵀWR) near Q [K, k, k]."""
    if len(matrices) > 1:  # the classes share the axes along which their matrices are largest
        axes = torch.linalg.eigh(sum(q @ q for q in matrices)).eigenvectors.flip(1).T
        return [(axes[:r], axes[:r], axes[:r] @ matrices @ axes[:r].T) for r in ranks]
    # aaᵀ − bbᵀ = sym((a + b)(a − b)ᵀ), so each row holds one positive and one negative eigenpair.
    values, vectors = torch.linalg.eigh(matrices[0])
    up = (vectors * values.clamp(min=0).sqrt()).flip(1).T
    down = (vectors * (-values).clamp(min=0).sqrt()).T
    identity = torch.eye(len(values), device=matrices.device)[None]
    return [((up + down)[:r], (up - down)[:r], identity[:, :r, :r]) for r in ranks]
