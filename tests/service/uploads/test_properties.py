"""Any bytes are read or refused, and any rows come back whole. `support.fuzzing` goes deeper."""

import io
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeserve.errors import InvalidInput
from tests.support.files import parquet
from tests.support.reading import SEEDS, read, read_or_refuse

SNIPPETS = st.sampled_from([b'"', b"[", b"{", b"}", b",", b"\n", b"\0", b"null", b"1e999", b"\\"])
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), SNIPPETS | st.binary(max_size=3)))
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(str.strip)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["text", "label", "messages", "columns", "data", ""]), inner
        )
    ),
    max_leaves=12,
)
WRITERS = {
    "json": lambda rows: json.dumps(rows).encode(),
    "jsonl": lambda rows: "\n".join(json.dumps(row, ensure_ascii=False) for row in rows).encode(),
    "parquet": parquet,
}


@pytest.mark.parametrize("kind", SEEDS)
@settings(max_examples=100)
@given(st.data(), st.binary(min_size=1, max_size=1), EDITS)
def test_a_damaged_file_is_read_or_refused(kind, data, options, edits):
    content = bytearray(data.draw(st.sampled_from(SEEDS[kind])))
    for share, size, new in edits:
        at = int(share * len(content))
        content[at : at + size] = new
    read_or_refuse(options + content)


@settings(max_examples=200)
@given(ANY_JSON)
def test_json_of_any_shape_is_read_or_refused(value):
    read_or_refuse(b"\0" + json.dumps(value).encode())


@pytest.mark.parametrize("kind", WRITERS)
@given(st.lists(TEXTS, min_size=1, max_size=5))
def test_any_texts_come_back_whole(kind, texts):
    content = WRITERS[kind]([{"text": text, "label": "a"} for text in texts])
    assert [row["text"] for row in read(content, encoding="utf-8")[0]] == texts


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (r'{"text": "a", "label": "a\ud800\u0041"}', "label: .*unicode"),
        ('{"text": "a", "label": 1e999}', "must be finite"),
    ],
)
@pytest.mark.parametrize("layout", ["[%s, %s]", "%s\n%s"])
def test_what_json_can_hold_and_a_row_cannot_is_named(layout, row, reason):
    with pytest.raises(InvalidInput, match=f"(item|line) 2: .*{reason}"):
        read((layout % ('{"text": "a", "label": 1}', row)).encode())


def test_a_deep_line_or_a_long_number_spoils_only_its_own_line():
    extras = ["1", "[" * 20_000 + "]" * 20_000, "1" * 4301, f'"{"1" * 4301}"']
    content = "\n".join(f'{{"text": "a", "label": 1, "extra": {extra}}}' for extra in extras)
    rows, findings = read(content.encode(), on_invalid="skip")
    assert len(rows) == 2
    assert re.search("line 2: .*DEPTH.*line 3: .*DIGITS", findings.warnings[0].message)


@pytest.mark.parametrize(
    "options",
    [{"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}, {"row_group_size": 1}],
)
def test_parquet_is_measured_whatever_its_columns_and_encodings(options):
    table = pa.table({"text": ["warm", "warmer"], "label": pa.array(["a", "b"], pa.large_string())})
    if "column_encoding" not in options:
        more = {"tags": [["a"], None], "deep": [{"a": [{"b": "c"}]}] * 2, "a.b": [b"\xff", None]}
        more["pairs"] = pa.array([[("k", "v")], []], pa.map_(pa.string(), pa.string()))
        more["kind"] = pa.array(["x", "x"]).dictionary_encode()
        table = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | more)
    pq.write_table(table, written := io.BytesIO(), **options)
    assert [row["text"] for row in read(written.getvalue())[0]] == ["warm", "warmer"]
