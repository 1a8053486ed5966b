"""Columns, labels and bad rows."""

import json

import pytest

from tests.support.api import error_of, ok


@pytest.fixture
def upload(embedded):
    return embedded.api.upload_file


def test_labels_that_differ_in_case_spacing_or_a_point_are_one_class(api):
    labels = ["Spam", "Spam", "spam", " SPAM ", "1", "1.0", "not  spam", "not spam"]
    content = "text,label\n" + "".join(f"t{at},{label}\n" for at, label in enumerate(labels))
    dataset = ok(api.upload_file(content), 201)
    assert dataset["labels"]["counts"] == {"Spam": 4, "1": 2, "not spam": 2}
    assert [warning["code"] for warning in dataset["warnings"]] == ["labels_merged"]


def test_an_ambiguous_column_lists_the_choices_and_the_option(upload):
    content = "review,comment,label\na,b,x\n"
    error = error_of(upload(content), 422)
    assert error["field"] == "text_column"
    assert "0 'review', 1 'comment', 2 'label'" in error["message"]
    assert ok(upload(content, text_column="Comment"), 201)["num_rows"] == 1
    assert (
        "no columns are named 'body'"
        in error_of(upload(content, text_column="body"), 422)["message"]
    )


def test_ids_splits_groups_and_conversations_are_read(embedded, upload):
    messages = [{"role": "user", "content": "hello"}]
    line = {"ID": "007", "messages": messages, "label": True, "Split": "Dev", "group": 3}
    dataset = ok(upload(json.dumps(line)), 201)
    (row,) = embedded.api.all_of(f"/v1/datasets/{dataset['id']}/rows")
    expected = {"id": "007", "label": "true", "split": "validation", "group": "3"}
    assert row == {"text": None, "messages": messages, "line": 1, **expected}


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (",x", "the text is empty"),
        ("c,", "the label is empty"),
        ("c, with a comma,x", "3 cells"),
        ("c,x\0", "U+0000"),
        ('"c" d,x', "a quote"),
        ("text,label", "repeats the header"),
    ],
)
def test_a_bad_row_is_named_by_its_line_or_skipped_aloud(upload, bad, reason):
    content = f'text,label\n"a\nb",x\n\n{bad}\nd,y\ne,y\n'
    message = error_of(upload(content), 422)["message"]
    assert (message.startswith("line 5 (row 4 in a spreadsheet):"), reason in message) == (
        True,
        True,
    )
    dataset = ok(upload(content, on_invalid="skip"), 201)
    assert dataset["num_rows"] == 3
    assert "line 5 " in dataset["warnings"][0]["message"]


def test_a_broken_line_of_jsonl_is_named(upload):
    content = '{"text": "a"}\n{"text": \n{"text": "c"}\n'
    assert error_of(upload(content), 422)["message"].startswith("line 2:")
    assert ok(upload(content, on_invalid="skip"), 201)["num_rows"] == 2


def test_a_stated_encoding_is_used(embedded, upload):
    content = "text,label\nпривет,x\n".encode("koi8-r")
    dataset = ok(upload(content, encoding="koi8-r"), 201)
    assert embedded.api.all_of(f"/v1/datasets/{dataset['id']}/rows")[0]["text"] == "привет"
    for wrong in ("utf-8", "morse", "hex"):
        assert "encoding" in error_of(upload(content, encoding=wrong), 422)["message"]


@pytest.mark.parametrize("write", [json.dumps, lambda rows: "\n".join(map(json.dumps, rows))])
def test_a_field_of_the_last_row_alone_is_read_and_so_is_any_number(embedded, upload, write):
    rows = [{"text": f"t{at}", "label": at % 2, "hash": 2**70} for at in range(1500)]
    rows[-1] |= {"split": "test", "group": "g", "label": 1.0}
    dataset = ok(upload(write(rows), "rows.json"), 201)
    last = embedded.api.all_of(f"/v1/datasets/{dataset['id']}/rows")[-1]
    assert (last["split"], last["group"], last["label"]) == ("test", "g", "1")
