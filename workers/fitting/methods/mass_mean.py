"""`mass_mean`: the difference of class means, optionally over the within-class covariance."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from probeserve.probes.forms.linear import MeanForm
from probeserve.probes.heads import Head
from schemas.specs import MassMeanSpec
from workers.fitting.calibration import calibrated
from workers.fitting.problem import Fit, Holdout, Problem

# Added to the covariance, in units of its mean variance. `fixed` takes the first.
_SHRINKAGES = (1.0, 0.01, 0.1, 10.0, 100.0)


def fit(spec: MassMeanSpec, problem: Problem) -> list[Fit]:
    shrinkages = _SHRINKAGES if spec.corrected else (None,)

    def fit_one(holdout: Holdout) -> Fit:
        if problem.recipe == "fixed":
            form = _solve(problem, holdout.trains_on[0], shrinkages[0])
            return problem.uncalibrated(holdout, form)
        fits = []
        for shrinkage in shrinkages:
            forms = [_solve(problem, rows, shrinkage) for rows in holdout.trains_on]
            chosen = {"shrinkage": shrinkage} if shrinkage else {}
            fits.append(calibrated(problem, holdout, forms, chosen))
        return min(fits, key=lambda found: found.loss)

    return problem.for_each_seed(fit_one)


def _solve(problem: Problem, trains_on: Tensor, shrinkage: float | None) -> MeanForm:
    x, targets = problem.activations.mean[trains_on > 0].double(), problem.targets[trains_on > 0]
    center, forms = x.mean(0).float(), []
    for question in problem.head.questions(targets):
        problem.check_stop()
        forms.append(_of_classes(question.head, x[question.rows], question.targets, shrinkage))
    bias = torch.cat([form.terms(center[None])[0] + form.bias for form in forms])
    return MeanForm(center, bias, torch.cat([form.weight for form in forms]))


def _of_classes(head: Head, x: Tensor, classes: Tensor, shrinkage: float | None) -> MeanForm:
    hot = one_hot(classes, len(head.labels)).double()
    center, counts = x.mean(0), hot.sum(0).clamp(min=1)
    means = hot.T @ (x - center) / counts[:, None]
    residuals = x - center - hot @ means
    # Keeps the probe finite where a class's texts are all the same.
    floor = 1e-4 * means.square().mean() + 1e-10 * center.square().mean() + 1e-30
    weight = means
    if shrinkage:
        within = residuals.T @ residuals / len(x)
        within.diagonal().add_(shrinkage * within.diagonal().mean() + floor)
        weight = torch.linalg.solve(within, means.T).T
    # The scale at which, were the classes Gaussian, the outputs would be log-odds.
    noise = (residuals @ weight.T).square().mean(0).sum() + floor * weight.square().sum()
    weight = weight * (weight * means).sum() / (noise + 1e-300)
    bias = counts.log() - (weight * means).sum(1) / 2
    tensors = center, head.from_logits(bias), head.from_logits(weight)
    return MeanForm(*(x.float() for x in tensors))
