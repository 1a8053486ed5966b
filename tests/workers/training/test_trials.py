from dataclasses import replace

import pytest
import torch

from tests.support import searches
from tests.support.activations import make_up, run_trials
from workers.fitting.methods.registry import METHODS
from workers.training.trials import Trials


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    searches.shorten(monkeypatch.setattr)


def depends_on_test_rows(method):
    (tokens, labels), probes = make_up("linear", 40, lengths=(2, 4)), []
    for test in (tokens[30:], [9 * x.repeat(3, 1) for x in tokens[30:]]):
        labels = torch.cat([labels[:30], 1 - labels[30:]])
        ((_, trial),) = run_trials(tokens[:30] + test, labels, 10, specs=[{"method": method}])
        probes.append((trial.kept.form.to_bytes(), trial.directions))
    return probes[0] != probes[1]


@pytest.mark.parametrize("method", METHODS)
def test_no_method_reads_the_texts_or_the_labels_of_test_rows(method):
    assert not depends_on_test_rows(method)


def test_centring_on_all_rows_would_show(monkeypatch):
    pose = Trials._problem

    def leaking(self, activations, *more):
        return pose(
            self, replace(activations, mean=activations.mean - activations.mean.mean(0)), *more
        )

    monkeypatch.setattr(Trials, "_problem", leaking)
    assert depends_on_test_rows("mean")
