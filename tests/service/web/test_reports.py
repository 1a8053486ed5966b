"""Jobs and their reports, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import make_rows, ok
from tests.support.categories import category_rows
from tests.support.needles import monitor_rows

METHODS = [{"method": name} for name in ("mean", "quadratic", "covariance")]


def test_a_report_opens_with_the_recommendation_and_sorts_by_validation(visit, embedded):
    job = embedded.api.train(specs=METHODS, layers=[0, 2])
    page, result = visit(embedded, f"#{job['id']}"), job["result"]  # a link from 0.1.0
    expect(page.locator("main h2").first).to_have_text("Recommendation")
    expect(page.locator(".recommendation")).to_have_text(result["recommendation"]["message"])
    losses = sorted(p["validation"]["metrics"]["log_loss"]["value"] for p in result["probes"])
    shown = page.table("Probes side by side").locator("tbody tr:not(.baseline) th + td")
    expect(shown).to_have_text([f"{loss:.3f}" for loss in losses])
    expect(page.tab.get_by_text("Punishes confident mistakes")).to_be_visible()
    expect(page.locator(".verdict")).to_have_count(2)
    assert not re.search("mean is enough", page.locator("main").inner_text(), re.IGNORECASE)
    for title in ("Accuracy by layer", "ROC", "Calibration", "Confusion matrix"):
        page.expect_heading(title)
    page.check("report")

    page.link("quadratic, layer 2").click()
    page.tab.reload()
    page.expect_heading("A closer look at quadratic, layer 2")


def test_from_a_cell_to_its_text_to_a_mended_label_and_a_new_job(visit, distributed):
    rows = [row | {"split": "test"} for row in make_rows(20, seed=1)] + make_rows()
    rows[4]["label"] = "apple"
    job = distributed.api.train(rows, layers=[0], alias="page-mending")
    page = visit(distributed, f"#/jobs/{job['id']}")
    page.link("1 text labelled apple, predicted zebra").click()
    expect(page.locator("#texts")).to_be_focused()
    expect(page.locator(".texts .text")).to_have_text([rows[4]["text"]])
    page.link(rows[4]["text"]).click()
    page.tab.reload()
    expect(page.locator(".texts .shaded")).to_have_text(rows[4]["text"])
    page.control("Label").select_option("zebra")
    page.check("mistakes")
    page.link("1 doubtful label").click()
    expect(page.locator(".texts .tag")).to_have_text(["test", "corrected"])

    page.button("Train again with 1 corrected label").click()
    again = page.job(other_than=job["id"])
    page.expect_heading("(corrected)")
    mended = page.api.all_of(f"/v1/datasets/{again['request']['dataset']}/rows")
    rows[4]["label"] = "zebra"
    assert [row["label"] for row in mended] == [row["label"] for row in rows]
    assert again["request"] == job["request"] | {
        "dataset": again["request"]["dataset"],
        "alias": None,
        "previous_job": job["id"],
    }


def test_a_matrix_of_four_long_names_fits(visit, embedded):
    names = [
        "billing and payments",
        "technical support",
        "account cancellation",
        "product feedback",
    ]
    rows = [row | {"label": names[at % 4]} for at, row in enumerate(make_rows(80))]
    page = visit(embedded, f"#/jobs/{embedded.api.train(rows, layers=[0])['id']}")
    expect(page.table("Confusion matrix").locator("tbody td")).to_have_count(16)
    for width in (390, 1280):
        page.tab.set_viewport_size({"width": width, "height": 800})
        assert page.table("Confusion matrix").evaluate("box => box.scrollWidth <= box.clientWidth")
    page.check("report-classes")


def test_each_category_has_its_figures_and_its_labels_can_be_mended(visit, embedded):
    rows = category_rows()
    rows[0]["labels"] = ["rude"]
    job = embedded.api.train(rows, layers=[0])
    page, (probe,) = visit(embedded, f"#/jobs/{job['id']}"), job["result"]["probes"]
    lines = page.table("By category").locator("tbody tr")
    for at, (name, own) in enumerate(probe["test"]["by_label"].items()):
        expect(lines.nth(at)).to_contain_text(
            re.compile(f"{name}.*{own['metrics']['f1']['value']:.3f}")
        )
    page.control("Text to score").fill(rows[5]["text"])
    page.button("Score").click()
    expect(page.locator(".prediction")).to_contain_text("rude, warm")
    page.link("Misses of rude").click()
    page.locator(".texts li", has_text=rows[0]["text"]).get_by_label("rude").uncheck()
    page.check("report-categories")
    page.button("Train again with 1 corrected label").click()
    dataset = page.job(other_than=job["id"])["request"]["dataset"]
    assert page.api.all_of(f"/v1/datasets/{dataset}/rows")[0]["labels"] == []


def test_a_monitors_report_has_recall_by_length(visit, embedded):
    page = visit(embedded)
    page.choose_file(monitor_rows())
    page.control("Purpose").select_option("Monitor: find one bad turn")
    page.control("Class to flag").select_option("bad")
    page.tick_methods()
    page.control("Layers").fill("0")
    page.button("Train").click()
    result = page.job()["result"]
    own = [
        one["test"]["metrics"]
        for one in result["by_length"]
        if one["probe"] == result["best_probe"]
    ]
    assert len(own) > 1
    recalls = page.table("Recall by length").locator("tbody th + td")
    expect(recalls).to_contain_text([f"{one['recall']['value']:.3f}" for one in own])
    names = page.table("Probes side by side").get_by_role("link").all_text_contents()
    assert sorted(names) == [f"rolling (window {size}), layer 0" for size in (10, 16)]
    expect(page.locator(".recommendation")).to_contain_text("the rolling probe (window 1")
    page.check("report-monitor")


def test_with_a_threshold_the_mistakes_are_false_flags_and_misses(visit, embedded):
    job = embedded.api.train(layers=[0], positive_label="apple", target_fpr=0.3)
    rows = ok(embedded.api.get(f"/v1/jobs/{job['id']}/results?include=input"))["data"]
    flagged = [r for r in rows if r["predictions"][job["result"]["best_probe"]]["flagged"]]
    false_flags = [
        r["text"] for r in flagged if (r["label"], r["split"]) == ("zebra", "validation")
    ]
    assert false_flags
    page = visit(embedded, f"#/jobs/{job['id']}")
    page.link("Falsely flagged “zebra” texts").click()
    page.link("Validation rows").click()
    expect(page.locator(".texts .text")).to_have_text(false_flags)
    expect(page.locator(".texts li").first).to_contain_text(re.compile("“zebra” 0.9.*“apple” 0.0"))
    page.link("Missed “apple” texts").click()
    expect(page.tab.get_by_text("There are none.")).to_be_visible()


def test_a_report_claims_no_check_that_was_not_made(visit, embedded):
    rows = [row | {"split": "train"} for row in make_rows(20)]
    job = embedded.api.train(rows, recipe="fixed", layers=[0, 1])
    main = visit(embedded, f"#/jobs/{job['id']}").locator("main")
    expect(main).to_contain_text("nothing was checked")
    assert not re.search("chose the best|No label is in doubt|`test`|best_probe", main.inner_text())


def test_an_unknown_answer_is_not_taken_for_a_no(visit, embedded):
    rows = category_rows()
    rows[0]["labels"] = {"rude": False, "warm": None}
    job = embedded.api.train(rows, layers=[0])
    page = visit(embedded, f"#/jobs/{job['id']}?show=all")
    answer = page.locator(".texts li").first.get_by_label("warm")
    expect(answer).to_have_value("unknown")
    for said, num_mended in (("no", 1), ("unknown", 0)):
        answer.select_option(said)
        expect(page.locator(".correction .tag")).to_have_count(num_mended)


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ({}, "Row 4: it is long"),
        ({"advice": [{"option": "seed"}]}, "Row 4: it is long"),
        (
            {"advice": [{"option": "seed"}, {"option": "overflow", "value": "window"}]},
            "Row 4: it is long. You can set “Longer texts” to “read them whole”.",
        ),
    ],
    ids=["no advice", "no such control", "a control"],
)
def test_a_failed_job_advises_only_the_pages_controls(visit, embedded, more, told):
    error = {"code": "long", "message": "rows[3].text: it is long", "field": "rows[3].text"} | more
    job = embedded.api.train(layers=[0]) | {"status": "failed", "error": error}
    page = visit(embedded)
    page.tab.route(f"**/jobs/{job['id']}?*", lambda route: route.fulfill(json=job))
    expect(page.go(f"#/jobs/{job['id']}").alert).to_have_text(told)


def test_a_list_that_met_an_outage_can_be_tried_again(visit, embedded):
    page = visit(embedded, f"#/jobs/{embedded.api.train(layers=[0])['id']}")
    page.tab.route("**/results?*", lambda route: route.abort(), times=1)
    page.link("All held-out texts").click()
    expect(page.alert).to_have_text("The service does not answer.")
    page.button("Try again").click()
    expect(page.locator(".texts li")).to_have_count(20)


def test_every_job_can_be_reached_under_its_files_name(visit, embedded, tmp_path):
    api, content = embedded.api, "text\nwarm\n"
    probe = api.train_probe()
    for at in range(22):
        dataset = ok(api.upload_file(content, f"day-{at}.csv", labelled="false"), 201)["id"]
        ok(api.post("/v1/jobs/score", json={"probes": [probe], "datasets": [dataset]}), 202)
    page = visit(embedded, "#/jobs")
    names = page.table("Jobs").locator("tbody th")
    expect(names).to_have_text([f"day-{at}.csv" for at in range(21, 1, -1)])
    page.check("jobs")
    page.link("Next jobs").click()
    page.tab.reload()
    expect(names.nth(1)).to_have_text("day-0.csv")
    page.link("day-0.csv").click()
    page.expect_heading("Scoring: day-0.csv")
    expect(page.locator(".texts .text")).to_have_text(["warm"])


def test_a_running_job_leaves_nothing_behind_and_cancelling_keeps_the_focus(visit, embedded):
    page, job_id = visit(embedded), embedded.api.start_slow_job()
    page.go(f"#/jobs/{job_id}")
    expect(page.locator("#stage")).to_have_text("Fitting: 0 of 1 probes")
    page.tab.go_back()
    page.expect_heading("Train probes")
    page.tab.wait_for_timeout(700)  # for the last poll's reply
    expect(page.locator("progress")).to_have_count(0)
    page.tab.go_forward()
    page.button("Cancel").press("Enter")
    page.expect_heading("The job was cancelled")
    expect(page.locator(".card", has_text="was cancelled")).to_be_focused()
    page.go("#/jobs/job_missing")
    expect(page.locator("main h2")).to_have_text(["There is no such job"])
