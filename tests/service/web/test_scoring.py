"""Scoring a text, a conversation and a file, in a real browser."""

import csv
import io
import json

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.gate import closed
from tests.support.needles import conversation, monitor_rows
from tests.support.page import MARKUP


@pytest.fixture(scope="module")
def monitor(embedded):
    request = {"purpose": "monitor", "positive_label": "bad", "layers": [0], "target_fpr": 0.05}
    return embedded.api.train_probe(monitor_rows(), specs=[{"method": "rolling"}], **request)


def test_a_conversations_flagged_turn_is_marked(visit, embedded, monitor):
    page, messages = visit(embedded, f"#/score?probe={monitor}"), conversation(4, bad_at=2)
    page.link("A conversation").click()
    page.tab.get_by_text("Paste a conversation").click()
    page.tab.get_by_label("Pasted messages").fill(json.dumps(messages[:3]))
    page.button("Edit them one by one").click()
    page.button("Add a message").click()
    page.control("Message 4").fill(messages[3]["content"])
    page.button("Score").click()
    expect(page.locator(".turns .shaded")).to_have_text([one["content"] for one in messages])
    expect(page.locator(".turns .flagged .shaded")).to_have_text([messages[2]["content"]])
    page.check("conversation")
    page.control("Turns to score").select_option("the assistant's")
    page.button("Score").click()
    expect(page.locator(".turns .flagged")).to_have_count(0)
    expect(page.locator(".prediction").first).to_contain_text("Not flagged")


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
    page = visit(embedded, f"#/score?probe={monitor}&input=file")
    texts = [*(row["text"] for row in monitor_rows(30, seed=5)), f"so warm {MARKUP}"]
    page.choose_file([{"text": text, "from": "web", "day": "one"} for text in texts], "today.json")
    expect(page.control("Label column")).to_have_value("none found")
    expect(page.control("Text column").locator("option")).to_contain_text(["text", "from", "day"])
    page.check("score-file")
    with closed(embedded, "scoring"):
        page.button("Score the file").click()
        expect(page.tab.get_by_role("progressbar")).to_be_visible()
        page.check("progress")
    job_id = page.job()["id"]
    saved = csv.DictReader(io.StringIO(page.download("Download as CSV").decode()))
    assert [row["text"] for row in saved] == texts
    page.link("Next texts").click()
    expect(page.locator(".texts .text")).to_have_text(texts[20:])
    page.link("Only flagged texts").click()
    flagged = ok(page.api.get(f"/v1/jobs/{job_id}/results?flagged=true"))["data"]
    expect(page.locator(".texts .text")).to_have_text([texts[row["index"]] for row in flagged])
    page.check("scores")


def test_a_cut_text_says_so_and_its_explanation_reads_the_same_end(visit, embedded):
    probe = embedded.api.train_probe(layers=[0], max_tokens=16)
    page = visit(embedded, f"#/score?probe={probe}&input=file")
    page.choose_file([{"text": "warm kind lovely " * 20 + "cold rude stale " * 20}])
    page.control("Longer texts").select_option("read the end")
    page.button("Score the file").click()
    expect(page.locator(".warning")).to_have_text(
        "1 of 1 rows were cut. You can set “Longer texts” to “read them whole”."
    )
    expect(page.locator(".texts .tag")).to_have_text(["cut short"])
    page.locator(".texts .text").click()
    expect(page.locator(".texts strong")).to_have_text(["apple", "apple"])


def test_each_of_several_probes_is_named_even_once_the_file_is_gone(visit, embedded, monitor):
    api, probes = embedded.api, [embedded.api.train_probe(), monitor]
    job = api.finished(api.start_bulk(probes, monitor_rows(1)))
    page = visit(embedded, f"#/jobs/{job['id']}?row=0")
    expect(page.locator(".texts .prediction")).to_have_count(2)
    ok(api.delete(f"/v1/datasets/{job['request']['datasets'][0]}"), 204)
    page.tab.reload()
    outcomes = page.locator(".texts .row > div > div")
    expect(outcomes).to_contain_text([f"{probes[0]}: apple", f"{monitor}: flagged"])
    (saved,) = csv.DictReader(io.StringIO(page.download("Download as CSV").decode()))
    assert saved[f"{monitor}:flagged"].lower() == "true"
