"""Ordinary spreadsheets: each guess can be overridden, and dead ends are found in the preview."""

import csv
import json

import pytest
from pydantic import ValidationError

from probeserve.errors import InvalidInput
from schemas.uploads import UploadOptions
from tests.support.files import delimited, workbook
from tests.support.previews import Shown, advised, reviews


def with_labels(changes, table=None):
    table = table or reviews()
    for line, label in changes.items():
        table[line - 1][1] = label
    return table


def with_column(name, values, table=None):
    header, *rows = table or reviews()
    return [[*header, name], *([*row, values[at % len(values)]] for at, row in enumerate(rows))]


def test_a_clean_file_has_no_doubt_and_no_obstacle():
    found = Shown(reviews())
    assert (found.warnings, found.training_error) == ({}, None)


def test_a_mistyped_label_is_named_by_its_line_and_can_be_merged_or_dropped():
    found = Shown(with_labels({8: "postive"}))
    assert "'postive' (line 8)" in found.warnings["labels_stray"]["message"]
    assert found.training_error["code"] == "too_few_rows"
    merged, dropped = map(found.following, found.training_error["advice"])
    assert (merged.counts, merged.warnings) == ({"positive": 40, "negative": 40}, {})
    assert dropped.counts == {"positive": 39, "negative": 40}
    assert (merged.training_error, dropped.training_error) == (None, None)


def test_each_piece_of_advice_keeps_what_was_settled_before():
    found = Shown(with_labels({3: "?", 5: "?", 8: "postive", 9: "meh"}))
    assert "'?' (line 3, line 5)" in found.warnings["labels_unscored"]["message"]
    for _ in range(3):
        found = found.following(found.training_error["advice"][0])
    assert (found.counts, found.training_error) == ({"positive": 40, "negative": 37}, None)


@pytest.mark.parametrize(
    ("common", "rare"),
    [("safe", "unsafe"), ("class a", "class b"), ("label_1", "label_2"), ("moral", "amoral")],
)
def test_a_rare_label_of_another_meaning_is_never_advised_as_a_typo(common, rare):
    found = Shown(with_labels({2: rare}, reviews(labels=(common, "other"))))
    assert list(advised(found.warnings["labels_stray"])) == ["drop_labels"]


def test_labels_are_dropped_and_merged_among_categories_and_tags():
    options = {"drop_labels": "c", "merge_labels": "b=a"}
    listed = Shown([["text", "labels"], ["x", '["a", "b"]'], ["y", '["c"]']], **options)
    assert listed.each("labels") == [["a"], []]
    table = [["text", "a", "b", "c"], ["x", 0, 1, 1], ["y", 0, "", 1], ["z", 0, 0, 1]]
    columns = Shown(table, label_columns="a,b,c", **options)
    assert columns.each("labels") == [{"a": True}, {"a": None}, {"a": False}]
    tagged = Shown(json.dumps({"text": "x y", "tags": [[0, 1, "b"], [0, 3, "c"]]}), **options)
    assert tagged.each("tags") == [[{"start": 0, "end": 1, "label": "a"}]]


def test_a_label_that_no_row_has_is_named_and_an_equals_sign_can_be_escaped():
    found = Shown(reviews(labels=("<=50K.", ">50K")), merge_labels=r"<\=50K.=low", drop_labels="x")
    assert found.counts == {"low": 40, ">50K": 40}
    assert "'x'" in found.warnings["labels_unmatched"]["message"]
    with pytest.raises(InvalidInput, match="merge_labels: write OLD=NEW"):
        Shown(reviews(), merge_labels="positive").rows  # noqa: B018


def test_spellings_can_be_kept_apart():
    found = Shown(reviews(labels=("US", "us")))
    assert found.counts == {"US": 80}
    assert found.following(*found.warnings["labels_merged"]["advice"]).counts == {
        "US": 40,
        "us": 40,
    }


def test_a_column_that_is_only_called_group_is_doubted_and_can_be_switched_off():
    found = Shown(with_column("Group", "AAB"))
    assert "'Group' was read as groups" in found.warnings["few_groups"]["message"]
    freed = found.following(*found.training_error["advice"])
    assert (set(freed.each("group")), freed.training_error) == ({None}, None)
    assert "few_groups" not in Shown(with_column("Group", range(40))).warnings


def test_a_column_that_is_only_called_split_is_not_taken_for_one():
    found = Shown(with_column("split", ["lunch", "dinner"]))
    assert (set(found.each("split")), found.training_error) == ({None}, None)
    assert "'split' ('lunch', 'dinner')" in found.warnings["columns_ignored"]["message"]
    mixed = Shown(with_column("split", ["dev", "prod"]))
    assert advised(mixed.error) == {"split_column": "none"}
    assert set(
        Shown(with_column("split", ["train", "test"]), split_column="none").each("split")
    ) == {None}


