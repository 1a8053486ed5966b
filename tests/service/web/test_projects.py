"""Labelling a project's rows, in a real browser."""

import csv
import io
import json
import re

import pytest
from playwright.sync_api import expect

from tests.support import gate
from tests.support.api import ok
from tests.support.page import MARKUP, lose_the_reply
from tests.support.projects import Project, make_pool, try_project

LABELS = "**/v1/projects/*/labels?*"
GLANCE_MS = 300  # the page ignores a press that comes as a text appears
PRESS_TWICE = """[1, 2].map((key) => new KeyboardEvent("keydown", { key, bubbles: true }))
    .forEach((event) => document.body.dispatchEvent(event))"""


@pytest.fixture
def project(embedded):
    return Project(embedded.api, make_pool(60))


def shown_row(page):
    """Once it has been there long enough to be answered."""
    heading = page.table("Text to label").get_by_role("heading").inner_text()
    page.tab.wait_for_timeout(GLANCE_MS)
    return int(heading.removeprefix("Row "))


def press(page, key):
    row = shown_row(page)
    page.tab.keyboard.press(key)
    return row


def saved(page, project):
    expect(page.tab.get_by_text("All saved")).to_be_visible()
    answered = [one for one in project.listed() if one["labelled_at"] and one["reason"] != "given"]
    return {one["row"]: one.get("labels", one["label"]) for one in answered}


def project_ids(api):
    return {one["id"] for one in ok(api.get("/v1/projects"))["data"]}


def test_from_a_file_to_a_project_and_back(visit, embedded):
    rows = [{"text": f"{MARKUP} {row['text']}"} for row in make_pool(30)]
    page, before = visit(embedded, "#/projects"), project_ids(embedded.api)
    page.control("Labels").fill("apple, zebra")
    page.choose_file(rows, "log.json")
    page.control("Class to flag").select_option("zebra")
    page.control("Examples of “apple”").fill("a red apple\npear and plum")
    page.control("Examples of “zebra”").fill("a striped zebra")
    page.check("projects")

    page.tab.route("**/v1/projects?*", lose_the_reply, times=1)
    page.tab.route("**/v1/jobs?*", lambda route: route.abort(), times=2)
    page.button("Start labelling").click()
    expect(page.alert).to_have_text("The service does not answer.")
    page.button("Start labelling").click()
    row = shown_row(page)
    [made] = project_ids(page.api) - before
    found = ok(page.api.get(f"/v1/projects/{made}"))
    assert (found["positive_label"], found["counts"]["by_label"]) == (
        "zebra",
        {"apple": 2, "zebra": 1},
    )
    expect(page.locator(".words")).to_have_text(rows[row]["text"])
    assert not re.search("uncertain|likely_positive|random", page.tab.content())
    page.button("zebra").click()
    expect(page.locator("#done")).to_have_text("1 labelled and 0 skipped, of 30 texts")
    first, *examples = csv.DictReader(io.StringIO(page.download("Download the labels").decode()))
    assert (first["text"], first["label"], len(examples)) == (rows[row]["text"], "zebra", 3)

    page.link("Jobs").click()
    newest = page.table("Jobs").locator("tbody tr").first
    expect(newest).to_contain_text("Reading")
    newest.get_by_role("link").click()
    page.expect_heading("The texts are read")
    page.link("Open its project").click()
    page.button("Delete the project").click()
    press(page, "1")  # the question covers the text
    page.button("Leave it").click()
    expect(page.tab.get_by_text("All saved")).to_be_visible()
    assert ok(page.api.get(f"/v1/projects/{made}"))["counts"]["num_labelled"] == 1
    page.button("Delete the project").click()
    page.button("Delete it").click()
    page.expect_heading("New project")
    assert project_ids(page.api) == before


def test_a_press_answers_only_for_a_text_that_was_seen(visit, embedded, project):
    page = visit(embedded, f"#/projects/{project.id}")
    first = shown_row(page)
    page.tab.evaluate(PRESS_TWICE)
    expect(page.status).to_contain_text("did not count")
    second = shown_row(page)
    page.tab.keyboard.down("2")
    third = shown_row(page)
    page.tab.keyboard.down("2")  # it is held
    page.tab.keyboard.up("2")
    assert press(page, "ArrowRight") == third
    assert saved(page, project) == {first: "apple", second: "zebra", third: None}

    page.tab.keyboard.press("ArrowLeft")
    page.tab.keyboard.press("ArrowLeft")
    assert press(page, "1") == second
    assert shown_row(page) == third
    assert saved(page, project) == {first: "apple", second: "apple"}


def test_a_whole_pool_is_labelled_batch_after_batch(visit, embedded):
    rows = [row | {"text": row["text"] + "\n." * 40} for row in make_pool(13)]  # two batches
    project = Project(embedded.api, rows)
    page = visit(embedded, f"#/projects/{project.id}")
    for _ in project.rows:
        label = project.rows[shown_row(page)]["label"]
        expect(page.table("Text to label").get_by_role("heading")).to_be_in_viewport()
        page.table("Text to label").evaluate("box => box.scrollTo(0, box.scrollHeight)")
        page.tab.keyboard.press("1" if label == "apple" else "2")
    expect(page.tab.get_by_text("Every text is answered")).to_be_visible()
    expect(page.locator(".warning")).to_contain_text("Every text of the pool is labelled")
    assert saved(page, project) == {at: row["label"] for at, row in enumerate(project.rows)}


