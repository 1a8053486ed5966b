"""Fits on made-up activations. Needs no service, so it runs on any box."""

import random

import torch
from torch import Tensor

from benchmarks.baselines import pair_by_pair, token_loop_epoch_seconds
from benchmarks.report import Row, seconds
from probeserve.probes.heads.classes import TwoClasses
from schemas.specs import CovarianceSpec
from workers.activations.layer import Activations
from workers.fitting.methods import covariance
from workers.fitting.moments.grams import cheaper_gram
from workers.fitting.problem import Holdout, Problem
from workers.fitting.solvers.descent import FIXED_EPOCHS

TEXTS, TOKENS, SEEDS = 1000, 300, 5


def _make_up(width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    generator, labels = torch.Generator().manual_seed(0), torch.arange(TEXTS) % 2
    tokens = torch.randn(TEXTS, TOKENS, width, generator=generator)
    tokens += torch.randn(TEXTS, 1, width, generator=generator) / 4 + 0.5
    tokens[..., 0] += labels[:, None] / 2
    return tokens.div_(width**0.5).to(device), labels.to(device)


def _pose(tokens: Tensor, labels: Tensor) -> Problem:
    holdouts = [Holdout.marked(seed, TEXTS, TEXTS, tokens.device) for seed in range(SEEDS)]
    return Problem(
        Activations.of(tokens.unbind()), labels, TwoClasses(["0", "1"]), TEXTS, holdouts, "fixed"
    )


def fixed_fit(width: int, device: torch.device) -> Row:
    tokens, labels = _make_up(width, device)
    before = token_loop_epoch_seconds(tokens, labels)
    ours = seconds(lambda: covariance.fit(CovarianceSpec(), _pose(tokens, labels)))
    plain = (before + token_loop_epoch_seconds(tokens, labels)) / 2 * FIXED_EPOCHS * SEEDS
    name = "`fixed` covariance fit: 1,000 texts of 300 tokens, five seeds"
    return Row(name, f"{ours:.1f} s", f"token loop, {plain:.0f} s", f"{plain / ours:.1f}×", "15×")


def gram_matrix(width: int, device: torch.device) -> Row:
    tokens, labels = _make_up(width, device)
    problem, rows, made = _pose(tokens, labels), list(range(TEXTS)), []
    way, gains = cheaper_gram(problem.activations.lengths, rows, width), [tokens.new_ones(width)]
    ours = seconds(lambda: made.append(way(problem, rows, lambda x: x, gains).kernels[0]), 3)

    generator = random.Random(0)
    pairs = [(generator.choice(rows), generator.choice(rows)) for _ in range(2000)]
    plain = seconds(lambda: pair_by_pair(tokens, pairs), 3) / len(pairs) * TEXTS * (TEXTS + 1) / 2
    # Ours is of centred moments, which keeps distances.
    distance = pair_by_pair(tokens, [(0, 0), (1, 1), (0, 1)]) @ tokens.new_tensor([1, 1, -2])
    found = made[0][0, 0] + made[0][1, 1] - 2 * made[0][0, 1]
    torch.testing.assert_close(found, distance, rtol=1e-3, atol=0)
    name = "Moment-kernel Gram matrix, 1,000 texts"
    return Row(name, f"{ours:.1f} s", f"pair by pair, {plain:.0f} s", f"{plain / ours:.0f}×", "50×")
