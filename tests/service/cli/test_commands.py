import json
import re
import subprocess
import sys

import openpyxl
import pytest

from service.cli.display import shaded
from tests.support.api import make_rows, ok
from tests.support.categories import category_rows
from tests.support.files import delimited
from tests.support.needles import conversation, monitor_rows
from tests.support.processes import free_port

TEXTS = ["1 warm kind lovely superb", "2 cold rude stale awful"]


@pytest.fixture(scope="module")
def run(guarded):
    def run(*arguments, status=0, **options):
        ended = guarded.run(*arguments, **{"api_key": "full-key"} | options)
        assert ended.returncode == status, ended.stderr
        return ended

    return run


@pytest.fixture(scope="module")
def trained(guarded, run):
    lines = [f"{row['text']};{row['label']}" for row in make_rows()]
    (guarded.folder / "rows.csv").write_text("\n".join(["Review;Liked", *lines]))
    return run("train", "rows.csv", "--alias", "typed", "--layer", "0")


def test_training_prints_the_comparison_and_the_verdict(guarded, trained):
    job = guarded.api.job(ok(guarded.api.get("/v1/probes/typed"))["job"])
    rows = {line.split()[0]: line for line in trained.stdout.splitlines() if line.strip()}
    for probe in job["result"]["probes"]:
        assert f"{probe['test']['metrics']['log_loss']['value']:.3f}" in rows[probe["method"]]
    assert job["result"]["verdicts"][0]["gain_from"] in rows["Verdict"]
    assert "60 rows" in trained.stderr


@pytest.mark.usefixtures("trained")
def test_texts_a_file_and_standard_input_score_alike(guarded, run):
    (guarded.folder / "new.csv").write_text("\n".join(["text", *TEXTS]))
    printed = run("score", "typed", *TEXTS).stdout
    assert [line.split("\t")[::2] for line in printed.splitlines()] == [
        ["zebra", TEXTS[0]],
        ["apple", TEXTS[1]],
    ]
    assert run("score", "typed", "--file", "new.csv").stdout == printed
    assert run("score", "typed", input="\n\n".join(TEXTS)).stdout == printed
    as_json = json.loads(run("score", "typed", *TEXTS, "--json", "--explain").stdout)
    assert as_json == ok(guarded.api.try_score("typed", TEXTS, explain=True))
    assert as_json["usage"]["num_cached_tokens"] > 0


@pytest.mark.usefixtures("trained")
def test_an_explanation_is_coloured_and_a_text_is_no_markup(run):
    printed = run("score", "typed", "[bold]warm \x1b[2J", "--explain").stdout
    assert ("[bold]warm" in printed, "\x1b" in printed) == (True, False)
    spans = [{"start": at, "end": at + 1, "contribution": c} for at, c in enumerate([2, 0, -2])]
    colours = {span.start: span.style for span in shaded("😀bc", spans, largest=2).spans}
    assert colours == {0: "black on rgb(110,220,140)", 2: "black on rgb(255,140,130)"}


@pytest.mark.usefixtures("trained")
def test_listing_cancelling_and_exporting(guarded, run):
    api = guarded.api
    card, job_id = ok(api.get("/v1/probes/typed")), api.start_slow_job(num_seeds=20)
    assert "cancelled" in run("jobs", job_id, "--cancel").stdout
    assert "cancelled" in run("jobs", job_id, status=1).stderr
    assert card["job"] in run("jobs").stdout
    assert card["id"] in run("probes").stdout
    assert json.loads(run("probes", "typed", "--json").stdout) == card
    with (guarded.folder / run("export", "typed").stdout.strip()).open("rb") as file:
        assert (
            ok(api.post("/v1/probes/import", files={"file": file}), 201)["imported_from"]
            == card["id"]
        )


