"""From a file to a job, in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.api import make_rows, ok
from tests.support.files import SHAPES, workbook
from tests.support.page import MARKUP


def as_csv(header, rows):
    return "\n".join([header, *(f"{row['text']},{row['label']}" for row in rows)])


def rows_of(page, job):
    return page.api.all_of(f"/v1/datasets/{job['request']['dataset']}/rows")


def test_a_file_is_shown_as_it_was_read_and_its_columns_are_picked_from_lists(visit, embedded):
    page, rows = visit(embedded), make_rows()
    page.check("train-empty")
    lines = (f"{row['text']},{MARKUP},{2001 + at / 7}" for at, row in enumerate(rows))
    page.choose_file("\n".join(["review,comment,score", *lines]), "meals.csv")
    expect(page.alert).to_contain_text("You can set “Text column”.")
    expect(page.table("First rows").locator("td").nth(1)).to_have_text(MARKUP)
    page.control("Text column").select_option("review")
    expect(page.status).to_contain_text("meals.csv: 60 rows, read as CSV, utf-8")
    expect(page.table("First rows").locator(".role")).to_have_text(["text", "label", "not read"])
    page.tick_methods("mean")
    page.button("Train").click()
    expect(page.alert.last).to_contain_text("set “Labels are” to “quantities”")
    page.check("train")
    page.control("Labels are").select_option("quantities")
    page.button("Train").click()
    page.expect_heading("Predicted against actual")
    ticks = page.locator(".chart text.end").all_text_contents()
    assert len(set(ticks)) == 5
    assert rows_of(page, page.job())[3]["text"] == rows[3]["text"]
    page.link("All held-out texts").click()
    page.control("Label").first.fill("99,5")
    page.control("Label").first.blur()
    expect(page.control("Label").first).to_have_value("99.5")
    expect(page.button("Train again with 1 corrected label")).to_be_visible()
    page.check("report-regression")


def test_a_first_row_that_is_data_can_be_taken_back(visit, embedded):
    page = visit(embedded)
    page.locator("input[type=file]").set_input_files(SHAPES / "07_no_header_two_columns.tsv")
    page.control("Text column").select_option(index=1)
    page.button("Set “First row” to “is data”").click()
    expect(page.table("First rows").locator("td").first).to_contain_text("The kettle")
    expect(page.status).to_contain_text("Labels: 0 (4), 1 (4)")


def test_the_lists_show_the_columns_that_are_read_even_if_numbers_name_them(visit, embedded):
    page = visit(embedded)
    page.choose_file("text,label,1\nwarm,a,x\ncold,b,y", "rows.csv")
    page.control("Label column").select_option("not chosen")
    expect(page.control("Label column")).to_have_value("label")
    page.control("Label column").select_option("1")
    expect(page.status).to_contain_text("Labels: x (1), y (1)")


def test_the_control_that_an_error_advises_settles_it(visit, embedded):
    page = visit(embedded)
    page.choose_file(f"text,{MARKUP},label\n,so very warm,a\n,so very cold,b", "rows.csv")
    expect(page.alert).to_contain_text("Line 2: the text is empty.")
    page.button(f"Set “Text column” to “{MARKUP}”").click()
    expect(page.control("Text column")).to_have_value(MARKUP)
    expect(page.status).to_contain_text("2 rows")


def test_enter_shows_a_sheet_and_starts_no_job(visit, embedded, tmp_path):
    def sheet(count):
        return [["text", "label"], *(list(row.values()) for row in make_rows(count))]

    (tmp_path / "rows.xlsx").write_bytes(workbook(A=sheet(20), B=sheet(30)))
    page = visit(embedded)
    page.locator("input[type=file]").set_input_files(tmp_path / "rows.xlsx")
    page.control("Sheet").fill("B")
    page.control("Sheet").press("Enter")
    assert page.button("Train").get_attribute("aria-disabled") == "false"
    expect(page.status).to_contain_text("30 rows")


def test_an_edited_file_is_never_trained_on_as_it_was(visit, embedded, tmp_path):
    page, path = visit(embedded), tmp_path / "rows.json"
    chooser, status = page.locator("input[type=file]"), page.status
    path.write_text(json.dumps(make_rows(40)))
    chooser.set_input_files(path)
    expect(status).to_contain_text("40 rows")
    assert chooser.input_value() == ""  # or Chromium would take the same path as no change
    path.write_text(json.dumps(make_rows(50)))
    page.tick_methods("mean")
    page.button("Train").click()
    expect(page.alert).to_contain_text("has changed since you chose it")
    chooser.set_input_files(path)
    page.button("Train").click()
    assert len(rows_of(page, page.job())) == 50


def test_columns_do_not_carry_over_and_a_live_name_asks_first(visit, embedded):
    page, rows = visit(embedded), make_rows()
    page.choose_file(
        "\n".join(["review,comment,mood", *(f"{r['text']},x,{r['label']}" for r in rows)])
    )
    page.control("Text column").select_option("review")
    page.control("Label column").select_option("mood")
    page.control("Name").fill("page-first")
    page.tick_methods("mean")
    page.button("Train").click()
    first = page.job()["result"]["best_probe"]

    page.link("Train").click()
    page.choose_file(as_csv("text,label", make_rows(labels=("mango", "apple"))), "other.csv")
    expect(page.control("Text column")).to_have_value("text")
    page.button("Train").click()
    expect(page.tab.get_by_role("dialog")).to_contain_text("“page-first” is in use for mean")
    page.check("question")
    page.tab.keyboard.press("Escape")
    expect(page.button("Train")).to_be_focused()
    assert ok(page.api.get("/v1/jobs"))["data"][0]["result"]["best_probe"] == first


def test_one_job_comes_of_a_double_click_straight_from_a_column_list(visit, embedded):
    page, sent = visit(embedded), []
    page.tab.on("request", lambda request: sent.append(request.url))
    page.tick_methods("mean")
    page.choose_file(as_csv("review,comment", make_rows()))
    page.control("Text column").focus()
    page.control("Text column").select_option("review")
    page.button("Train").dblclick()
    page.job()
    assert sum("/v1/jobs/train" in url for url in sent) == 1


def test_a_slow_file_is_not_shown_under_a_later_ones_name(visit, embedded):
    page, held = visit(embedded), []
    page.tab.route("**/upload?*", lambda route: held.append(route), times=1)
    with page.tab.expect_request("**/upload?*"):
        page.choose_file(make_rows(90), "large.json")
    page.choose_file(make_rows(20), "small.json")
    status = page.status
    expect(status).to_contain_text("small.json: 20 rows")
    large = page.api.upload_file(json.dumps(make_rows(90)), "large.json", dry_run="true")
    held[0].fulfill(json=large.json())
    page.control("Name").fill("drawn-again")
    expect(status).to_contain_text("small.json: 20 rows")
    expect(page.alert).to_have_count(0)


def test_a_bad_row_is_told_in_the_pages_words_and_in_sight(visit, embedded):
    page = visit(embedded)
    page.tab.set_viewport_size({"width": 390, "height": 600})
    page.tick_methods("mean")
    page.choose_file(as_csv("text,label", [*make_rows(), {"text": "a,b,c", "label": "apple"}]))
    expect(page.alert.get_by_role("button")).to_have_text("Tick “Skip bad rows”")
    page.button("Train").click()
    expect(page.alert.nth(1)).to_be_in_viewport()
    page.choose_file(as_csv("text,label", [*make_rows(), {"text": "d,e,f", "label": "apple"}]))
    expect(page.locator(".bar .error")).to_have_count(0)  # it was the first file's
    page.control("Skip bad rows").check()
    page.button("Train").click()
    assert len(rows_of(page, page.job())) == 60


@pytest.mark.parametrize(
    ("control", "typed", "told"),
    [
        ("Name", "Review tone", "with no spaces, such as review-tone"),
        ("Layers", "1 to 3", "“Layers” takes numbers such as"),
        ("Layers", "8-12", "“Layers”"),
    ],
)
def test_a_bad_option_is_told_though_the_options_are_collapsed(
    visit, embedded, control, typed, told
):
    page = visit(embedded)
    page.choose_file(make_rows())
    page.tick_methods()
    page.control(control).fill(typed)
    page.tick_methods()
    page.button("Train").click()
    expect(page.alert).to_contain_text(told)
    expect(page.alert).to_be_in_viewport()


def test_from_a_pasted_key_to_an_explanation_by_keyboard_alone(visit, guarded):
    page = visit(guarded)

    def press(target, text=""):
        page.tab_to(target)
        if text:
            page.tab.keyboard.press("Control+A")
            page.tab.keyboard.insert_text(text)
        page.tab.keyboard.press("Enter")

    key = page.tab.get_by_label("API key")
    press(key, "füll—key")
    expect(page.alert).to_contain_text("a character that no key can hold")
    page.check("key")
    press(key, "wrong")
    expect(page.alert).to_contain_text("not one of the service's")
    page.tab.reload()
    press(key, "“full-key\u200b” ")
    rows = [row | {"label": MARKUP} if row["label"] == "zebra" else row for row in make_rows()]
    page.choose_file(rows)
    expect(page.status).to_contain_text(f"Labels: {MARKUP} (30)")
    press(page.tab.get_by_text("Methods and options"))
    press(page.control("Layers"), "0-1")
    job = page.job()
    assert job["request"]["layers"] == [0, 1]

    text = f"😀 warm 寿司 {MARKUP} kind"
    page.tab_to(page.control("Text to score"))
    page.tab.keyboard.insert_text(text)
    press(page.button("Score"))
    expect(page.locator(".shaded")).to_have_text(text)
    (found,) = page.api.predict(job["result"]["best_probe"], [text], explain=True)
    spans = found["explanation"]["spans"]
    pieces = [text[span["start"] : span["end"]] for span in spans]
    assert page.locator(".shaded span").all_text_contents() == pieces
    press(page.tab.get_by_text("What every token added"))
    added = page.table("Contributions").locator("td").all_text_contents()
    assert list(map(float, added)) == pytest.approx([s["contribution"] for s in spans], abs=0.006)
    assert page.locator("main img").count() == 0

    page.go("docs")
    expect(page.tab.get_by_text("/v1/jobs/train").first).to_be_visible()
