"""Results line up with the user's file, open in a spreadsheet, and show each kind of mistake."""

import csv
import io
from collections import Counter
from itertools import pairwise

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from probeserve import Client, InvalidInput
from service.exports.spreadsheets import write_workbook
from tests.support.api import error_of, make_rows, ok
from tests.support.categories import category_rows
from tests.support.deployments import in_one_mode
from tests.support.files import delimited
from tests.support.projects import Project, make_pool
from tests.support.results import small_regression

FILE = [
    ["Exported on Monday"],
    ["customer", "text", "index", "note"],
    ["007", "warm café\nand kind", "7", "=1+1"],
    ["008", "", "8", "no text"],
    ["009", "cold and rude", "9", ""],
]


def results(api, job, **query):
    return api.get(f"/v1/jobs/{job['id']}/results", params={"include": "input", **query})


def rows(api, job, **query):
    return ok(results(api, job, limit=1000, **query))["data"]


def scored(api, probe, dataset):
    job = api.post("/v1/jobs/score", json={"probes": [probe], "datasets": [dataset]})
    return api.finished(ok(job, 202)["id"])


@pytest.fixture
def dataset(api):
    options = {"keep_columns": "*", "on_invalid": "skip", "labelled": False}
    return ok(api.upload_file(delimited(FILE), **options), 201)["id"]


def test_a_download_has_each_rows_line_and_other_columns(api, probe, dataset):
    job = scored(api, probe, dataset)
    plain, marked = (results(api, job, format="csv", bom=bom).content for bom in (False, True))
    assert marked == b"\xef\xbb\xbf" + plain
    header, *saved = csv.reader(io.StringIO(plain.decode()))
    kept = [f"metadata.{name}" for name in ("customer", "index", "note", "sheet_row")]
    assert header[-5:] == ["line", *kept]
    ends = [["3", "007", "7", "'=1+1", "3"], ["6", "009", "9", "", "5"]]
    assert [row[-5:] for row in saved] == ends

    sheet = openpyxl.load_workbook(io.BytesIO(results(api, job, format="xlsx").content)).active
    first = {name.value: cell for name, cell in zip(sheet[1], sheet[2], strict=True)}
    assert ([*first][:7], first.keys()) == (["id", *header[-5:], "text"], set(header))
    assert [first[name].value for name in ("text", *header[-5:-1])] == [
        FILE[2][1],
        3,
        "007",
        "7",
        "=1+1",
    ]
    assert first["metadata.note"].data_type == "s"


def test_lines_and_columns_last_through_a_revision_and_a_round_trip(api, probe, dataset):
    change = {"remove": [0], "add": [{"text": "warm", "metadata": {"age": 41}}]}
    revised = ok(api.post(f"/v1/datasets/{dataset}/revise", json=change), 201)["id"]
    copy = api.upload(api.all_of(f"/v1/datasets/{revised}/rows"))
    job = scored(api, probe, copy)
    saved = list(csv.DictReader(io.StringIO(results(api, job, format="csv").text)))
    kept = [[row[name] for name in ("line", "metadata.customer", "metadata.age")] for row in saved]
    assert kept == [["6", "009", ""], ["", "", "41"]]


def test_only_an_upload_names_conflicting_rows_by_their_lines(api):
    uploaded = ok(api.upload_file("text,label\nwarm,a\ncold,b\nwarm,b\n"), 201)
    assert uploaded["warnings"][0]["message"].endswith("see lines 2, 4")
    change = {"add": [{"text": "cold", "label": "a", "line": 2}], "remove": [2]}
    revised = ok(api.post(f"/v1/datasets/{uploaded['id']}/revise", json=change), 201)
    assert revised["warnings"][0]["message"].endswith("rows [1, 2]")


def test_a_projects_rows_keep_their_lines_and_columns_into_its_training_set(api):
    pool = make_pool(40)
    table = [["text", "who"], *([row["text"], f"user {at}"] for at, row in enumerate(pool))]
    log = ok(api.upload_file(delimited(table), keep_columns="*", labelled=False), 201)["id"]
    project = Project(api, pool, datasets=[log])
    ok(project.try_labels(*({"row": at, "label": pool[at]["label"]} for at in range(20))))
    saved = api.get(f"{project.path}/rows", params={"format": "xlsx"}).content
    header, first, *_ = openpyxl.load_workbook(io.BytesIO(saved)).active.values
    assert (header[1:3], first[1:3]) == (("line", "metadata.who"), (2, "user 0"))
    job = ok(api.post(f"{project.path}/train", json={"layers": [0]}), 202)
    copied = api.all_of(f"/v1/datasets/{api.finished(job['id'])['request']['dataset']}/rows")
    assert (2, {"who": "user 0"}) in [(row.get("line"), row.get("metadata")) for row in copied]


