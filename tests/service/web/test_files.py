"""From an ordinary spreadsheet's dead ends to a job, in a real browser."""

import csv
import io

import openpyxl
import pytest
from playwright.sync_api import expect

from schemas.specs import BaseSpec
from schemas.uploads import UploadOptions
from tests.support.api import make_rows
from tests.support.files import delimited
from tests.support.needles import monitor_rows
from tests.support.previews import TOOLS


def table(rows, **more):
    """Each of `more` is a column, whose values repeat."""
    own = ([*row.values(), *(v[at % len(v)] for v in more.values())] for at, row in enumerate(rows))
    return [[*rows[0], *more], *own]


def trained_rows(page):
    page.tick_methods("mean")
    page.button("Train").click()
    return page.api.all_of(f"/v1/datasets/{page.job()['request']['dataset']}/rows")


def test_a_typo_a_question_mark_and_a_group_are_each_settled_by_a_button(visit, embedded):
    page, rows = visit(embedded), make_rows()
    rows[6]["label"], rows[9]["label"] = "zebar", "?"
    page.choose_file(delimited(table(rows, Group="AAB", split=["lunch", "dinner"])), "meals.csv")
    expect(page.alert).to_contain_text("This cannot be trained on yet")
    expect(page.locator(".warning")).to_contain_text(
        ["'?' (line 11)", "'zebar' (line 8)", "'Group'", "'lunch'"]
    )
    expect(page.locator("main")).to_contain_text("Rows with the same “Group” stay together")
    page.check("train-obstacles")
    page.button("Set “Labels to merge” to “zebar=zebra”").click()
    page.button("Set “Labels to drop” to “?”").click()
    page.button("Set “Group column” to “none”").click()
    expect(page.status).to_contain_text(
        "59 rows, read as CSV, utf-8. Labels: zebra (30), apple (29)"
    )
    expect(page.alert).to_have_count(0)
    expect(page.control("Group column")).to_have_value("none")
    assert {(row["group"], row["split"]) for row in trained_rows(page)} == {(None, None)}


def test_a_title_shared_names_and_decimal_commas_each_have_a_control(visit, embedded):
    rows = [
        [row["text"], "x", f"{at / 9:.2f}".replace(".", ",")] for at, row in enumerate(make_rows())
    ]
    page = visit(embedded)
    page.choose_file(
        delimited([["Bilan", "mars", "2026"], ["Avis", "Note", "Note"], *rows], delimiter="!")
    )
    page.tab.get_by_text("More about reading the file").click()
    for control, typed in (("Between cells", "!"), ("Header's line", "2")):
        page.control(control).fill(typed)
        expect(page.status).to_contain_text("press Enter to read it again")
        page.control(control).press("Enter")
    expect(page.locator("main")).to_contain_text(
        "Cells are separated by “!”. The header is on line 2."
    )
    page.control("Text column").select_option("Avis")
    page.control("Label column").select_option("Note (column 2)")
    expect(page.locator(".warning")).to_contain_text("read as decimal marks")
    page.check("train-controls")
    page.button("Set “Labels are” to “quantities”").click()
    assert [row["label"] for row in trained_rows(page)[:3]] == ["0", "0.11", "0.22"]


def test_options_that_come_back_with_a_files_name_are_listed_and_can_be_undone(visit, embedded):
    page, rows = visit(embedded), make_rows()
    rows[9]["label"] = "?"
    page.choose_file(rows)
    page.button("Set “Labels to drop” to “?”").press("Enter")
    expect(page.status).to_contain_text("59 rows")
    expect(page.locator(".card", has_text="59 rows")).to_be_focused()  # the button has gone
    page.control("Label column").select_option("no labels")
    expect(page.status).to_contain_text("Labels: none")
    page.control("Label column").select_option("not chosen")
    expect(page.control("Label column")).to_have_value("label")
    page.choose_file(rows[::-1])
    expect(page.locator("main")).to_contain_text("You have set “Labels to drop”.")
    page.check("train-set")
    page.button("Reset how it is read").click()
    expect(page.status).to_contain_text("60 rows")


