"""Fitting `covariance`, and `quadratic`: the same fit on one token, the mean."""

from dataclasses import replace

from probeserve.probes.forms.covariance import CovarianceForm, RootCovarianceForm, matrix_root
from probeserve.probes.forms.quadratic import QuadraticForm
from schemas.specs import CovarianceSpec, QuadraticSpec
from workers.fitting.methods.bilinear_convex import fit_convex
from workers.fitting.methods.bilinear_descent import fit_by_descent
from workers.fitting.problem import Fit, Problem


def fit(spec: CovarianceSpec, problem: Problem) -> list[Fit]:
    rank, reconstruction = spec.rank, spec.reconstruction_weight
    if spec.normalize == "sqrt":
        return fit_by_descent(RootCovarianceForm, problem, rank, reconstruction, matrix_root)
    if problem.recipe == "fixed" or reconstruction:
        return fit_by_descent(CovarianceForm, problem, rank, reconstruction)
    return fit_convex(CovarianceForm, problem, rank)


def fit_quadratic(spec: QuadraticSpec, problem: Problem) -> list[Fit]:
    on_means = replace(problem, activations=problem.activations.as_means())
    solve = fit_by_descent if problem.recipe == "fixed" else fit_convex
    return solve(QuadraticForm, on_means, spec.rank)