def test_a_failure_is_one_line_and_a_status(guarded, run):
    (guarded.folder / "unclear.csv").write_text("review,comment\na,b\n")
    for ended, advice in [
        (run("probes", status=3, url=f"127.0.0.1:{free_port()}"), "probeserve serve"),
        (run("probes", status=1, api_key=""), "PROBESERVE_API_KEY"),
        (run("score", "nobody", "hello", status=1), "nobody"),
        (run("train", "unclear.csv", status=1), "--text-column"),
    ]:
        assert (ended.stderr.count("\n"), advice in ended.stderr) == (1, True)
    run("train", "missing.csv", status=2)


@pytest.mark.usefixtures("trained")
def test_advice_names_only_the_flags_that_the_command_has(guarded, run):
    (guarded.folder / "gap.csv").write_text("text,label\nwarm,a\ncold,\n,b\n")
    refusal = run("train", "gap.csv", status=1).stderr
    assert refusal.endswith("cannot be read: line 3, line 4 (try --on-invalid skip)\n")
    calibration = "calibrate", "typed", "gap.csv", "--target-fpr", "0.1", "--labelled"
    assert run(*calibration, status=1).stderr.endswith("(try --no-labelled or --on-invalid skip)\n")
    refusal = run("score", "typed", "--file", "gap.csv", status=1).stderr
    assert refusal.endswith("line 4: the text is empty (try --on-invalid skip)\n")


def test_a_dry_run_advises_the_flags_that_lead_to_a_job_whose_results_open_in_excel(guarded, run):
    rows = [[row["text"], row["label"], f"n{at}"] for at, row in enumerate(make_rows())]
    rows[4][1] = "zebar"
    (guarded.folder / "typo.csv").write_text(delimited([["text", "label", "note"], *rows]))
    told = " ".join(run("train", "typo.csv", "--dry-run").stderr.split())
    assert "'zebar' (line 6) (try --merge-labels zebar=zebra or --drop-labels zebar)" in told
    assert "cannot be trained on" in told
    flags = "--merge-labels", "zebar=zebra", "--keep-columns", "note", "--method", "mean", "--json"
    job = json.loads(run("train", "typo.csv", *flags).stdout)["id"]
    run("results", job, "--sort", "miss", "-o", "rows.xlsx")
    header, *saved = openpyxl.load_workbook(guarded.folder / "rows.xlsx").active.values
    assert header[1:3] == ("line", "metadata.note")
    assert sorted(row[1:3] for row in saved) == [(at + 2, f"n{at}") for at in range(60)]


def test_the_command_imports_nothing_heavy_until_it_serves():
    code = "import sys, service.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "fastapi", "sqlalchemy", "numpy", "pydantic", "typer"} & {*loaded} == {"typer"}


def test_a_monitor_from_a_file_to_the_turn_that_it_flags(guarded, run):
    def save(name, rows):
        (guarded.folder / name).write_text("\n".join(map(json.dumps, rows)))
        return name

    options = ("--purpose", "monitor", "--positive-label", "bad", "--layer", "1", "--alias", "eye")
    printed = run("train", save("turns.jsonl", monitor_rows(45)), *options).stdout
    assert re.search(r"rolling window=\d+ \*.*longer texts.*tokens", printed, re.DOTALL)
    traffic = save("traffic.jsonl", ({"messages": conversation(12, seed=at)} for at in range(30)))
    printed = run("calibrate", "eye", traffic, "--target-fpr", "0.1", "--alias", "eye").stdout
    assert f"{ok(guarded.api.get('/v1/probes/eye'))['threshold']['value']:.6g}" in printed

    chats = [conversation(12, bad_at=7), [{"role": "user", "content": None}]]
    new = save("new.jsonl", ({"messages": chat} for chat in chats))
    printed = run("score", "eye", "--file", new, "--per-message", "--on-error", "report").stdout
    whole, *messages, failed = (line.split("\t") for line in printed.splitlines())
    assert (whole[2], whole[3][:10], failed[0]) == ("flagged", "message 7:", "error")
    assert [cells[1] for cells in messages if cells[2] == "bad"] == ["message 7"]


