"""Data on which plain figures would mislead."""

import pytest

from tests.support.api import WORDS, make_rows, ok


def warning(job, code):
    (message,) = (notice["message"] for notice in job["warnings"] if notice["code"] == code)
    return message


def width(interval):
    return interval[1] - interval[0]


def like_rows(num_groups, named):
    """In groups of ten. Every fourth has the wrong label, so a probe errs on all of its rows."""
    rows = []
    for group in range(num_groups):
        said, other = ("zebra", "apple") if group % 8 < 4 else ("apple", "zebra")
        facts = {"label": said if group % 4 else other, "group": group if named else None}
        rows += [row | facts for row in make_rows(10, [said], seed=100 + group)]
    return rows


def test_intervals_and_verdicts_resample_groups_in_both_kinds_of_job(api):
    specs = [{"method": "mean"}, *({"method": m, "rank": 2} for m in ("quadratic", "covariance"))]
    request = {"dataset": api.upload(make_rows(30)), "specs": specs, "recipe": "fixed"}
    widths = []
    for named in (False, True):
        rows = like_rows(16, named)
        job = api.train(**request, test_dataset=api.upload(rows), layers=[0])
        result, probe = job["result"], job["result"]["probes"][0]
        bulk = api.finished(api.start_bulk([probe["id"]], rows))
        tests = [probe, result["baselines"][0], bulk["result"]["probes"][0]]
        widths.append([width(one["test"]["metrics"]["accuracy"]["interval"]) for one in tests])
    assert all(grouped > 2.5 * apart for apart, grouped in zip(*widths, strict=True))
    assert [one["test"]["num_groups"] for one in tests] == [16] * 3
    assert "160 test rows in 16 groups are too few" in result["verdicts"][0]["message"]
    assert warning(job, "few_test_groups") == warning(bulk, "few_test_groups")


def test_groups_that_span_training_and_test_are_counted(api):
    rows = [row | {"group": at // 4} for at, row in enumerate(make_rows(40))]
    test = [row | {"group": 7 + at} for at, row in enumerate(make_rows(10, seed=1))]
    job = api.train(rows, test_dataset=api.upload(test))
    assert warning(job, "group_overlap").startswith("3 of 10 test rows")
    (probe,) = job["result"]["probes"]
    assert (probe["validation"]["num_rows"], probe["validation"]["num_groups"]) == (40, 10)
    bulk = api.finished(api.start_bulk([probe["id"]], test))
    assert warning(bulk, "group_overlap").startswith("3 rows")


@pytest.mark.parametrize("recipe", ["tuned", "fixed"])
def test_validation_rows_of_one_class_set_the_threshold_and_nothing_else(embedded, recipe):
    api, specs = embedded.api, [{"method": "last"}, {"method": "mean"}]
    rows = make_rows(100, ["zebra", "apple", "apple", "apple", "apple"])
    harmless = [r | {"label": "apple", "split": "validation"} for r in make_rows(39, ["mango"])]
    request = {"test_dataset": api.upload(make_rows(40, seed=1)), "specs": specs, "recipe": recipe}
    plain = api.train(rows, **request)["result"]
    job = api.train(rows + harmless, **request, positive_label="zebra", target_fpr=0.1)
    assert "'zebra'" in warning(job, "validation_incomplete")

    texts = [row["text"] for row in harmless]
    for alone, probe in zip(plain["probes"], job["result"]["probes"], strict=True):
        chances = api.chances(probe["id"], texts)
        assert chances == pytest.approx(api.chances(alone["id"], texts), abs=1e-5)
        assert probe["threshold"]["value"] == pytest.approx(sorted(chances)[-4], abs=1e-4)
        assert (probe["id"] == job["result"]["best_probe"]) == (alone["id"] == plain["best_probe"])


def test_validation_rows_in_which_a_class_is_far_rarer_are_pointed_out(embedded):
    marked = make_rows(40, ["apple"] * 19 + ["zebra"], seed=1)
    job = embedded.api.train(make_rows() + [row | {"split": "validation"} for row in marked])
    assert warning(job, "validation_imbalanced").startswith("'zebra' is 5.0%")


def test_a_regression_on_timestamps_is_as_good_as_on_small_numbers(embedded):
    api, rows, found = embedded.api, make_rows(80), []
    specs = [{"method": "mean"}, {"method": "covariance", "rank": 2}, {"method": "rfm"}]
    for offset in (0, 1.7e9):
        dated = [row | {"label": offset + 20 * (row["label"] == "zebra")} for row in rows]
        figures = []
        for probe in api.train(dated, task="regression", specs=specs)["result"]["probes"]:
            figures += [probe[split]["metrics"]["r2"]["value"] for split in ("validation", "test")]
            figures.append(api.predict(probe["id"], WORDS["zebra"][:1])[0]["value"] - offset)
        found.append(figures)
    assert min(found[0][:2]) > 0.7
    assert found[1] == pytest.approx(found[0], abs=1e-3)

    file = api.get(f"/v1/probes/{probe['id']}/export").content
    copy = ok(api.post("/v1/probes/import", files={"file": file}), 201)["id"]
    printed = embedded.run("score", copy, WORDS["zebra"][0]).stdout
    assert float(printed.split("\t")[0]) - offset == pytest.approx(found[1][-1], abs=0.01)
