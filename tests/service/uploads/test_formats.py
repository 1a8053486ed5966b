"""A file as people save it gives the rows of a clean one."""

import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.api import error_of, ok
from tests.support.files import FILES, ROWS, TABLE, delimited, parquet, workbook


def stored(api, content, **options):
    dataset = ok(api.upload_file(content, "no hint", **options), 201)
    return [(row["text"], row["label"]) for row in api.all_of(f"/v1/datasets/{dataset['id']}/rows")]


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_rows(api, name):
    assert stored(api, FILES[name]) == ROWS


@pytest.mark.parametrize("table", [ROWS, TABLE], ids=["no header", "a header"])
def test_columns_by_position(embedded, table):
    assert stored(embedded.api, delimited(table), text_column="0", label_column="1") == ROWS


@given(
    st.lists(st.text('ab ,;\t"|\né', min_size=1).filter(str.strip), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_any_text_that_a_csv_writer_quotes_comes_back_whole(embedded, texts, delimiter):
    rows = [(text, "x") for text in texts]
    assert stored(embedded.api, delimited([TABLE[0], *rows], delimiter=delimiter)) == rows


def test_in_a_tsv_that_quotes_nothing_a_quote_swallows_no_row(embedded):
    rows = [('"Best ever', "1"), ("fine", "0"), ('a 12" pizza', "1")]
    assert stored(embedded.api, "\n".join(map("\t".join, [TABLE[0], *rows]))) == rows


def test_of_several_sheets_one_must_be_chosen(embedded):
    content = workbook(Old=TABLE[:2], New=TABLE)
    assert "'New'" in error_of(embedded.api.upload_file(content), 422)["message"]
    assert stored(embedded.api, content, sheet="New") == ROWS


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"text,label",
        bytes(range(256)),
        b'[{"text": "a"},',
        FILES["xlsx"][:900],
        FILES["parquet"][:-9],
    ],
    ids=["empty", "only a header", "binary", "json", "xlsx", "parquet"],
)
def test_a_broken_file_is_refused_and_leaves_nothing(embedded, content):
    before = embedded.api.all_of("/v1/datasets")
    assert error_of(embedded.api.upload_file(content), 422)["message"]
    assert embedded.api.all_of("/v1/datasets") == before


def test_a_file_that_unpacks_past_the_limit_is_refused(guarded):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as entries:
        entries.writestr("xl/sharedStrings.xml", " " * 10**7)
    for content in (archive.getvalue(), parquet([{"text": "a" * 10**5}] * 100)):
        assert error_of(guarded.api.upload_file(content), 413)["code"] == "file_too_large"
