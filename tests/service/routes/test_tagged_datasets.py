"""Data sets whose rows have tags."""

import json

import pandas as pd
import pytest

from probeserve import Client
from tests.support.api import error_of, ok
from tests.support.tag_files import jsonl

ADA = {"start": 0, "end": 3, "label": "PER"}
OSLO = {"start": 7, "end": 11, "label": "LOC"}
ROWS = [
    {"text": "Ada in Oslo", "tags": [ADA, OSLO]},
    {"text": "Ada", "tags": [ADA], "id": "7", "split": "test"},
    {"text": "Rain", "tags": []},
]
SUMMARY = {"num_distinct": 2, "counts": {"PER": 2, "LOC": 1}, "tagging": True}
CHATS = [{"messages": [{"role": "user", "content": "Ada"}], "tags": [ADA | {"message": 0}]}]


def create(api, rows):
    return ok(api.post("/v1/datasets", json={"rows": rows}), 201)


def rows_of(api, dataset):
    return api.all_of(f"/v1/datasets/{dataset['id']}/rows")


def revise(api, dataset, **changes):
    return api.post(f"/v1/datasets/{dataset['id']}/revise", json=changes)


def test_the_summary_counts_tags_and_keeps_the_labels_apart(api):
    assert create(api, ROWS)["labels"] == SUMMARY
    assert create(api, ROWS[2:])["labels"] == {"num_distinct": 0, "counts": {}, "tagging": True}
    both = create(api, [row | {"label": "news"} for row in ROWS])
    assert both["labels"] == SUMMARY | {"label_counts": {"news": 3}}
    alike = create(api, [*ROWS, {"text": "Eve", "tags": [ADA | {"label": "Per"}]}])
    assert [warning["code"] for warning in alike["warnings"]] == ["similar_labels"]


def test_a_preview_shows_what_an_upload_stores(api):
    content = jsonl([{"text": "😀 Ada", "label": "a", "spans": [[3, 6, "PER"]]}])
    options = {"tags_column": "spans", "tag_offsets": "utf16"}
    preview = ok(api.upload_file(content, dry_run=True, **options))
    dataset = ok(api.upload_file(content, **options), 201)
    assert preview["rows"] == rows_of(api, dataset)
    assert preview["rows"][0]["tags"] == [{"start": 2, "end": 5, "label": "PER"}]
    for field in ("read", "labels", "warnings"):
        assert preview[field] == dataset[field]
    assert dataset["read"]["columns"] == {"text": "text", "label": "label", "tags": "spans"}
    assert dataset["read"]["offsets"]["num_converted"] == 1


@pytest.mark.parametrize(
    ("rows", "options"),
    [(ROWS, {}), (CHATS, {}), ([*ROWS, {"text": "Sun", "label": "a"}], {"tags_column": "tags"})],
    ids=["texts", "conversations", "some with labels"],
)
def test_listed_rows_can_be_sent_again_as_rows_or_as_a_file(embedded, rows, options):
    api = embedded.api
    listed = rows_of(api, create(api, rows))
    assert [row.get("tags") for row in listed] == [row.get("tags") for row in rows]
    assert rows_of(api, create(api, listed)) == listed
    from_a_file = rows_of(api, ok(api.upload_file(json.dumps(listed), **options), 201))
    assert from_a_file == [row | {"line": at} for at, row in enumerate(listed, 1)]


def test_a_revision_keeps_adds_and_corrects_tags(api):
    rain = {"start": 0, "end": 4, "label": "SKY"}
    changes = {"retag": {0: [OSLO | {"label": "CITY"}, ADA], 2: None}}
    added = [{"text": "Rain!", "tags": [rain]}]
    revised = ok(revise(api, create(api, ROWS), add=added, **changes), 201)
    expected = [[ADA, OSLO | {"label": "CITY"}], [ADA], None, [rain]]
    assert [row.get("tags") for row in rows_of(api, revised)] == expected
    assert revised["labels"]["counts"] == {"PER": 2, "CITY": 1, "SKY": 1}
    assert revised["warnings"] == []


def test_a_correction_that_cuts_a_word_is_quoted(api):
    shifted = {"retag": {0: [ADA, OSLO | {"start": 8}]}}
    (warning,) = ok(revise(api, create(api, ROWS), **shifted), 201)["warnings"]
    assert (warning["code"], "'slo'" in warning["message"]) == ("tags_inside_words", True)


@pytest.mark.parametrize(
    ("changes", "code", "field"),
    [
        ({"retag": {1: [OSLO]}}, "tag_invalid", "retag.1"),
        ({"retag": {0: [ADA, ADA]}}, "tags_overlap", "retag.0"),
        ({"retag": {3: []}}, "row_unknown", "retag"),
        ({"retag": {1: []}, "remove": [1]}, "revision_conflicts", "retag"),
    ],
)
def test_a_bad_correction_is_refused(embedded, changes, code, field):
    error = error_of(revise(embedded.api, create(embedded.api, ROWS), **changes), 422)
    assert (error["code"], error["field"]) == (code, field)


@pytest.mark.filterwarnings("ignore:.*tokens joined")
def test_the_client_sends_rows_frames_and_names(embedded):
    with Client(str(embedded.api.base_url)) as client:
        for source in (ROWS, pd.DataFrame(ROWS)):
            dataset = client.upload(source)
            assert [row["tags"] for row in client.rows(dataset["id"])] == [r["tags"] for r in ROWS]
        assert client.revise(dataset["id"], retag={0: []})["labels"]["counts"] == {"PER": 1}
        pairs = [("Ada", {"entities": [(0, 3, "PER")]})]
        assert client.upload(pairs, tags_column="entities")["labels"]["counts"] == {"PER": 1}
        frame = pd.DataFrame([{"tokens": ["Ada", "left"], "ner_tags": [1, 0]}])
        assert client.upload(frame, tag_names=["O", "B-PER"])["labels"]["counts"] == {"PER": 1}
