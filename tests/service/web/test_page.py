"""The web page, in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.api import make_rows
from tests.support.browser import chromium
from tests.support.categories import category_rows

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    opened, errors = browser.new_page(), []
    opened.on("pageerror", lambda error: errors.append(error))
    yield opened
    opened.close()
    assert errors == []


def choose_file(page, content):
    file = {"name": "rows.txt", "mimeType": "text/plain", "buffer": content.encode()}
    page.get_by_label("Labelled texts").set_input_files(file)


def tab_to(page, target):
    for _ in range(60):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail("the keyboard cannot reach it")


def test_from_a_file_to_a_shaded_text_by_keyboard_with_a_key_on_a_phone(page, guarded):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(guarded.url)

    def type_into(target, text):
        expect(target).to_be_visible()
        tab_to(page, target)
        page.keyboard.insert_text(text) if text else page.keyboard.press("Enter")

    type_into(page.get_by_label("API key"), "full-key")
    page.keyboard.press("Enter")
    rows = [row | {"label": MARKUP} if row["label"] == "zebra" else row for row in make_rows()]
    choose_file(page, json.dumps(rows))
    expect(page.locator("#dataset")).to_contain_text(f"60 rows. Labels: {MARKUP} (30)")
    type_into(page.get_by_text("Methods and options"), "")
    type_into(page.get_by_label("Layers"), "0, 2")
    type_into(page.get_by_role("button", name="Train"), "")

    for title in ("Report", "Accuracy by layer", "ROC", "Calibration", "Confusion matrix"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    job = guarded.api.job(page.url.partition("#")[2])
    table = page.get_by_role("region", name="Methods side by side").locator("tbody tr")
    for at, probe in enumerate(job["result"]["probes"]):
        expect(table.nth(at)).to_contain_text(
            f"{probe['test']['metrics']['log_loss']['value']:.3f}"
        )
    expect(page.locator(".verdict")).to_have_count(2)
    expect(page.locator("#summary .warning")).to_have_text([w["message"] for w in job["warnings"]])

    text = f"😀 warm 寿司 {MARKUP} kind"
    type_into(page.get_by_label("Text to score"), text)
    type_into(page.get_by_role("button", name="Score"), "")
    expect(page.locator(".shaded")).to_have_text(text)
    (found,) = guarded.api.predict(job["result"]["best_probe"], [text], explain=True)
    pieces = [text[span["start"] : span["end"]] for span in found["explanation"]["spans"]]
    assert page.locator(".shaded span").all_text_contents() == pieces
    assert page.locator("main img, aside img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(url.startswith(guarded.url) for url in requested)


def test_a_refused_file_says_what_to_set_and_then_trains_a_regression(page, embedded):
    page.goto(embedded.url)
    lines = (f"{row['text']},a,{at / 7}" for at, row in enumerate(make_rows()))
    choose_file(page, "\n".join(["review,comment,score", *lines]))
    expect(page.locator("#train-error")).to_contain_text("set text_column")
    page.get_by_label("Text column").fill("review")
    page.get_by_label("Text column").press("Enter")
    expect(page.locator("#train-error")).to_contain_text("look continuous")
    page.get_by_label("Labels are").select_option("regression")
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("heading", name="Predicted against actual")).to_be_visible()


def test_a_running_job_shows_its_progress_and_can_be_cancelled(page, embedded):
    page.goto(f"{embedded.url}/#{embedded.api.start_slow_job()}")
    expect(page.locator("#stage")).to_have_text("fitting: 0 of 1 probes")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("heading", name="The job was cancelled")).to_be_visible()


def test_categories_each_have_a_line_and_a_text_may_have_several(page, embedded):
    rows = category_rows()
    job = embedded.api.train(rows, specs=[{"method": "mean"}], layers=[0])
    page.goto(f"{embedded.url}/#{job['id']}")
    lines = page.get_by_role("region", name="By category").locator("tbody th")
    expect(lines).to_have_text(["rude", "warm"])
    page.get_by_label("Text to score").fill(rows[5]["text"])
    page.get_by_role("button", name="Score").click()
    expect(page.locator("#prediction")).to_contain_text("rude, warm")
