"""The command line and the tables give each figure with the digits and the doubt that it needs."""

import csv
import io
import re

import pytest

from probeserve.figures import format_contribution, format_difference, format_metric
from tests.support.api import make_rows
from tests.support.results import leaky_job, small_regression


def numbers_in(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d+(?:e-\d+)?", text)]


def test_small_figures_keep_their_digits():
    rmses = [format_metric("rmse", value) for value in (0, 3.21e-9, 0.0000321, 0.0321, 32.1)]
    assert rmses == ["0.000", "3.21e-09", "0.0000321", "0.0321", "32.100"]
    assert (format_metric("fpr", 0.0004), format_metric("r2", -0.0004)) == ("0.000400", "0.000")
    differences = [format_difference("auroc", value) for value in (-1e-17, 0.0002, -0.25)]
    assert differences == ["+0.000", "+0.000200", "-0.250"]
    assert [format_contribution(-0.000123, most) for most in (0.0005, 3)] == ["-0.00012", "+0.00"]


def test_a_regression_on_small_labels_is_never_shown_as_zero(embedded):
    api, job = embedded.api, small_regression(embedded.api)
    (probe,) = job["result"]["probes"]
    rmse = pytest.approx(probe["test"]["metrics"]["rmse"]["value"], rel=0.01)
    for format in ("markdown", "latex"):
        assert rmse in numbers_in(api.get(f"/v1/jobs/{job['id']}/table?format={format}").text)
    assert rmse in numbers_in(embedded.run("jobs", job["id"]).stdout)
    explained = embedded.run("score", probe["id"], "warm kind", "--explain").stdout
    assert numbers_in(explained.partition("strongest")[2])[0] != 0
    saved = api.get(f"/v1/jobs/{job['id']}/results?format=csv&include=input").text
    assert {float(row["label"]) for row in csv.DictReader(io.StringIO(saved))} == {0.0005, -2e-05}


def test_a_threshold_is_shown_with_its_rate_and_the_rows_that_set_it(embedded):
    api = embedded.api
    trained = api.train(layers=[0], positive_label="apple", target_fpr=0.01)
    printed = embedded.run("jobs", trained["id"]).stdout
    assert "was set on 24 negatives, aiming at a false-positive rate of 1%" in printed
    assert re.search(r"On the test rows it reached [\d.]+% \([\d.]+% to [\d.]+%\)", printed)
    job = api.calibrate(trained["result"]["best_probe"], make_rows(1, seed=7), target_fpr=0.01)
    printed = embedded.run("jobs", job["id"]).stdout
    assert "50% (2.5% to 97.5%)" in printed
    assert "was set on 1 negative, aiming" in printed


def test_listed_rows_that_repeat_training_rows_are_pointed_out(embedded):
    listed = embedded.run("results", leaky_job(embedded.api)["id"], "--wrong")
    assert "the test figures leave them out: rows [99]" in listed.stderr