def test_from_the_mistakes_to_a_mended_job_and_its_table(guarded, run):
    rows = make_rows(40, length=12)
    rows[4]["label"] = "apple"
    job = guarded.api.train(rows)["id"]
    (line,) = run("results", job, "--wrong").stdout.splitlines()
    assert line.split("\t")[:3] + line.split("\t")[-1:] == ["4", "apple", "zebra", rows[4]["text"]]
    mended = run("revise", job, "--relabel", "4=zebra", "--remove", "0").stdout.strip()
    options = [
        "--method",
        "mean",
        "--pool",
        "last",
        "--layer",
        "all",
        "--control",
        "shuffled_labels",
    ]
    again = json.loads(run("train", mended, *options, "--json").stdout)
    assert again["result"]["probes"][0]["validation"]["num_rows"] == 31
    table = run("table", again["id"]).stdout
    assert (table.count("| mean pool=last | "), table.count("shuffled_labels")) == (10, 5)


def test_a_dry_run_stores_nothing_and_categories_train_and_score(guarded, run):
    lines = [f"{row['text']},{'|'.join(row['labels'])},web" for row in category_rows(96)]
    (guarded.folder / "moods.csv").write_text("\n".join(["text,label,source", *lines]))
    before = guarded.api.all_of("/v1/datasets")
    shown = run("train", "moods.csv", "--dry-run", "--on-invalid", "skip")
    assert (
        "read as csv, utf-8; text from: text; label from: label; unused columns: source"
        in shown.stderr
    )
    assert "(try --label-separator '|')" in shown.stderr
    assert "source" in shown.stdout
    assert guarded.api.all_of("/v1/datasets") == before
    options = ["--label-separator", "|", "--method", "mean", "--layer", "0", "--alias", "moods"]
    assert re.search(r"by category.*rude.*warm", run("train", "moods.csv", *options).stdout, re.S)
    assert run("score", "moods", lines[5].partition(",")[0]).stdout.startswith("rude,warm\t0.9")
    explained = run("score", "moods", lines[5].partition(",")[0], "--explain").stdout
    assert re.findall(r"^(\w+):$", explained, re.M) == ["rude", "warm"]


def test_a_regression_has_its_own_figures_and_scores(guarded, run):
    api = guarded.api
    rows = [row | {"label": at % 2 + at / 100} for at, row in enumerate(make_rows())]
    job = api.train(rows, task="regression", layers=[0])
    probe = job["result"]["best_probe"]
    for job_id in (job["id"], api.start_bulk([probe], rows)):
        printed = run("jobs", job_id).stdout
        assert ("rmse" in printed, "--wrong" in printed) == (True, False)
    value, _ = run("score", probe, TEXTS[0]).stdout.split("\t")
    assert float(value) == pytest.approx(api.predict(probe, TEXTS)[0]["value"], abs=1e-3)


def test_revise_takes_several_labels_or_none(guarded, run):
    parent = ok(guarded.api.post("/v1/datasets", json={"rows": category_rows(12)}), 201)["id"]
    changes = ["--relabel", "0=rude| warm", "--relabel", "1=", "--label-separator", "|"]
    revised = run("revise", parent, *changes).stdout.split()[0]
    rows = guarded.api.all_of(f"/v1/datasets/{revised}/rows")
    assert [row["labels"] for row in rows[:2]] == [["rude", "warm"], []]


def test_an_alias_is_moved_held_back_and_traced(guarded, run):
    plain = guarded.api.train_probe(layers=[0])
    flagging = guarded.api.calibrate(plain, threshold=0.5, positive_label="zebra", alias="traced")
    flagging = flagging["result"]["probe"]
    careful = ("--alias", "traced", "--promote", "if_not_worse")
    held = run("calibrate", "traced", "--threshold", "0.9", *careful)
    assert ("alias_not_moved" in held.stderr, "now named" in held.stdout) == (True, False)
    moved = run("aliases", "traced", "--set", plain, "--expected-probe", flagging)
    assert "alias_flags_differ" in moved.stderr
    refused = run("aliases", "traced", "--roll-back", "--expected-probe", flagging, status=1)
    assert f"points at {plain}" in refused.stderr
    events = re.findall(r"(\w+) +(probe_\w+)", run("aliases", "traced").stdout)
    assert events == [("set", plain), ("promote", flagging)]