def test_a_group_in_two_splits_is_found_in_the_preview():
    found = Shown(with_column("group", "AAB", with_column("split", ["train", "test"])))
    assert found.error["message"] == "line 3: group 'A' has rows in both test and train"
    assert [found.following(advice).error for advice in found.error["advice"]] == [None, None]


@pytest.mark.parametrize(
    ("table", "options", "code", "told"),
    [
        (reviews(6), {}, "too_few_rows", "the minimum is 8"),
        (reviews(labels=("same",)), {}, "one_class", "'same'"),
        (reviews(labels=[at / 7 for at in range(80)]), {}, "labels_look_continuous", "80"),
        (reviews(), {"task": "regression"}, "label_not_numeric", "line 2: "),
    ],
)
def test_the_preview_is_refused_whatever_a_job_would_be(embedded, table, options, code, told):
    obstacle = Shown(table, **options).training_error
    assert (obstacle["code"], told in obstacle["message"]) == (code, True)
    dataset = embedded.api.upload_file(delimited(table)).json()["id"]
    refusal = embedded.api.post("/v1/jobs/train", json={"dataset": dataset, **options})
    assert refusal.json()["error"]["code"] == code


def test_a_word_among_quantities_is_named_and_can_be_dropped():
    table = with_labels({9: "soon"}, reviews(labels=[at / 7 for at in range(80)]))
    found = Shown(table, task="regression")
    assert "'soon' (line 9)" in found.warnings["labels_stray"]["message"]
    assert found.following(*found.training_error["advice"]).training_error is None


def test_of_two_columns_with_one_name_a_position_chooses():
    table = [["text", "label", "label"], ["warm", "a", "b"]]
    assert "1 'label', 2 'label'" in Shown(table).error["message"]
    found = Shown(table, label_column="2", keep_columns="1,2")
    assert found.preview["roles"] == ["text", "metadata", "label"]
    assert found.rows[0]["kept"] == {"label": "a", "label (2)": "b"}


def test_a_delimiter_is_found_by_the_header_or_can_be_stated():
    found = Shown(delimited(reviews(), delimiter=":"))
    assert (found.read["delimiter"], found.counts) == (":", Shown(reviews()).counts)
    content = delimited([["Avis", "Note"], *reviews()[1:]], delimiter="!")
    assert Shown(content, delimiter="!", text_column="Avis").counts == found.counts
    assert Shown("text\na;b\nc;d\n", delimiter="none").each("text") == ["a;b", "c;d"]
    assert Shown("Question: is it warm?\nQuestion: is it cold?\n", "a.txt").read["format"] == "text"


@pytest.mark.parametrize("save", [delimited, lambda table: workbook(Sheet=table)])
def test_a_title_of_two_cells_is_passed_by_the_headers_line(save):
    table = [["Survey", "March"], [], ["Avis", "label"], *reviews()[1:]]
    found = Shown(save(table), header_line=3)
    assert (found.counts, found.read["header_line"]) == (Shown(reviews()).counts, 3)
    assert found.rows[0]["line"] == 4
    with pytest.raises(InvalidInput, match="no row starts on line 2"):
        Shown(save(table), header_line=2)


def test_a_title_that_is_narrower_than_the_table_is_advised_away():
    table = [["Survey", "March"], ["Avis", "label", "Ville"], *with_column("", ["Lyon"])[1:]]
    refused = Shown(table)
    assert refused.error["advice"][0] == {"option": "header_line", "value": "2"}


@pytest.mark.parametrize(
    ("cells", "options", "labels"),
    [
        (["3,68", "4", "-0,5"], {"delimiter": ";"}, ["3.68", "4", "-0.5"]),
        ([*["4"] * 60, "3,68"], {}, [*["4"] * 60, "3.68"]),
        (["3,680", "1.234,5"], {"delimiter": ";"}, ["3.680", "1234.5"]),
        (["1,234", "12"], {}, ["1,234", "12"]),
        (["1,234", "12"], {"decimal_mark": "."}, ["1234", "12"]),
        (["1,234", "1.234"], {"decimal_mark": ","}, ["1.234", "1234"]),
        (["yes", "no", "1,5"], {}, ["yes", "no", "1,5"]),
        (["0.125", "0,5"], {"decimal_mark": ","}, ["0.125", "0.5"]),
        (["1.234", "999,5"], {"delimiter": ";"}, ["1234", "999.5"]),
        (["1.234", "0.5", "2,5"], {}, ["1.234", "0.5", "2.5"]),
        (["1,234", "1,234.5"], {}, ["1234", "1234.5"]),
        ([*["4"] * 60, "1,234"], {}, [*["4"] * 60, "1,234"]),
        (["27", "8,20", "1,4,7"], {}, ["27", "8,20", "1,4,7"]),
    ],
)
def test_decimal_commas_are_numbers(cells, options, labels):
    table = reviews(len(cells), cells)
    found = Shown(delimited(table, delimiter=options.get("delimiter", ",")), **options)
    assert found.each("label") == labels
    is_a_guess = labels != cells and "decimal_mark" not in options
    assert ("decimal_commas" in found.warnings) == is_a_guess