def test_a_report_says_when_its_figures_are_not_weighted(visit, embedded, project):
    project.answer(project.next(12))
    page = visit(embedded, f"#/jobs/{project.train()['id']}")
    expect(page.tab.get_by_text("The figures are not weighted")).to_be_visible()


def test_reading_shows_its_progress_and_its_failure(visit, embedded):
    with gate.closed(embedded, "evaluating") as reached:
        made = ok(try_project(embedded.api, make_pool(12)), 201)
        reached()
        page = visit(embedded, f"#/projects/{made['id']}")
        expect(page.locator("#stage")).to_have_text("20 of 20 rows")
        ok(page.api.post(f"/v1/jobs/{made['job']}/cancel"))
        expect(page.alert).to_have_text("The job that read its rows was cancelled")


def test_no_failure_loses_an_answer(visit, embedded, project):
    page = visit(embedded, f"#/projects/{project.id}")
    page.tab.on("dialog", lambda warning: warning.accept())
    page.tab.route(LABELS, lose_the_reply)
    undone = press(page, "1")
    expect(page.alert).to_have_text("The service does not answer.")
    page.tab.unroute(LABELS)
    page.tab.route(LABELS, lambda route: route.abort())
    page.button("Undo").click()
    wanted = {press(page, "2"): "zebra", press(page, "1"): "apple"}
    assert wanted[undone] == "zebra"
    page.button("Train").click()
    expect(page.alert.last).to_contain_text("not saved yet")

    refusal = json.dumps({"error": {"code": "key_missing", "message": "send a key"}})
    page.tab.route(LABELS, lambda route: route.fulfill(status=401, body=refusal))
    page.tab.reload()
    page.tab.get_by_label("API key").press_sequentially("12")
    page.tab.unroute(LABELS)
    page.button("Use key").click()
    assert shown_row(page) not in wanted
    assert saved(page, project) == wanted

    with page.tab.expect_popup() as opened:  # it gets a copy of the tab's storage
        page.tab.evaluate("void window.open(location.href)")
    expect(opened.value.locator(".words")).to_be_visible()
    holders = [one["labeller"] for one in project.listed(status="unlabelled") if one["labeller"]]
    assert sorted(map(holders.count, set(holders))) == [10, 10]


def test_categories_are_toggled_in_a_conversation_with_a_span(visit, embedded):
    def chat(text):
        messages = [{"role": "user", "content": text}, {"role": "assistant", "content": "😀 a b"}]
        return {"messages": messages, "span": {"message": 1, "start": 2, "end": 3}}

    rows = [chat(row["text"]) for row in make_pool(12)]
    request = {"task": "multi_label", "positive_label": None, "labels": ["apple", "zebra", MARKUP]}
    project = Project(embedded.api, rows, **request)
    page = visit(embedded, f"#/projects/{project.id}")
    expect(page.locator("mark")).to_have_text("a")
    first = press(page, "1")
    page.button(MARKUP).click()
    page.check("project-categories")
    page.tab.keyboard.press("Enter")
    second = press(page, "Enter")
    assert saved(page, project) == {first: ["apple", MARKUP], second: []}


def test_one_of_many_classes_is_found_by_its_name(visit, embedded):
    labels = ["apple", "zebra", *(f"kind {at}" for at in range(60, 0, -1))]
    project = Project(embedded.api, make_pool(12), labels=labels, positive_label=None)
    page = visit(embedded, f"#/projects/{project.id}")
    row = shown_row(page)
    page.check("project-many")
    page.tab.keyboard.type("Kind 1\n")
    assert saved(page, project) == {row: "kind 1"}


def test_the_estimate_and_training(visit, embedded):
    api, rows = embedded.api, make_pool(120)
    probe = api.train_probe(make_pool(40, seed=5), positive_label="zebra")
    project = Project(api, rows, probe=probe)
    found = project.label(60)
    page = visit(embedded, f"#/projects/{project.id}")
    cells = page.table("Estimate for zebra").get_by_role("row", name="Recall").locator("td")
    for cell, name in zip((cells.first, cells.last), ("estimate", "probe_estimate"), strict=True):
        recall = found[name]["recall"]
        figures = [float(one) / 100 for one in re.findall(r"[\d.]+", cell.inner_text())]
        assert figures == pytest.approx([recall["value"], *recall["interval"]], abs=0.0051)
    page.check("project")

    started = []

    def train_quickly(route):
        reply = route.fetch(post_data=json.dumps({"specs": [{"method": "mean"}]}))
        started.append(reply.json()["id"])
        return route.fulfill(response=reply) if started[1:] else route.abort()

    page.tab.route("**/v1/projects/*/train?*", train_quickly)
    page.button("Train").click()
    expect(page.alert).to_have_text("The service does not answer.")
    page.button("Train").click()
    job = page.job()
    assert started == [job["id"]] * 2
    recall = job["result"]["probes"][0]["validation"]["metrics"]["recall"]["value"]
    expect(page.tab.get_by_role("row", name="Recall")).to_contain_text(f"{recall:.3f}")
    expect(page.tab.get_by_text("The figures are weighted")).to_be_visible()
    page.link("All held-out texts").click()
    label = page.control("Label").first
    label.select_option(({"apple", "zebra"} - {label.input_value()}).pop())
    page.check("project-report")
    page.tab.get_by_role("button", name="Train again").click()
    again = page.job(other_than=job["id"])
    assert "weighted" in again["result"]["recommendation"]["message"]
    page.link("Open its project").click()
    page.expect_heading("Progress")
