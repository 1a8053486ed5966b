"""Whole jobs in this process, where a fit can be made to fail and memory to run short."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from probeserve.probes.weights import Weights
from schemas.specs import MeanSpec
from tests.support.api import make_rows
from workers.activations.cache import ActivationCache
from workers.fitting.methods.registry import METHODS


def codes(job):
    return {warning.code for warning in job.warnings}


def diverging(spec, problem):
    (found,) = METHODS["mean"].fit(MeanSpec(), problem)
    return [replace(found, form=found.form.rescaled(torch.nan, 0))]


@pytest.mark.parametrize(
    ("fit", "code"),
    [
        (diverging, "fit_diverged"),
        (lambda *_: torch.linalg.cholesky(-torch.eye(2)), "fit_diverged"),
        (lambda *_: torch.empty(1 << 50), "out_of_memory"),
    ],
    ids=["not finite", "singular", "too large"],
)
def test_a_fit_that_fails_is_reported_and_the_rest_are_kept(worker, monkeypatch, fit, code):
    monkeypatch.setitem(METHODS, "last", METHODS["last"]._replace(fit=fit))
    job = worker.train(["mean", "last", "mass_mean"], layers=[1, 2])
    assert (job.status, job.attempts, "fit_failed" in codes(job)) == ("succeeded", 1, True)
    assert [worker.stored(p.id).card["method"] for p in job.result.probes] == [
        "mean",
        "mass_mean",
    ] * 2
    failed = [(f.spec_index, f.layers, f.error.code) for f in job.result.failed_fits]
    assert failed == [(1, [1], code), (1, [2], code)]
    alone = worker.train(["last"])
    assert (alone.status, alone.error.code, alone.error.field) == ("failed", code, "specs[0]")


@pytest.mark.parametrize(
    ("error", "code"), [(torch.OutOfMemoryError, "out_of_memory"), (IndexError, "internal_error")]
)
def test_a_row_that_the_model_cannot_take_is_that_rows_error(worker, error, code):
    probe, forward = worker.train(["mean"]).result.best_probe, worker.model.forward

    def cramped(windows, layers):
        if any(len(window.ids) > 30 for window in windows):
            raise error
        return forward(windows, layers)

    cramped.max_padding, worker.model.forward = None, cramped
    long = {"text": " cold" * 40}
    job, rows = worker.score(probe, [*make_rows(5), long, *make_rows(3)])
    assert (job.status, job.result.num_errors) == ("succeeded", 1)
    assert [row.get("error", {}).get("code") for row in rows] == [None] * 5 + [code] + [None] * 3
    if error is IndexError:  # on every row, the worker is at fault
        assert worker.score(probe, [long, long])[0].status == "failed"


def test_a_probe_made_smaller_for_memory_says_so_on_its_card(worker):
    rows = make_rows(400)
    ample, short = (worker.train(["moment_kernel"], rows, mb, recipe="fixed") for mb in (4096, 1))
    cards = [worker.stored(job.result.best_probe).card for job in (ample, short)]
    assert ["fit_memory_low" in codes(job) for job in (ample, short)] == [False, True]
    assert [card["memory_cuts"] for card in cards] == [{}, {"landmarks": 68}]
    assert cards[1]["test"]["metrics"]["accuracy"]["value"] > 0.9


def test_activations_that_stream_from_disk_give_the_same_probes(worker, monkeypatch):
    reads, read = [], ActivationCache.read
    monkeypatch.setattr(
        ActivationCache, "read", lambda self, key: reads.append(key) or read(self, key)
    )
    rows, found = make_rows(40, length=120), []
    for memory_mb in (4096, 2):
        reads.clear()
        job = worker.train(["attention"], rows, memory_mb)
        form = Weights.from_bytes(worker.stored(job.result.best_probe).weights).form
        found.append((form.tensors, sum("tokens" in key for key in reads)))
    (kept, reads_when_kept), (streamed, reads_when_streamed) = found
    assert (reads_when_kept, reads_when_streamed > 400) == (40, True)
    assert_close(streamed, kept)


def test_a_cache_that_can_never_be_read_fails_the_job(worker, monkeypatch):
    misses = iter([None] * 20)  # so that an endless loop ends, in another error
    monkeypatch.setattr(ActivationCache, "read", lambda *_: next(misses))
    job = worker.train(["mean"])
    assert (job.status, job.error.code) == ("failed", "cache_unreadable")