def test_a_comma_that_could_be_either_mark_is_asked_about_and_its_row_is_kept():
    found = Shown(with_labels({70: "1,234"}, reviews(labels=range(80))), task="regression")
    assert list(found.warnings) == ["numbers_unread"]
    ends = list(map(found.following, found.training_error["advice"]))
    assert [end.each("label")[68] for end in ends] == ["1234", "1.234"]
    assert [(end.warnings, end.training_error) for end in ends] == [({}, None)] * 2


def test_numbered_categories_in_one_cell_are_advised_a_separator():
    found = Shown(reviews(labels=("27", "8,20", "1,4,7")))
    assert advised(found.warnings["labels_joined"]) == {"label_separator": ","}


@pytest.mark.parametrize("option", ["label_column", "label_columns"])
def test_a_threshold_takes_any_number_and_doubts_a_lone_minus_one(option):
    options = {option: "label", "label_threshold": 0.5}
    signed = Shown(reviews(labels=(-1, -0.3, 0.9)), **options)
    assert (signed.error, signed.warnings) == (None, {})
    found = Shown(reviews(60, (0.2, 0.9, -1)), **options)
    assert len(found.following(*found.warnings["labels_unscored"]["advice"]).rows) == 40
    assert list(advised(Shown(reviews(), **options).error)) == ["merge_labels"]


def test_a_label_is_dropped_by_the_name_that_a_merge_gave_it():
    found = Shown(reviews(labels="abcd"), merge_labels="a=b", drop_labels="b")
    assert (found.counts, list(found.warnings)) == ({"c": 20, "d": 20}, ["labels_dropped"])


@pytest.mark.parametrize("tick", ["x", 1])
@pytest.mark.parametrize("save", [delimited, lambda table: workbook(Sheet=table)])
def test_where_only_ticks_are_written_blanks_are_advised_to_be_no(tick, save):
    table = reviews(60, (tick, None, None))
    refused = Shown(save(table))
    assert refused.following(refused.error["advice"][0]).counts == {"0": 40, "1": 20}
    stuck = Shown(save(with_column("b", [None, tick], table)), label_columns="label,b")
    found = stuck.following(*(stuck.error or stuck.training_error)["advice"])
    assert (found.counts, len(found.rows)) == ({"label": 20, "b": 30}, 60)
    assert (found.warnings, found.training_error) == ({}, None)


def test_a_missing_label_in_a_sorted_file_is_not_advised_to_be_no():
    table = with_labels({5: ""}, reviews(120, [1] * 60 + [0] * 60))
    assert list(advised(Shown(table).error)) == ["labelled", "on_invalid"]


def test_a_column_that_marks_only_some_rows_is_named():
    found = Shown(with_column("exclude", [*[""] * 70, *["yes"] * 10]))
    assert "'exclude' ('', 'yes')" in found.warnings["columns_ignored"]["message"]


def test_the_missing_value_of_r_is_doubted():
    found = Shown(reviews(labels=(0, 1, "NA")))
    assert advised(found.warnings["labels_unscored"]) == {"drop_labels": "NA"}


def test_an_obstacle_advises_only_what_removes_it():
    grouped = with_column("Group", "AAB", reviews(labels=(-1, 0, 1, 1)))
    assert advised(Shown(grouped).training_error) == {"group_column": "none"}
    assert advised(Shown(reviews(), drop_labels="positive").training_error) == {"drop_labels": None}
    distinct = reviews(labels=[f"{at}%" for at in range(80)])
    assert advised(Shown(distinct).training_error) == {"label_column": None}


def test_the_questions_of_a_form_are_its_header():
    table = [["What did you think of it?", "Would you come again?"], *reviews()[1:]]
    found = Shown(table)
    assert (found.warnings, "header" in advised(found.error)) == ({}, False)


def test_a_title_as_wide_as_the_table_is_advised_away():
    refused = Shown([["Survey", "March"], ["Avis", "Note"], *reviews()[1:]])
    assert refused.error["advice"][0] == {"option": "header_line", "value": "2"}


def test_a_control_character_is_no_sign_of_another_encoding():
    found = Shown([*reviews(), ["warm\vand kind", "positive"]])
    assert (found.read["encoding"], found.warnings) == ("utf-8", {})


def test_a_file_that_quotes_its_cells_is_not_advised_to_keep_the_quotes():
    content = delimited(reviews(20), quoting=csv.QUOTE_ALL).replace("number 3", 'number "3"')
    assert advised(Shown(content).error) == {"on_invalid": "skip"}


