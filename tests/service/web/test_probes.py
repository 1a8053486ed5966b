"""Naming, calling, calibrating and scoring with a probe, in a real browser."""

import csv
import io
import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from probeserve import load_probe
from tests.support.api import make_rows, ok
from tests.support.needles import conversation, monitor_rows
from tests.support.page import MARKUP


@pytest.fixture(scope="module")
def monitor(embedded):
    request = {"purpose": "monitor", "positive_label": "bad", "layers": [0], "target_fpr": 0.05}
    return embedded.api.train_probe(monitor_rows(), specs=[{"method": "rolling"}], **request)


def target_of(page, name):
    return ok(page.api.get(f"/v1/aliases/{name}"))["probe"]


def test_any_probe_is_named_exported_and_rolled_back(visit, embedded, tmp_path):
    job = embedded.api.train(layers=[0, 1], alias="page-tone")
    best = job["result"]["best_probe"]
    (other,) = (probe for probe in job["result"]["probes"] if probe["id"] != best)
    page = visit(embedded, f"#/jobs/{job['id']}?probe={other['id']}")
    page.link("Name, export or call this probe").click()
    (tmp_path / "probe").write_bytes(page.download("Export"))
    assert load_probe(tmp_path / "probe").card["id"] == other["id"]
    page.control("Name").fill("page-tone")
    for answer, expected in (("Leave it", best), ("Move the name", other["id"])):
        page.button("Name it").click()
        page.button(answer).click()
        expect(page.button("Name it")).to_be_enabled()
        assert target_of(page, "page-tone") == expected
    expect(page.table("Names")).to_contain_text("page-tone")
    page.check("probe")

    curl, python = page.locator("pre").all_text_contents()
    for command in (["sh", "-c", curl], [sys.executable, "-c", python]):
        assert other["id"] in subprocess.check_output(command, text=True)

    page.link("Probes").click()
    line = page.table("Names").locator("tr", has_text="page-tone")
    expect(line).to_contain_text(f"mean, layer {other['layers'][0]}")
    page.check("probes")
    page.button("Roll back page-tone").click()
    page.button("Roll back").click()
    expect(line).to_contain_text(f"mean, layer {1 - other['layers'][0]}")
    assert target_of(page, "page-tone") == best


def test_a_probe_is_calibrated_on_a_file(visit, embedded):
    page = visit(embedded, f"#/probes/{embedded.api.train_probe()}")
    texts = [row["text"] for row in make_rows(40, labels=("zebra",), seed=3)]
    page.choose_file("\n".join(["text", *texts]), "traffic.csv")
    page.control("False flags, in %").fill("10")
    page.control("Class to flag").select_option("apple")
    page.control("Name for the new probe").fill("page-calibrated")
    page.button("Calibrate").click()
    result = page.job()["result"]
    assert (result["threshold"]["target_fpr"], result["threshold"]["label"]) == (0.1, "apple")
    assert target_of(page, "page-calibrated") == result["probe"]
    expect(page.table("Thresholds").locator("td").nth(1)).to_have_text("40")
    expect(page.locator(".texts li")).to_have_count(20)
    page.check("calibration")


def test_a_conversations_flagged_turn_is_marked(visit, embedded, monitor):
    page, messages = visit(embedded, f"#/score?probe={monitor}"), conversation(4, bad_at=2)
    page.link("A conversation").click()
    page.tab.get_by_text("Paste messages as JSON").click()
    page.tab.get_by_label("as OpenAI").fill(json.dumps(messages[:3]))
    page.button("Use these messages").click()
    page.button("Add a message").click()
    page.control("Message 4").fill(messages[3]["content"])
    page.button("Score").click()
    expect(page.locator(".turns .shaded")).to_have_text([one["content"] for one in messages])
    expect(page.locator(".turns .flagged .shaded")).to_have_text([messages[2]["content"]])
    page.check("conversation")


def test_a_failed_score_leaves_no_earlier_result(visit, embedded):
    probe = embedded.api.train_probe()
    page = visit(embedded, f"#/score?probe={probe}")
    page.control("Text to score").fill("warm and kind")
    page.button("Score").click()
    expect(page.locator(".prediction")).to_contain_text("zebra")
    page.check("score")
    ok(page.api.delete(f"/v1/probes/{probe}"), 204)
    page.button("Score").click()
    expect(page.alert).to_contain_text(probe)
    expect(page.locator(".prediction")).to_have_count(0)


def test_a_file_is_scored_with_progress_and_its_download_holds_the_texts(visit, embedded, monitor):
    page, blocking = (
        visit(embedded, f"#/score?probe={monitor}&input=file"),
        embedded.api.start_slow_job(),
    )
    texts = [*(row["text"] for row in monitor_rows(30, seed=5)), f"so warm {MARKUP}"]
    page.choose_file([{"text": text, "from": "web", "day": "one"} for text in texts], "today.json")
    expect(page.control("Label column")).to_have_value("no labels")
    expect(page.control("Text column").locator("option")).to_contain_text(["text", "from", "day"])
    page.check("score-file")
    page.button("Score the file").click()
    expect(page.tab.get_by_role("progressbar")).to_be_visible()
    page.check("progress")
    ok(page.api.post(f"/v1/jobs/{blocking}/cancel"))
    job_id = page.job()["id"]
    saved = csv.DictReader(io.StringIO(page.download("Download as CSV").decode()))
    assert [row["text"] for row in saved] == texts
    page.link("Next texts").click()
    expect(page.locator(".texts .text")).to_have_text(texts[20:])
    page.link("Only flagged texts").click()
    flagged = ok(page.api.get(f"/v1/jobs/{job_id}/results?flagged=true"))["data"]
    expect(page.locator(".texts .text")).to_have_text([texts[row["index"]] for row in flagged])
    page.check("scores")
