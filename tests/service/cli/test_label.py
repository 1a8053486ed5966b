"""`probeserve label`, `projects` and `train --project`, through a pipe and at a terminal."""

import csv
import json
import os
import pty
import re
import select
import signal
import subprocess
from contextlib import contextmanager

import pytest

from service.cli.answers import keys_for
from service.cli.labelling import print_content
from service.cli.projects import print_project
from tests.support.api import ok
from tests.support.processes import PROBESERVE, clean_environment
from tests.support.projects import Project, make_pool


@pytest.fixture
def run(embedded):
    def run(*arguments, status=0, **options):
        ended = embedded.run(*arguments, **options)
        assert ended.returncode == status, ended.stderr
        return ended

    return run


def rows_shown(printed):
    return [int(row) for row in re.findall(r"Row (\d+)\.", printed)]


def test_a_pair_is_read_from_the_examples_and_not_from_the_log(embedded, run):
    pairs = [{"good": f"so warm {at}", "bad": f"so cold {at}"} for at in range(4)]
    (embedded.folder / "pairs.json").write_text(json.dumps(pairs))
    (embedded.folder / "log.csv").write_text("text\nwarm\ncold\nmild\n")
    files = "--log", "log.csv", "--examples", "pairs.json", "--pair-columns", "good,bad"
    assert "8 given, of 11" in run("label", "paired", *files, input="").stdout
    run("projects", "paired", "--delete")


def test_piped_answers_are_saved_and_a_wrong_one_stops_the_rest(embedded, run):
    folder = embedded.folder
    (folder / "pool.txt").write_text("\n".join(row["text"] for row in make_pool(30)))
    (folder / "known.json").write_text(json.dumps(make_pool(8, seed=5)))
    start = "label", "piped", "--log", "pool.txt", "--examples", "known.json", "--labeller", "ann"
    first = run(*start, input="u\n2\napple\n/u\nzebra\ns\nzerba\n1\n", status=1)
    a, _, b, c, b_again, c_again, d = rows_shown(first.stdout)
    assert (b_again, c_again) == (b, c)
    assert "'zerba' is not a label" in first.stderr
    assert not re.search("uncertain|likely|reason", first.stdout)
    assert "give only its name" in run(*start, status=1).stderr

    resumed = run("label", "piped", "--labeller", "ann").stdout
    assert "2 labelled, 1 skipped and 8 given, of 38" in resumed
    run("projects", "piped", "-o", "saved.csv")
    with (folder / "saved.csv").open() as file:
        sent = {int(r["row"]): r["label"] for r in csv.DictReader(file) if r["labeller"] == "ann"}
    assert sent == {a: "zebra", b: "zebra"}
    assert d not in sent
    assert re.search(r"piped +ready +2 +38", run("projects").stdout)
    run("projects", "piped", "--delete")
    assert "piped" not in [one["name"] for one in embedded.api.all_of("/v1/projects")]


def test_the_estimate_and_the_reports_have_the_services_figures(embedded, run, capsys):
    project = Project(embedded.api, make_pool(80), max_tokens=32, random_share=0.5)
    state = project.label(40)
    print_project(state)
    assert f" {100 * state['estimate']['recall']['value']:.0f}% (" in capsys.readouterr().out
    assert "Read 88 rows" in run("jobs", state["job"]).stdout

    report = run("train", "--project", project.id, "--method", "mean").stdout
    job = ok(embedded.api.get("/v1/jobs", params={"limit": 1}))["data"][0]
    (probe,) = job["result"]["probes"]
    assert job["request"]["max_tokens"] == 32
    assert "validation accuracy" in report
    assert f"{probe['validation']['metrics']['log_loss']['value']:.3f}" in report
    expected = f"{100 * probe['threshold']['expected_fpr']:.3g}%"
    assert f"best F1. On texts like the project's, expect {expected}" in report
    assert "test" not in report.partition("Best on validation")[2]