def test_an_open_quote_counts_its_lines_and_advises_what_keeps_them():
    lines = delimited(reviews(20)).splitlines()
    lines[7] = '"' + lines[7]
    refused = Shown("\n".join(lines))
    assert "14 lines cannot be read: lines 8 to 21" in refused.error["message"]
    assert len(refused.following(*refused.error["advice"]).rows) == 20
    skipped = Shown("\n".join(lines), on_invalid="skip").warnings["rows_skipped"]
    assert skipped["message"].startswith("skipped 14 lines")


def test_a_refusal_names_every_bad_line():
    error = Shown(with_labels({3: "", 9: "", 70: ""})).error
    assert error["message"].endswith("3 of the rows cannot be read: line 3, line 9, line 70")


@pytest.mark.parametrize("options", [{}, {"text_column": "Great!"}])
def test_a_first_row_that_was_taken_for_the_header_is_doubted(options):
    table = [["Great!", "positive"], *reviews()[1:]]
    assert advised(Shown(table, **options).warnings["header_guessed"]) == {"header": False}
    found = Shown(table, header=False)
    assert (found.counts, found.rows[0]["text"]) == ({"positive": 41, "negative": 40}, "Great!")


def test_labels_before_texts_are_not_advised_to_be_read_as_whole_lines():
    refused = Shown([row[::-1] for row in reviews()[1:]])
    assert "format" not in advised(refused.error)
    assert refused.following(refused.error["advice"][0]).counts == Shown(reviews()).counts


def test_span_and_tag_columns_can_be_switched_off():
    row = {"text": "Ada left", "span_start": 0, "span_end": 3, "tags": [[0, 3, "PER"]], "y": 1}
    found = Shown(json.dumps([row]), spans=False, tags_column="none")
    assert [found.rows[0][field] for field in ("span", "tags", "label")] == [None, None, "1"]


@pytest.mark.parametrize(
    ("name", "values", "expected", "is_read"),
    [
        ("date", ["2026-01-01", "2026-01-02"], "safe,unsafe", False),
        ("rating", [1, 2, 3, 4, 5, ""], "0,1", False),
        ("verdict", ["safe", "unsafe", ""], "safe,unsafe", True),
        ("topics", ["fraud|spam", "spam"], "fraud,spam", True),
        ("label", ["other", ""], "safe,unsafe", True),
    ],
)
def test_texts_to_score_have_labels_only_if_they_are_the_probes(name, values, expected, is_read):
    table = with_column(name, values, [row[:1] for row in reviews()])
    found = Shown(table, labels_optional=True, expected_labels=expected)
    assert (len(found.rows), found.read["columns"]["label"]) == (80, name if is_read else None)


def test_a_spare_column_of_0_and_1_is_named_and_not_read():
    table = with_column("day", ["Mon"], with_column("paid", [0, 1], [r[:1] for r in reviews()]))
    found = Shown(table, labels_optional=True, expected_labels="0,1")
    assert (found.counts, "'paid'" in found.warnings["columns_ignored"]["message"]) == ({}, True)


@pytest.mark.parametrize(
    "options",
    [
        {"pair_columns": "a,b", "label_column": "c"},
        {"pair_columns": "a,b", "tags_column": "c"},
        {"header_line": 2, "header": False},
        {"delimiter": "::"},
    ],
)
def test_options_that_cannot_hold_together_are_refused(options):
    with pytest.raises(ValidationError, match=r"cannot be combined|one character"):
        UploadOptions(**options)


def test_after_a_cell_of_two_lines_a_place_is_also_given_as_a_spreadsheet_counts():
    table = with_labels({9: "postive"})
    table[2][0] += "\nand so on"
    found = Shown(table)
    assert "line 10 (row 9 in a spreadsheet)" in found.warnings["labels_stray"]["message"]
    assert [kept["sheet_row"] for kept in found.each("kept")] == list(map(str, range(2, 82)))


def test_all_other_columns_include_the_group():
    found = Shown(with_column("Group", "AB"), keep_columns="*", labels_optional=True)
    assert found.rows[0]["kept"] == {"Group": "A"}
    assert "a threshold" in found.warnings["few_groups"]["message"]


def test_half_stars_are_doubted_as_classes_until_the_task_is_given():
    found = Shown(reviews(labels=[1, 1.5, 2, 2.5]))
    assert not found.following(found.warnings["labels_look_numeric"]["advice"][0]).warnings
    assert not Shown(reviews(labels=[0, 1, 2, 3])).warnings


def test_a_sheet_of_one_note_does_not_stop_a_table_from_being_read():
    content = workbook(Notes=[["Ask Jo"]], Data=[["Avis", "label"], *reviews()[1:]])
    assert Shown(content).read["sheet"] == "Data"
