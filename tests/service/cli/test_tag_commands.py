import json
import re
import sys

import pytest

from service.cli.display import figure
from service.cli.masking import MaskedOutput
from tests.support.api import make_rows, ok
from tests.support.tags import LABELS, PLAIN, make_tagged_rows, tagged

GOOD, BAD, WORD = LABELS["GOOD"][0], LABELS["BAD"][0], PLAIN[0]
TEXT = f"{WORD} {GOOD} {WORD} {BAD}"
MASKED = f"{WORD} <GOOD> {WORD} <BAD>"


@pytest.fixture(scope="module")
def run(embedded):
    def run(*arguments, status=0, **options):
        ended = embedded.run(*arguments, **options)
        assert ended.returncode == status, ended.stderr
        return ended

    return run


@pytest.fixture(scope="module")
def save(embedded):
    def save(name, rows):
        (embedded.folder / name).write_text("\n".join(map(json.dumps, rows)))
        return name

    return save


@pytest.fixture(scope="module")
def trained(run, save):
    rows = save("tagged.jsonl", make_tagged_rows())
    return run("train", rows, "--alias", "marker")


@pytest.fixture(scope="module")
def checked(embedded, trained):
    """A scoring job whose second row has BAD where the probe finds GOOD."""
    rows = [tagged(TEXT.split()), tagged(TEXT.split())]
    rows[1]["tags"][0]["label"] = "BAD"
    return embedded.api.finished(embedded.api.start_bulk(["marker"], rows))["id"]


def lines_of(ended):
    return [line.split("\t") for line in ended.stdout.splitlines()]


def test_a_file_with_tags_trains_with_no_flags(embedded, run, trained):
    card = ok(embedded.api.get("/v1/probes/marker"))
    printed = " ".join(trained.stdout.split())
    assert card["overflow"] == "window"
    assert re.search(r"80 rows; tags \w+ \d+, \w+ \d+\n", trained.stderr)
    for name in ("token_linear", "token_quadratic", "token_network", "word list", "Verdict:"):
        assert name in printed
    for name in card["test"]["metrics"]:
        assert f"{name} {figure(card['test'], name, interval=True)}" in printed
    for label, own in card["test"]["by_label"].items():
        assert f"{label} {own['num_positives']} {figure(own, 'char_f1', interval=True)}" in printed
    assert f"above {card['tag_threshold']['value']:.6g}" in printed
    assert ("--mask" in printed, "--explain" in printed) == (True, False)
    assert re.search(rf"{card['id']} +marker", run("probes").stdout)


def test_a_dry_run_shows_the_passages_that_the_offsets_give(run, save):
    rows = [{"text": "😀 Ann \x1b[2J", "spans": [{"start": 3, "end": 11, "label": "NAME"}]}]
    shown = run("train", save("wide.jsonl", rows), "--dry-run", "--tag-offsets", "utf16")
    assert lines_of(shown)[-1] == ["", "NAME", "-", "characters 2–10", "Ann  [2J"]
    assert '"start"' not in shown.stdout
    assert "offsets read as utf16" in shown.stderr
    assert '"start"' in run("train", "wide.jsonl", "--dry-run", status=1).stdout


def test_overlapping_tags_are_merged_when_asked(run, save):
    spans = [{"start": start, "end": start + 5, "label": "NAME"} for start in (0, 2)]
    command = "train", save("twice.jsonl", [{"text": "Ann Lee", "spans": spans}]), "--dry-run"
    assert "--tag-overlaps merge" in run(*command, status=1).stderr
    assert lines_of(run(*command, "--tag-overlaps", "merge"))[-1][-1] == "Ann Lee"


@pytest.mark.usefixtures("trained")
def test_each_tag_has_a_line(embedded, run):
    whole, *lines = lines_of(run("score", "marker", TEXT))
    (found,) = embedded.api.predict("marker", [TEXT])
    assert (whole[0], whole[2:]) == ("BAD,GOOD", ["flagged", TEXT])
    assert [(cells[1], cells[-1]) for cells in lines] == [("GOOD", GOOD), ("BAD", BAD)]
    assert [cells[2] for cells in lines] == [f"{tag['score']:.3f}" for tag in found["tags"]]
    refusal = run("score", "marker", TEXT, "--explain", status=1).stderr
    assert (refusal.count("\n"), "tagging probe" in refusal) == (1, True)


