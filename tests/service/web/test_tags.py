"""Probes that tag, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.page import MARKUP
from tests.support.tags import LABELS, PLAIN, make_tagged_rows, passages, tagged, train_tagger

GOOD, BAD, FILLER = LABELS["GOOD"][0], LABELS["BAD"][0], PLAIN[0]
MISTAKES = [(f"{FILLER} ",), (GOOD, "missed GOOD", "false GOOD"), (BAD, MARKUP)]  # of `mistagged`
_READ_MARKS = """marks => marks.map(mark => {
    const words = [...mark.childNodes].filter(node => node.nodeType === Node.TEXT_NODE);
    const names = [...mark.querySelectorAll(".name")].map(name => name.textContent);
    return [words.map(node => node.data).join(""), ...names];
})"""


def marks_in(locator):
    """Each mark's words, and the names that follow them."""
    expect(locator.locator("mark").first).to_be_visible()
    return [tuple(mark) for mark in locator.locator("mark").evaluate_all(_READ_MARKS)]


def with_markup(row):
    """The label BAD becomes markup."""
    tags = [tag | {"label": MARKUP} if tag["label"] == "BAD" else tag for tag in row["tags"]]
    return row | {"tags": tags}


def mistagged():
    """The tag of its good word takes in the word before it."""
    row = with_markup(tagged(["😀", FILLER, GOOD, BAD]))
    row["tags"][0]["start"] = 2
    return row


@pytest.fixture(scope="module")
def job(embedded):
    rows = [with_markup(row) for row in make_tagged_rows(100)]
    rows = [row | {"split": "train" if at < 80 else "test"} for at, row in enumerate(rows)]
    return train_tagger(embedded.api, [*rows, mistagged() | {"split": "test"}])


@pytest.fixture(scope="module")
def probe(job):
    return job["result"]["best_probe"]


def test_a_file_with_tags_shows_them_and_trains_with_no_choices(visit, embedded):
    text = f"😀😀 {MARKUP} {GOOD}"
    end = len(text.encode("utf-16-le")) // 2
    first = {"text": text, "tags": [{"start": end - len(GOOD), "end": end, "label": "GOOD"}]}
    page = visit(embedded)
    page.control("Purpose").select_option("Monitor: find one bad turn")  # it must not be sent
    page.choose_file([first, *make_tagged_rows(60)], "tags.json")
    expect(page.alert).to_be_visible()
    page.control("Offsets count").select_option("UTF-16 units")
    assert marks_in(page.tab.get_by_role("group", name="Tagged row 1")) == [(GOOD, "GOOD")]
    expect(page.status).to_contain_text("Tags: ")
    page.tick_methods()
    methods = page.tab.get_by_role("group", name="Methods").filter(has_not=page.locator("select"))
    expect(methods.locator("label")).to_have_text([re.compile(" token_")] * 3)
    expect(page.control("Recall to reach, in %")).to_be_visible()
    for refused in ("Purpose", "Class to flag", "False flags, in %"):
        expect(page.control(refused)).to_have_count(0)
    page.check("train-tags")
    page.button("Train").click()
    job = page.job()
    assert job["request"]["task"] == "tagging"
    expect(page.locator(".card", has_text="Does nonlinearity help?")).to_contain_text(
        job["result"]["verdicts"][0]["message"]
    )
    page.check("report-default-tags")


def test_overlapping_tags_are_merged_when_asked(visit, embedded):
    tags = [{"start": start, "end": start + 5, "label": "NAME"} for start in (0, 2)]
    page = visit(embedded)
    page.choose_file([{"text": "Ann Lee", "tags": tags}], "twice.json")
    expect(page.alert).to_contain_text("Overlapping tags")
    page.control("Overlapping tags").select_option("merge those of one label")
    assert marks_in(page.tab.get_by_role("group", name="Tagged row 1")) == [("Ann Lee", "NAME")]