@in_one_mode
def test_metadata_is_limited_in_length_and_in_keys(api):
    long = delimited([["text", "note"], ["warm", "x" * 1_000_001]])
    error = error_of(api.upload_file(long, keep_columns="*", labelled=False), 422)
    assert error["advice"] == [{"option": "keep_columns"}]
    keyed = [{"text": "warm", "metadata": {str(at): "x"}} for at in range(1001)]
    assert (
        error_of(api.post("/v1/datasets", json={"rows": keyed}), 422)["code"] == "too_many_columns"
    )


def test_a_workbook_of_too_many_cells_is_refused_before_it_is_sent(monkeypatch):
    monkeypatch.setattr("service.exports.spreadsheets._MAX_CELLS", 4)
    assert b"".join(write_workbook(["a", "b"], [[1, 2]] * 2))
    with pytest.raises(InvalidInput, match="or 2 such rows"):
        write_workbook(["a", "b"], [[1, 2]] * 3)


def test_a_workbook_keeps_control_characters_and_says_where_it_cuts():
    cells = ["a\x1b\r\nb _x0041_", "😀" * 20_000, ["x"]]
    written = io.BytesIO(b"".join(write_workbook(["a", "b", "c"], [cells])))
    odd, long, listed = (cell.value for cell in openpyxl.load_workbook(written).active[2])
    assert (unescape(odd), listed) == (cells[0], '["x"]')
    assert (len(long.encode("utf-16-le")) <= 2 * 32_767, "[cut" in long) == (True, True)


@in_one_mode
def test_the_sdk_takes_lists_and_mappings_and_saves_for_excel(deployment, probe, tmp_path):
    source = [{"text": "warm", "label": "a=1", "who, when": "Jo"}, {"text": "cold", "label": "?"}]
    options = {
        "merge_labels": {"a=1": "zebra"},
        "drop_labels": ["?"],
        "keep_columns": ["who, when"],
    }
    with Client(deployment.url) as client:
        with pytest.warns(UserWarning, match="left out"):
            dataset = client.upload(source, **options)
        job = scored(deployment.api, probe, dataset["id"])["id"]
        frame = client.results_frame(job, include="input")
        saved = client.save_results(job, tmp_path / "rows.csv", "csv", bom=True)
    assert frame[["label", "metadata.who, when"]].values.tolist() == [["zebra", "Jo"]]
    assert saved.read_bytes().startswith(b"\xef\xbb\xbfindex")


def test_a_scoring_job_counts_what_it_predicted_and_flagged(api):
    probe = api.train_probe(layers=[0], positive_label="zebra", target_fpr=0.2)
    job = scored(api, probe, api.upload([{"text": row["text"]} for row in make_rows(31, seed=3)]))
    found = [row["predictions"][probe] for row in rows(api, job)]
    assert job["result"]["probes"][0]["totals"] == {
        "by_label": Counter(one["label"] for one in found),
        "num_flagged": sum(one["flagged"] for one in found),
        "num_review": None,
    }


@in_one_mode
def test_each_category_has_its_misses_and_its_false_alarms(api):
    probe, truths = api.train_probe(category_rows(), layers=[0]), category_rows(40, seed=5)
    shifted = [a | {"labels": b["labels"]} for a, b in pairwise(truths)]
    job = scored(api, probe, api.upload(shifted))
    pairs = [(set(r["labels"]), set(r["predictions"][probe]["labels"])) for r in rows(api, job)]
    for category in ok(api.get(f"/v1/probes/{probe}"))["labels"]:
        missed = [at for at, (truth, given) in enumerate(pairs) if category in truth - given]
        false = [at for at, (truth, given) in enumerate(pairs) if category in given - truth]
        assert (bool(missed), bool(false)) == (True, True)
        assert [row["index"] for row in rows(api, job, missed=category)] == missed
        assert [row["index"] for row in rows(api, job, false_alarm=category)] == false
    assert error_of(results(api, job, missed="nothing"), 422)["field"] == "missed"


@in_one_mode
def test_a_regression_lists_its_largest_misses(api):
    job = small_regression(api)
    best = job["result"]["best_probe"]

    def miss(row):
        return abs(row["predictions"][best]["value"] - float(row["label"]))

    assert rows(api, job, sort="miss") == sorted(rows(api, job), key=miss, reverse=True)
    assert error_of(results(api, job, wrong=True), 422)["advice"] == [
        {"option": "sort", "value": "miss"}
    ]


@in_one_mode
def test_rows_without_labels_have_no_misses_to_sort(api, probe, dataset):
    error = error_of(results(api, scored(api, probe, dataset), sort="miss"), 422)
    assert (error["code"], error["field"]) == ("no_labels", "sort")
