import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from probeserve.probes.forms.linear import MeanForm
from probeserve.probes.heads import make_head
from workers.evaluation.bootstrap import measure
from workers.evaluation.heads import predictions_of
from workers.fitting.problem import Fit
from workers.training.weighting import Weighting

HEAD = make_head("classification", ["no", "yes"])


@pytest.fixture
def rows():
    generator = np.random.default_rng(0)
    outputs = generator.normal(0, 1, (2000, 1))
    truth = (2 * outputs[:, 0] + generator.logistic(size=2000) > 0).astype(int)
    weights = np.where(truth, 1, generator.uniform(1, 9, 2000))
    return outputs, truth, weights / weights.mean()


def test_calibration_is_a_weighted_logistic_regression(rows):
    outputs, truth, weights = rows
    weights[:300] = 0  # as for rows from outside the pool
    form = MeanForm(torch.zeros(1), torch.zeros(1), torch.ones(1, 1))
    fit = Fit(form, torch.from_numpy(outputs).float())
    found = Weighting(weights, np.arange(2000)).recalibrated(fit, HEAD, torch.from_numpy(truth))
    plain = LogisticRegression(C=1e9).fit(outputs, truth, weights)
    assert found.form.weight.item() == pytest.approx(plain.coef_.item(), abs=0.03)
    assert found.form.bias.item() == pytest.approx(plain.intercept_.item(), abs=0.03)
    assert found.validation[:, 0] == pytest.approx(plain.decision_function(outputs), abs=0.12)
    assert plain.intercept_.item() < -1


def test_metrics_are_weighted(rows):
    outputs, truth, weights = rows
    logs = HEAD.link(torch.from_numpy(outputs)).numpy()
    found = measure([predictions_of(HEAD, truth, logs)], np.arange(2000), weights=weights)
    expected = {
        "auroc": roc_auc_score(truth, outputs, sample_weight=weights),
        "log_loss": log_loss(truth, np.exp(logs), sample_weight=weights),
    }
    for name, value in expected.items():
        low, high = found.evaluation.metrics[name].interval
        assert low < found.value(name) == pytest.approx(value)
        assert value < high < low + 0.1
