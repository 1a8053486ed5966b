"""Finding and understanding a mistake, for each kind of target, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.stored.test_releases import RELEASES
from tests.support.api import make_rows, ok
from tests.support.candidates import MIXED, candidates
from tests.support.categories import category_rows
from tests.support.deployments import Deployment
from tests.support.needles import conversation, monitor_rows
from tests.support.results import small_regression

LONG = "hate_speech,offensive_language_or_harassment_of_any_person_or_group_of_people"


def rows_of(api, job, query):
    return ok(api.get(f"/v1/jobs/{job['id']}/results?include=input&{query}"))["data"]


def test_wrong_test_rows_are_listed_apart_from_wrong_validation_rows(visit, embedded):
    rows = [row | {"split": "test"} for row in make_rows(20, seed=1)] + make_rows()
    rows[4]["label"] = rows[30]["label"] = "apple"
    page = visit(embedded, f"#/jobs/{embedded.api.train(rows, layers=[0])['id']}")
    page.link("Texts that it got wrong").click()
    page.expect_heading("Test texts that it got wrong")
    expect(page.locator(".texts .text")).to_have_text([rows[4]["text"]])
    page.link("Validation rows").click()
    expect(page.locator(".texts .text")).to_have_text([rows[30]["text"]])
    page.link("All held-out texts").click()
    expect(page.locator(".texts .tag").first).to_have_text("test")


def test_a_category_has_its_false_alarms_shaded_for_itself_and_a_long_name_fits(visit, embedded):
    rows, tests = category_rows(), category_rows(12, seed=2)
    tests[5]["labels"], tests[0]["labels"] = ["warm"], ["rude"]  # a false alarm, and a miss
    rows += [row | {"split": "test"} for row in tests]
    rows = [row | {"labels": [LONG if c == "rude" else c for c in row["labels"]]} for row in rows]
    page = visit(embedded, f"#/jobs/{embedded.api.train(rows, layers=[0])['id']}")
    page.link(f"Misses of {LONG}").click()
    expect(page.locator(".texts .text")).to_have_text([tests[0]["text"]])
    page.link(f"False alarms of {LONG}").click()
    page.link(tests[5]["text"]).click()
    shown = page.locator(".texts .prediction")
    expect(shown).to_contain_text(f"Blue tokens raise “{LONG}”")
    page.check("mistakes-categories")
    page.control("Category to shade").select_option("warm")
    expect(shown).to_contain_text("Blue tokens raise “warm”")


def test_a_regression_lists_its_largest_misses(visit, embedded):
    job = small_regression(embedded.api)
    page = visit(embedded, f"#/jobs/{job['id']}")
    page.link("Its largest misses").click()
    rows = rows_of(page.api, job, "split=test")
    best = job["result"]["best_probe"]
    rows.sort(key=lambda row: -abs(row["predictions"][best]["value"] - float(row["label"])))
    expect(page.locator(".texts .text")).to_have_text([row["text"] for row in rows])
    page.check("mistakes-regression")


def test_a_scored_conversation_leads_to_its_flagged_turn_and_has_one_verdict(visit, embedded):
    request = {"purpose": "monitor", "positive_label": "bad", "layers": [0], "target_fpr": 0.05}
    api = embedded.api
    probe = api.train_probe(monitor_rows(), specs=[{"method": "rolling"}], **request)
    job = api.finished(api.start_bulk([probe], [{"messages": conversation(30, bad_at=24)}]))
    page = visit(embedded, f"#/jobs/{job['id']}?row=0")
    expect(page.locator(".texts > li > span.hint")).to_have_text("Row 1, at message 25")
    page.button("Go to flagged message 25").click()
    expect(page.locator(".turns .flagged")).to_be_focused()
    expect(page.locator(".texts")).not_to_contain_text("Not flagged")


def test_a_report_explains_its_methods_and_shows_equal_lines(visit, embedded):
    job = embedded.api.train(specs=[{"method": "mean"}, {"method": "quadratic"}], layers=[0, 1])
    assert {probe["test"]["metrics"]["accuracy"]["value"] for probe in job["result"]["probes"]} == {
        1
    }
    page = visit(embedded, f"#/jobs/{job['id']}")
    expect(page.locator(".card", has_text="Accuracy by layer").locator(".legend")).to_have_text(
        "mean, quadratic (equal)"
    )
    page.tab.get_by_text("What these probes are").click()
    expect(page.tab.get_by_text("Weighs the average of a text's tokens")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("the post", ignore_case=True)


def test_jobs_on_one_file_and_calibrations_of_one_probe_can_be_told_apart(visit, embedded):
    api, probe = embedded.api, embedded.api.train_probe(layers=[0])
    dataset = api.upload(make_rows())
    for rate in (0.1, 0.3):
        request = {
            "probe": probe,
            "dataset": dataset,
            "positive_label": "apple",
            "target_fpr": rate,
        }
        api.finished(ok(api.post("/v1/jobs/calibrate", json=request), 202)["id"])
    page = visit(embedded, "#/jobs")
    aims = ["30% false flags", "10% false flags"]
    expect(page.table("Jobs").locator("tbody tr")).to_contain_text([*aims, "mean; layers 0"])
    expect(page.go("#/probes").table("All probes").locator("tbody th")).to_contain_text(aims)


def test_each_probe_of_a_scoring_job_has_the_lists_that_suit_it(visit, embedded):
    api, strict = embedded.api, candidates(embedded.api).strict
    other = api.train_probe(layers=[0])
    ok(api.put("/v1/aliases/page-strict", json={"probe": strict}))
    page = visit(
        embedded, f"#/jobs/{api.finished(api.start_bulk([other, 'page-strict'], MIXED))['id']}"
    )
    page.link("page-strict: Missed “zebra” texts").click()
    page.expect_heading("labelled “zebra” that it did not flag, by page-strict")
    expect(page.locator(".texts > li")).to_have_count(4)
    page.check("scores-several")
    page.link("Texts that it got wrong").click()
    expect(page.tab.get_by_text("There are none.")).to_be_visible()

    by_category = api.train_probe(category_rows(), layers=[0], target_fpr=0.2)
    page.go(f"#/jobs/{api.finished(api.start_bulk([by_category], category_rows(12)))['id']}")
    page.expect_heading("By label")
    expect(page.link("Texts that it got wrong")).to_be_visible()
    expect(page.link("Falsely flagged")).to_have_count(0)  # a category is no other's negative


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_every_job_of_an_earlier_release_opens(visit, release, tmp_path):
    shutil.copytree(release / "model", tmp_path / "model")
    (tmp_path / "data").mkdir()
    shutil.copy(release / "probeserve.db", tmp_path / "data")
    with Deployment(tmp_path, ["model"], forked=True) as deployment:
        page = visit(deployment, "#/jobs")
        expect(page.table("Jobs")).to_be_visible()
        headings = {"train": "Mistakes", "read": "The texts are read"}
        for job in deployment.api.all_of("/v1/jobs"):
            page.go(f"#/jobs/{job['id']}")
            page.tab.reload()  # so that the last job's heading is gone
            page.expect_heading(headings.get(job["kind"], "Result"))


def test_in_a_transcript_with_many_flagged_turns_the_highest_comes_first(visit, embedded):
    probe = embedded.api.train_probe(monitor_rows(), layers=[0])
    lax = embedded.api.calibrate(probe, threshold=1e-9, positive_label="bad")["result"]["probe"]
    speakers = {"user": "Customer", "assistant": "Agent Jo"}
    lines = (f"{speakers[one['role']]}: {one['content']}" for one in conversation(20, bad_at=16))
    page = visit(embedded, f"#/score?probe={lax}&input=conversation")
    page.control("Longer texts").select_option("read them whole")
    page.tab.get_by_text("Paste a conversation").click()
    page.control("Pasted messages").fill("\n".join(lines))
    expect(page.locator("form")).to_contain_text(
        "“Customer” is the user. “Agent Jo” is the assistant."
    )
    page.button("Score").click()
    shown = page.locator(".prediction")
    expect(shown.get_by_role("button").first).to_have_text("Go to flagged message 17")
    expect(shown).to_contain_text("15 others")
    expect(shown).to_contain_text("not a monitor")
    page.check("conversation-transcript")