def test_a_report_tells_missed_tags_from_false_ones(visit, embedded, job):
    page, [own] = visit(embedded, f"#/jobs/{job['id']}"), job["result"]["probes"]
    expect(page.table("Probes side by side").locator(".baseline th")).to_have_text(
        ["every word", "word list"]
    )
    recall = own["test"]["by_label"]["GOOD"]["metrics"]["char_recall"]
    low, high = recall["interval"]
    expect(page.table("By label").get_by_role("row", name="GOOD")).to_contain_text(
        f"{recall['value']:.3f} {low:.3f} to {high:.3f}"
    )
    expect(page.locator(".chart")).to_have_count(0)
    page.link("Texts that it got wrong").click()
    row = page.locator(".texts > li").filter(has=page.tab.get_by_role("group", name="Row 101"))
    assert marks_in(row)[-3:] == MISTAKES  # the emoji may have a false tag
    faults = [f"^Missed: {FILLER} {GOOD} GOOD$", f"^False: .*{GOOD} GOOD$"]
    expect(row.locator("p.hint")).to_have_text(list(map(re.compile, faults)))
    expect(row.locator("select, a")).to_have_count(0)
    page.check("report-tags")


def test_a_text_and_a_conversation_show_their_tags_and_their_mask(visit, embedded, probe):
    page, text = visit(embedded, f"#/score?probe={probe}"), f"😀😀 {GOOD} <b>{FILLER}</b> {BAD}"
    body = {"probes": [probe], "texts": [text], "mask": True}
    found = ok(page.api.post("/v1/score", json=body))["results"][0]["predictions"][probe]
    assert {(GOOD, "GOOD"), (BAD, MARKUP)} <= set(passages(text, found["tags"]))
    page.control("Text to score").fill(text)
    page.button("Score").click()
    assert marks_in(page.locator(".prediction")) == passages(text, found["tags"])
    expect(page.locator(".masked")).to_have_text(found["masked_text"])
    expect(page.locator(".prediction :is(b, img)")).to_have_count(0)
    page.check("score-tags")
    page.control("Longer texts").select_option("read the start")
    page.button("Score").click()
    expect(page.locator(".prediction")).to_contain_text("There is no masked text")
    page.control("Longer texts").select_option("as the probe does")

    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": f'" {BAD} "'}}
    messages = [
        {"role": "user", "content": f"the {GOOD}"},
        {"role": "assistant", "tool_calls": [call]},
    ]
    page.link("A conversation").click()
    page.tab.get_by_text("Paste a conversation").click()
    page.tab.get_by_label("Pasted messages").fill(json.dumps(messages))
    page.button("Score").click()
    turns = page.locator(".prediction > .turns li")
    assert marks_in(turns.first) == [(GOOD, "GOOD")]
    assert (BAD, MARKUP) in marks_in(turns.last)
    expect(page.locator(".masked li").first).to_contain_text("<GOOD>")
    expect(page.locator(".masked")).not_to_contain_text(BAD)
    page.check("conversation-tags")


def test_a_threshold_is_set_for_a_recall_or_stated(visit, embedded, probe):
    page = visit(embedded, f"#/probes/{probe}")
    page.control("Recall to reach, in %").fill("80")
    expect(page.button("Calibrate")).to_have_count(0)
    page.choose_file([*map(with_markup, make_tagged_rows(30, seed=1)), mistagged()], "new.json")
    page.expect_heading("First tags")
    page.check("probe-tags")
    page.button("Set the threshold").click()
    calibration = page.job()
    assert calibration["result"]["tag_threshold"]["target_recall"] == 0.8
    expect(page.locator("dl")).to_contain_text("aiming at 80% recall")
    page.check("calibration-tags")
    page.button("See what it tags in this file").click()
    page.job(other_than=calibration["id"])
    expect(page.table("By label")).to_contain_text(MARKUP)
    page.link("Texts that it got wrong").click()
    page.expect_heading("All texts that it got wrong")
    assert MISTAKES[0] in marks_in(page.tab.get_by_role("group", name="Row 31"))
    page.check("scores-tags")

    page.go(f"#/probes/{probe}").control("Set it").select_option("to a number")
    page.button("Set the threshold").click()
    expect(page.alert).to_have_text("“Threshold” takes a number between 0 and 1.")
    page.control("Threshold").fill("0,25")
    page.button("Set the threshold").click()
    page.link("a new probe").click()
    page.expect_heading("Set a threshold")
    expect(page.locator("dl").last).to_have_text(re.compile(r"^\s*Tagged above\s*0.250\s*$"))


def test_a_project_is_not_offered_a_tagger(visit, embedded, probe):
    ok(embedded.api.put("/v1/aliases/finds-tags", json={"probe": probe}))
    page = visit(embedded, "#/projects")
    choices = page.control("Start from a probe")
    expect(choices).to_contain_text("none")
    expect(choices).not_to_contain_text(re.compile("finds-tags|token_"))
    expect(page.control("Labels are")).not_to_contain_text("tags")