@pytest.mark.usefixtures("trained")
def test_masking_gives_one_output_for_each_input(embedded, run, save):
    assert (
        run("score", "marker", "--mask", input=f"{TEXT}\n\n \n{WORD}").stdout
        == f"{MASKED}\n\n \n{WORD}"
    )
    chats = [[{"role": "user", "content": content}] for content in (None, TEXT)]
    file = save("chats.jsonl", ({"messages": chat} for chat in chats))
    eager = embedded.api.calibrate("marker", threshold=1e-30)["result"]["probe"]
    ended = run("score", eager, "--mask", "--file", file, "--on-error", "report")
    withheld, line = ended.stdout.splitlines()
    ((role, content),) = (message.values() for message in json.loads(line))
    assert (withheld, role, content[0], GOOD in content) == ("", "user", "<", False)
    assert "input 1 was left out" in ended.stderr
    assert "use --file" in run("score", "marker", "--mask", file).stderr


@pytest.mark.parametrize(
    ("is_terminal", "written"), [(False, b"\x1b[1ma\tb\r\n"), (True, b" [1ma\tb\r\n")]
)
def test_only_a_pipe_gets_escape_codes(capsysbinary, monkeypatch, is_terminal, written):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    MaskedOutput().write("\x1b[1ma\tb", "\r\n")
    assert capsysbinary.readouterr().out == written


def test_a_jobs_rows_show_their_wrong_tags_or_are_masked(run, checked):
    row, *tags = lines_of(run("results", checked, "--wrong"))
    assert row[:3] == ["1", "BAD", "BAD,GOOD"]
    assert [(*cells[1:3], cells[-1]) for cells in tags] == [
        ("missed", "BAD", GOOD),
        ("false", "GOOD", GOOD),
    ]
    assert run("results", checked, "--mask").stdout == f"{MASKED}\n" * 2
    lines = run("results", checked, "--mask", "--json").stdout.splitlines()
    expected = [{"index": at, "id": None, "masked_text": MASKED, "warnings": []} for at in (0, 1)]
    assert list(map(json.loads, lines)) == expected


@pytest.mark.usefixtures("trained")
def test_a_row_that_was_cut_is_not_passed_off_as_masked(embedded, run):
    rows = [{"text": " ".join([GOOD] * 600)}, {"text": TEXT}]
    api = embedded.api
    request = {"probes": ["marker"], "datasets": [api.upload(rows)], "overflow": "truncate"}
    job = api.finished(ok(api.post("/v1/jobs/score", json=request), 202)["id"])
    ended = run("results", job["id"], "--mask")
    assert (ended.stdout, "row 0 was left out" in ended.stderr) == (f"\n{MASKED}\n", True)


def test_a_rows_tags_are_corrected(embedded, run, save):
    parent = embedded.api.upload(make_tagged_rows(3))
    wide = save("added.jsonl", [{"text": "😀 Ann Lee", "spans": [[3, 6, "NAME"]]}])
    adding = "--add", wide, "--tag-offsets", "utf16"
    revised = run("revise", parent, "--retag", "1=[]", *adding).stdout.strip()
    rows = embedded.api.all_of(f"/v1/datasets/{revised}/rows")
    assert [bool(row["tags"]) for row in rows] == [False, False, True, True]
    assert rows[-1]["tags"] == [{"start": 2, "end": 5, "label": "NAME"}]


@pytest.mark.usefixtures("trained")
def test_a_threshold_is_set_for_a_recall(run, save):
    rows = save("more.jsonl", make_tagged_rows(20, seed=1))
    printed = run("calibrate", "marker", rows, "--target-recall", "0.9").stdout
    assert re.search(r"aiming at a recall of 90%.*recall [\d.]+ \(.*precision.*GOOD", printed, re.S)


@pytest.mark.usefixtures("trained")
def test_a_scoring_job_shows_each_kind_of_probe_with_its_own_metrics(embedded, run):
    api, pairs = embedded.api, zip(make_tagged_rows(10), make_rows(10), strict=True)
    rows = [row | {"label": other["label"]} for row, other in pairs]
    printed = run("jobs", api.start_bulk(["marker", api.train_probe(layers=[0])], rows)).stdout
    assert re.search(r"char_f1.*by label.*GOOD.*accuracy", printed, re.S)
