"""A file as people save it gives the rows of a clean one."""

import csv
import io
import json
import zipfile

import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.api import error_of, ok

ROWS = [
    ("Crème brûlée, “divine”; truly", "good"),
    ('She said "no"\nand left', "bad"),
    ("NA", "good"),
    ("null", "bad"),
    ("007", "good"),
    ("=1+1 costs €5", "bad"),
]
OBJECTS = [{"text": text, "label": label} for text, label in ROWS]
TABLE = [("text", "label"), *ROWS]


def delimited(table=TABLE, **dialect):
    written = io.StringIO()
    csv.writer(written, **dialect).writerows(table)
    return written.getvalue()


def workbook(**sheets):
    book, written = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for row in table:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
    book.save(written)
    return written.getvalue()


def parquet(objects):
    written = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(objects), written, compression="zstd")
    return written.getvalue()


def stored(api, content, **options):
    dataset = ok(api.upload_file(content, "no hint", **options), 201)
    return [(row["text"], row["label"]) for row in api.all_of(f"/v1/datasets/{dataset['id']}/rows")]


FILES = {
    "clean": delimited(),
    "bom": delimited().encode("utf-8-sig"),
    "utf-16": delimited(delimiter="\t").encode("utf-16"),
    "windows-1252": delimited().encode("cp1252"),
    "semicolons": delimited(delimiter=";"),
    "excel's separator line": "sep=;\r\n" + delimited(delimiter=";"),
    "old mac": delimited(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "blank rows": delimited([(), TABLE[0], ("", ""), *ROWS[:3], (), *ROWS[3:], ("", "")]),
    "a title": delimited([("Survey of 2026",), (), *TABLE]),
    "an index": delimited([("", *TABLE[0]), *((at, *row) for at, row in enumerate(ROWS))]),
    "other names": delimited([(" Review Text ", "SENTIMENT"), *ROWS]),
    "json": json.dumps(OBJECTS, indent=2),
    "json, wrapped": json.dumps({"name": "mine", "rows": OBJECTS}),
    "json, by column": json.dumps({key: [row[key] for row in OBJECTS] for key in OBJECTS[0]}),
    "jsonl": "\r\n\r\n".join(map(json.dumps, OBJECTS)).encode("utf-8-sig"),
    "jsonl, nested": "\n".join(json.dumps({"item": row, "notes": [{}]}) for row in OBJECTS),
    "xlsx": workbook(Notes=[["Read me"]], Data=[["A title"], [], *TABLE]),
    "parquet": parquet(OBJECTS),
}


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


def test_many_rows_upload_in_bounded_memory(distributed):
    """As objects these rows would take over 100 MB. The soak benchmark uploads a million."""
    server = psutil.Process(distributed.server.popen.pid)
    stored(distributed.api, FILES["clean"])
    before = server.memory_info().rss
    content = delimited([TABLE[0], *((f"row {n}", n % 2) for n in range(100_000))])
    assert ok(distributed.api.upload_file(content), 201)["num_rows"] == 100_000
    assert server.memory_info().rss - before < 40e6
