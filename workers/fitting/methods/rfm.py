"""Fitting `rfm`: kernel ridge, alternating with M ← the gradients' outer product."""

from collections.abc import Iterator

import torch
from torch import Tensor

from probeserve.probes.forms.rfm import RfmForm, laplace
from schemas.specs import RfmSpec
from workers.fitting.basis import WHITENINGS, Basis
from workers.fitting.calibration import calibrated
from workers.fitting.landmarks import choose_landmarks
from workers.fitting.problem import Fit, Holdout, Problem, inverse

_BANDWIDTH = 4.0  # h, in root mean square distances from the centre
_RIDGES = (0.01, 0.3)


def fit(spec: RfmSpec, problem: Problem) -> list[Fit]:
    means, landmarks = problem.activations.mean, choose_landmarks(problem, spec.landmarks)
    basis = Basis.of(problem.train.mean, problem.train.mean.mean(0))
    is_landmark = torch.zeros(len(means), dtype=torch.bool, device=means.device)
    is_landmark[landmarks] = True
    targets = problem.head.margins(problem.targets)

    def rounds(trains_on: Tensor, root: Tensor, ridge: float) -> Iterator[RfmForm]:
        """The probe after 0, 1, ... updates of M."""
        rows = trains_on > 0
        x, y, chosen = means[rows] - basis.center, targets[rows], is_landmark[rows]
        while True:
            problem.check_stop()
            root = root * inverse((x @ root).square().sum(1).mean().sqrt()) / _BANDWIDTH
            z = x @ root
            weight = _solve_known(z, chosen, y - y.nanmean(0), ridge)
            form = RfmForm(basis.center, y.nanmean(0), root, z[chosen], weight)
            yield form
            values, vectors = torch.linalg.eigh(form.outer_product(form.points)[0])
            root = (vectors * values.clamp(min=0).sqrt())[:, -root.shape[1] :]

    def fixed(holdout: Holdout) -> Fit:
        forms = rounds(holdout.trains_on[0], basis.axes, _RIDGES[0])
        *_, form = (next(forms) for _ in range(spec.iterations + 1))
        return problem.uncalibrated(holdout, form)

    def until_no_gain(holdout: Holdout, whitening: float, ridge: float) -> Fit:
        start = basis.axes * basis.gains(whitening)
        by_model = [rounds(rows, start, ridge) for rows in holdout.trains_on]

        def advance(iterations: int) -> Fit:
            chosen = {"whitening": whitening, "ridge": ridge, "iterations": iterations}
            return calibrated(problem, holdout, [next(model) for model in by_model], chosen)

        best = advance(0)
        for found in map(advance, range(1, spec.iterations + 1)):
            if found.loss >= best.loss:
                break
            best = found
        return best

    def tuned(holdout: Holdout) -> Fit:
        fits = (until_no_gain(holdout, w, ridge) for w in WHITENINGS for ridge in _RIDGES)
        return min(fits, key=lambda found: found.loss)

    return problem.for_each_seed(fixed if problem.recipe == "fixed" else tuned)


def _solve_known(z: Tensor, is_landmark: Tensor, y: Tensor, ridge: float) -> Tensor:
    """[K, landmarks]. Outputs that are known on the same rows share one solve."""
    weight = z.new_zeros(y.shape[1], int(is_landmark.sum()))
    patterns, owners = y.isfinite().T.unique(dim=0, return_inverse=True)
    for at, known in enumerate(patterns):
        outputs, points = (owners == at).nonzero(), z[is_landmark & known]
        own = _solve(z[known], points, y[known][:, outputs[:, 0]], ridge)
        weight[outputs, known[is_landmark].nonzero()[:, 0]] = own
    return weight


def _solve(z: Tensor, points: Tensor, y: Tensor, ridge: float) -> Tensor:
    among = laplace(points, points)
    identity = torch.eye(len(points), dtype=among.dtype, device=z.device)
    if len(points) == len(z):
        system, right = among + ridge * identity, y.double()
    else:  # the same objective, over functions that the landmarks span
        system, right = ridge * among + 1e-7 * identity, among.new_zeros(len(points), y.shape[1])
        for part, values in zip(z.split(2048), y.split(2048), strict=True):
            kernel = laplace(part, points)
            system += kernel.T @ kernel
            right += kernel.T @ values.double()
    return torch.cholesky_solve(right, torch.linalg.cholesky(system)).T.float()
