"""An upload's errors and warnings name, as data, the options that would settle them."""

import pytest

from tests.support.api import error_of, ok
from tests.support.files import SHAPES, TABLE, workbook

SKIP = {"option": "on_invalid", "value": "skip"}
NO_LABELS = {"option": "labelled", "value": False}
OTHER_TEXT = {"option": "text_column", "value": "ask"}
# What only the user can choose.
CHOSEN = {"text_column": "0", "label_column": "1", "label_columns": "1,2"}

REFUSED = {
    "an empty label": ("text,label\nwarm,a\ncold,\n", {}, [NO_LABELS, SKIP]),
    "an empty text": ("text,label\nwarm,a\n,b\n", {}, [SKIP]),
    "another text": ("text,ask,label\nhi,is it warm,a\n,is it cold,b\n", {}, [OTHER_TEXT, SKIP]),
    "every row skipped": ("text,ask,label\n,is it warm,a\n", {"on_invalid": "skip"}, [OTHER_TEXT]),
    "another text, under a number": (
        "2,text,label\nis it warm,hi,a\nis it cold,,b\n",
        {},
        [{"option": "text_column"}, SKIP],
    ),
    "unclear labels": (
        "text,warm,cold\nhi,1,0\n",
        {},
        [{"option": "label_column"}, {"option": "label_columns"}, NO_LABELS],
    ),
    "a text a line": (
        "Yes, but it is cold\nNo, and it is warm\n",
        {},
        [{"option": "text_column"}, {"option": "format", "value": "text"}],
    ),
    "two sheets": (
        workbook(A=TABLE, B=TABLE),
        {},
        [{"option": "sheet", "value": name} for name in "AB"],
    ),
    "Label Studio": ((SHAPES / "14_label_studio.json").read_bytes(), {}, [NO_LABELS]),
}


@pytest.mark.parametrize(("content", "options", "advice"), REFUSED.values(), ids=REFUSED)
def test_each_piece_of_an_errors_advice_settles_it(embedded, content, options, advice):
    def upload(**more):
        return embedded.api.upload_file(content, "rows.csv", **options, **more)

    error = error_of(upload(), 422)
    assert error["advice"] == advice
    for one in advice:
        assert one["option"] not in error["message"].replace("sheet", "")
        value = one["value"] if "value" in one else CHOSEN[one["option"]]
        ok(upload(**{one["option"]: value}), 201)


def test_a_stored_warning_keeps_its_advice_and_one_with_none_has_no_such_field(api):
    content = "text,reply,label\ncafé,it is warm,Hot\nthé,it is cold,hot\n,,x\n".encode("cp1252")
    dataset = ok(api.upload_file(content, on_invalid="skip"), 201)
    stored = ok(api.get(f"/v1/datasets/{dataset['id']}"))["warnings"]
    assert {one["code"]: one.get("advice") for one in stored} == {
        "encoding_guessed": [{"option": "encoding"}],
        "labels_merged": [{"option": "merge_spellings", "value": False}],
        "rows_skipped": None,
        "columns_ignored": [{"option": "text_column"}, {"option": "response_column"}],
    }
