"""Fits as plain tensors, to pass from a helper to the job's worker through the cache."""

import json

import torch
from torch import Tensor

from probeserve.probes.forms.base import Form
from workers.fitting.problem import Fit, Problem
from workers.training.trials import Fitted


def pack(fitted: Fitted, with_folds: bool) -> dict[str, Tensor]:
    """The folds' own forms go along only where something will read them."""
    tensors: dict[str, Tensor] = {}
    by_seed = []
    for seed, (fit, holdout) in enumerate(zip(fitted.fits, fitted.problem.holdouts, strict=True)):
        forms = [fit.form]
        if fit.by_model and (with_folds or fit.form.gains_by_averaging):
            forms += map(fit.by_model, range(holdout.num_models))
        tensors |= {f"{seed}.{at}": _as_tensor(form.to_bytes()) for at, form in enumerate(forms)}
        if fit.validation is not None:
            tensors[f"{seed}.validation"] = fit.validation.cpu().contiguous().clone()
        by_seed.append((len(forms), fit.hyperparameters, fit.loss))
    facts = json.dumps([by_seed, fitted.seconds, fitted.problem.memory_cuts])
    return tensors | {"facts": _as_tensor(facts.encode())}


def unpack(tensors: dict[str, Tensor], problem: Problem) -> Fitted:
    by_seed, seconds, memory_cuts = json.loads(_as_bytes(tensors["facts"]))
    problem.memory_cuts.update(memory_cuts)
    device, fits = problem.activations.device, []
    for seed, (count, hyperparameters, loss) in enumerate(by_seed):
        stored = (_as_bytes(tensors[f"{seed}.{at}"]) for at in range(count))
        form, *models = (Form.from_bytes(data, device) for data in stored)
        validation = tensors.get(f"{seed}.validation")
        validation = None if validation is None else validation.to(device, copy=True)
        by_model = models.__getitem__ if models else None
        fits.append(Fit(form, validation, hyperparameters, loss, by_model))
    return Fitted(fits, problem, seconds)


def _as_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def _as_bytes(tensor: Tensor) -> bytes:
    return tensor.numpy().tobytes()
