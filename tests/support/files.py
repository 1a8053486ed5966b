"""The same rows, saved in the ways that people save them."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = [
    ("Crème brûlée, “divine”; truly", "good"),
    ('She said "no"\nand left', "bad"),
    ("NA", "good"),
    ("null", "bad"),
    ("007", "good"),
    ("=1+1 costs €5", "bad"),
]
OBJECTS = [{"text": text, "label": label} for text, label in ROWS]
SHAPES = Path(__file__).parents[1] / "service/uploads/shapes"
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