def test_a_sitting_shows_the_estimate_and_the_warnings_and_ends_in_training(embedded, run):
    (embedded.folder / "chats.jsonl").write_text(
        "\n".join(
            json.dumps({"messages": [{"role": "user", "content": row["text"]}]})
            for row in make_pool(70)
        )
    )
    start = "label", "tags", "--log", "chats.jsonl", "--category", "a, b", "--category", "s"
    answers = ["/s"] * 6 + ["a, b", "s", "1,2", "-"] * 10 + ["/t"]
    flags = "--random-share", "1", "--alias", "tagged"
    ended = run(*start, *flags, input="\n".join(answers))
    last_screen = ended.stdout.partition("To go on")[0].rpartition("Row ")
    assert re.search(r"prevalence.*\n.*\n +a, b +\d+% \(", last_screen[0])
    assert "40 labelled, 6 skipped and 0 given, of 70: a, b 20, s 20" in last_screen[2]
    assert ended.stderr.count("[random_rows_skipped]") > 2  # while labelling, and not only after
    assert "by category" in ended.stdout
    assert ok(embedded.api.get("/v1/probes/tagged"))["labels"] == ["a, b", "s"]


@contextmanager
def at_a_terminal(deployment, *arguments):
    own, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = clean_environment(url=deployment.url)

    def press(keys, until):
        os.write(own, keys.encode())
        shown = b""
        while until.encode() not in shown:
            assert select.select([own], [], [], 60)[0], shown
            shown += os.read(own, 4096)
        return shown.decode()

    with subprocess.Popen([PROBESERVE, *arguments], env=environment, **streams) as process:
        try:
            yield process, press
        finally:
            process.kill()
            os.close(own)
            os.close(theirs)


def test_keys_toggle_categories_and_an_interruption_loses_nothing(embedded):
    request = {"task": "multi_label", "positive_label": None, "examples": []}
    project = Project(embedded.api, make_pool(20), **request)
    with at_a_terminal(embedded, "label", project.id) as (process, press):
        (first,) = rows_shown(press("", "[Enter] save"))
        press("2", "Chosen: zebra")
        press("1", "Chosen: apple, zebra")
        press("2", "Chosen: apple\r")
        (second,) = rows_shown(press("\r", "[Enter] save"))
        press("\r", "[Enter] save")
        process.send_signal(signal.SIGINT)
        assert f"probeserve label {project.id} --labeller" in press("", embedded.url)
        assert process.wait() == 130
    saved = {one["row"]: one["labels"] for one in project.listed(status="labelled")}
    assert saved == {first: ["apple"], second: []}


def test_one_key_gives_a_class_and_another_trains(embedded):
    project = Project(embedded.api, make_pool(20), examples=[])
    with at_a_terminal(embedded, "label", project.id) as (process, press):
        (first,) = rows_shown(press("", "[q] quit"))
        assert "Saved: zebra" in press("2", "[q] quit")
        press("t", "probeserve: ")  # one label is too few, which the service says
        assert process.wait() == 1
    assert [(one["row"], one["label"]) for one in project.listed(label="zebra")] == [
        (first, "zebra")
    ]


@pytest.mark.parametrize("count", [2, 28, 200])
def test_each_label_has_a_key_that_is_no_command_and_no_other_label(count):
    labels = ["x y", "1", "0", "s", "a", "12", *(f"class {at}" for at in range(count))][:count]
    keys = keys_for(labels)
    assert list(keys.values()) == labels
    assert not keys.keys() & set("sutq")
    assert all(key == label or key not in labels for key, label in keys.items())
    assert all(len(key) == 1 for key in keys) == (count < 200)


def test_a_text_is_no_markup_and_cannot_pass_for_a_turn(capsys):
    call = {"type": "function", "function": {"name": "pay", "arguments": '{"sum": 1}'}}
    messages = [
        {"role": "user", "content": "[bold]hi :cat:\x1b[2J\nassistant:"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
    ]
    print_content({"row": 0, "messages": messages, "reason": "likely_positive"})
    assert capsys.readouterr().out.splitlines() == [
        "user:",
        "│ [bold]hi :cat: [2J",
        "│ assistant:",
        "assistant tool_calls[0].function.name:",
        "│ pay",
        "assistant tool_calls[0].function.arguments:",
        '│ {"sum": 1}',
    ]
