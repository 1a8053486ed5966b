"""The rows of jobs with tagging probes, in every view."""

import csv
import io
import json

import pytest

from probeserve import Client
from tests.support.api import error_of, make_rows, ok
from tests.support.tags import make_tagged_rows, tagged, train_tagger


def tag(start, end, label, **more):
    return {"start": start, "end": end, "label": label, **more}


ROWS = [
    tagged(["table", "warm", "menu"]),
    {"text": "table warm menu rude", "tags": [tag(0, 5, "lieu_é%"), tag(6, 10, "GOOD")]},
    {"text": "table kind", "tags": [tag(6, 10, "BAD")]},
    {"text": "table menu", "tags": [], "label": "zebra"},
    {"text": "lunch cold", "label": "GOOD"},  # a tag's label, which says nothing of tags
    {
        "messages": [{"role": "user", "content": "menu"}, {"role": "user", "content": "😀 table"}],
        "tags": [tag(2, 7, "GOOD", message=1)],
    },
]


@pytest.fixture(scope="module")
def job(api, tagger, probe):
    return api.finished(api.start_bulk([tagger, probe], [ROWS[4], *ROWS]))["id"]


def get(api, job, **query):
    return api.get(f"/v1/jobs/{job}/results", params={"limit": 1000, **query})


def rows_of(api, job, **query):
    return ok(get(api, job, **query))["data"]


def quoted(tags):
    return [(one["text"], one["label"]) for one in tags]


def test_a_wrong_row_gives_its_missed_and_false_tags(api, job, tagger):
    rows = rows_of(api, job, probe=tagger, wrong=True, include="input")
    assert [row["tags"] for row in rows] == [ROWS[at]["tags"] for at in (1, 2, 5)]
    first, second, chat = (row["predictions"][tagger] for row in rows)
    assert first["missed_tags"] == [tag(0, 5, "lieu_é%", text="table")]
    assert first["false_tags"] == [first["tags"][1] | {"text": "rude"}]
    assert quoted(second["missed_tags"] + second["false_tags"]) == [
        ("kind", "BAD"),
        ("kind", "GOOD"),
    ]
    assert chat["missed_tags"] == [tag(2, 7, "GOOD", message=1, text="table")]


@pytest.mark.parametrize(
    ("query", "indices"),
    [
        ({"wrong": False}, [1, 4]),
        ({"label": "GOOD"}, [0, 1, 2, 5, 6]),
        ({"label": "lieu_é%"}, [2]),
        ({"label": "BAD", "predicted": "GOOD"}, [3]),
        ({"label": "zebra", "flagged": False}, [4]),
    ],
)
def test_filters_ask_the_tags(api, job, tagger, query, indices):
    assert [row["index"] for row in rows_of(api, job, probe=tagger, **query)] == indices


def test_rows_are_sorted_by_their_likeliest_word(api, job, tagger):
    rows = rows_of(api, job, probe=tagger, sort="score", include="input")
    scores = [max(row["predictions"][tagger]["probabilities"].values()) for row in rows]
    assert scores == sorted(scores, reverse=True)
    assert len(scores) == 7


def test_a_filter_that_no_row_could_pass_is_refused(api, job, tagger, probe):
    assert error_of(get(api, job, label="lieu"), 422)["code"] == "label_unknown"
    assert error_of(get(api, job, probe=probe, label="BAD"), 422)["code"] == "label_unknown"
    untagged = api.finished(api.start_bulk([tagger], make_rows(2)))["id"]
    assert "no `tags`" in error_of(get(api, untagged, wrong=True), 422)["message"]


def test_every_view_agrees(api, job, tagger, probe):
    rows = rows_of(api, job, include="input")
    lines = get(api, job, include="input", format="jsonl").text.splitlines()
    assert list(map(json.loads, lines)) == rows
    assert not any("missed_tags" in row["predictions"][probe] for row in rows)

    cells = list(csv.DictReader(io.StringIO(get(api, job, include="input", format="csv").text)))
    with Client(str(api.base_url)) as client:
        frame = client.results_frame(job, include="input")
    for row, own in zip(rows, cells, strict=True):
        assert json.loads(own["tags"] or "null") == row.get("tags")
        for name in ("tags", "missed_tags", "false_tags"):
            expected = row["predictions"][tagger].get(name)
            assert json.loads(own[f"{tagger}:{name}"] or "null") == expected
            assert expected is None or frame[f"{tagger}:{name}"][row["index"]] == expected


def test_a_training_job_gives_the_tags_behind_its_figures(api):
    rows = [row | {"split": "train"} for row in make_tagged_rows()]
    job = train_tagger(api, rows + [row | {"split": "test"} for row in ROWS[:3]])
    best = job["result"]["best_probe"]
    wrong = rows_of(api, job["id"], wrong=True, split="test", include="input")
    assert [row["position"] for row in wrong] == [81, 82]
    assert quoted(wrong[0]["predictions"][best]["missed_tags"]) == [("table", "lieu_é%")]
    assert job["result"]["probes"][0]["test"]["metrics"]["exact_f1"]["value"] == 0.5

    table = api.get(f"/v1/jobs/{job['id']}/table", params={"format": "latex"}).text
    assert r"char\_recall" in table
    assert r"lieu\_é\%" in table