def test_pairs_paths_and_arrow_are_read(visit, embedded):
    page = visit(embedded)
    chooser = page.locator("input[type=file]")
    chooser.set_input_files(TOOLS / "05b_chosen_rejected_replies.json")
    page.button("Set “Pair columns” to “chosen,rejected”").click()
    expect(page.status).to_contain_text("They hold conversations. Labels: chosen (2), rejected (2)")
    chooser.set_input_files(TOOLS / "07_argilla_records.json")
    page.control("Label column").select_option("responses.label.0.value")
    expect(page.status).to_contain_text("Labels: ok (2), rude (2)")
    chooser.set_input_files(TOOLS / "06_save_to_disk.arrow")
    expect(page.status).to_contain_text("4 rows, read as ARROW")


def test_every_option_of_an_upload_has_a_control_and_every_method_its_words(visit, embedded):
    tab = visit(embedded).tab
    controls = tab.evaluate(
        "import('./static/parts/options.js').then((m) => Object.keys(m.CONTROLS))"
    )
    set_by_the_page = {"name", "dry_run", "labelled", "labels_optional", "expected_labels"}
    assert set(UploadOptions.model_fields) - set(controls) == set_by_the_page

    def methods(spec):
        own = spec.model_fields["method"].default if "method" in spec.model_fields else None
        return {own, *(one for kind in spec.__subclasses__() for one in methods(kind))}

    explained = tab.evaluate("import('./static/words.js').then((m) => Object.keys(m.METHODS))")
    assert set(explained) == {one for one in methods(BaseSpec) if isinstance(one, str)}


def test_a_phone_shows_the_labels_beside_long_texts(visit, embedded):
    page = visit(embedded)
    page.tab.set_viewport_size({"width": 390, "height": 900})
    rows = [{"day": "2026-01-01", **row, "text": row["text"] * 9} for row in make_rows()]
    page.choose_file(delimited(table(rows)), "long.csv")
    expect(page.table("First rows").get_by_role("cell", name="zebra").first).to_be_in_viewport(
        ratio=1
    )


@pytest.fixture(scope="module")
def flagger(embedded):
    return embedded.api.train_probe(
        monitor_rows(), layers=[0], positive_label="bad", target_fpr=0.1
    )


def test_a_spare_column_is_no_label_and_comes_back_in_a_filtered_sorted_download(
    visit, embedded, flagger
):
    texts = [{"text": f"é {row['text']}"} for row in monitor_rows(45, seed=5)]
    page = visit(embedded, f"#/score?probe={flagger}&input=file")
    page.choose_file(delimited(table(texts, rating=["5", "", "03"])), "today.csv")
    expect(page.status).to_contain_text("45 rows, read as CSV, utf-8. Labels: none")
    page.button("Score the file").click()
    results = page.api.all_of(f"/v1/jobs/{page.job()['id']}/results")
    chances = {
        r["index"]: p["probabilities"]["bad"]
        for r in results
        if (p := r["predictions"][flagger])["flagged"]
    }
    order = sorted(chances, key=chances.get, reverse=True)
    assert order != sorted(order)
    expect(page.locator("dt:text-is('Flagged') + dd")).to_contain_text(f"{len(order)} (")
    page.link("Only flagged texts").click()
    page.link("Highest score first").click()
    expect(page.locator(".texts > li > .hint")).to_have_text(
        [f"Line {at + 2}" for at in order[:20]]
    )
    page.check("scores-sorted")

    expected = [(str(at + 2), texts[at]["text"], ["5", "", "03"][at % 3]) for at in order]
    content = page.download("Download as CSV")
    assert content.startswith(b"\xef\xbb\xbf")
    saved = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert [(row["line"], row["text"], row["metadata.rating"]) for row in saved] == expected
    sheet = openpyxl.load_workbook(io.BytesIO(page.download("Download for Excel"))).active
    assert [row[1] for row in sheet.values] == ["line", *(at + 2 for at in order)]


def test_a_calibration_takes_the_probes_own_labels_and_no_other_column(visit, embedded, flagger):
    page, rows = visit(embedded, f"#/probes/{flagger}"), monitor_rows(45, seed=6)
    expect(page.button("Calibrate")).to_be_visible()
    page.choose_file(delimited(table([{"text": r["text"]} for r in rows], author="AB")), "a.csv")
    expect(page.status).to_contain_text("Labels: none")
    with_verdicts = [{"text": row["text"], "verdict": row["label"]} for row in rows]
    page.choose_file(delimited(table(with_verdicts, author="AB")), "b.csv")
    expect(page.status).to_contain_text("Labels: fine (30), bad (15)")
    page.control("False flags, in %").fill("20")
    page.button("Calibrate").click()
    assert page.job()["result"]["threshold"]["num_negatives"] == 30
