"""The other pages' examples, on a tiny model: they run, though their scores mean nothing."""

import re
import sys

import pytest

from examples import steer
from probeserve import ProbeserveWarning
from tests.support.api import ok
from tests.support.comparing import assert_holds
from tests.support.manual import Reader, is_shown


@pytest.fixture
def reader(embedded, tmp_path):
    return Reader(embedded.url, tmp_path)


def test_the_apis_page(reader):
    ((_, printed),) = reader.follow("docs/api.md")
    assert is_shown('"succeeded"…"finding"…"probabilities"', printed)


def test_the_monitoring_page_and_the_guide_to_guards(reader, embedded, tmp_path):
    messages = tmp_path / "examples/monitor/messages.jsonl"  # all of them would take far longer
    messages.write_text("".join(messages.read_text().splitlines(keepends=True)[:30]))
    printed = "".join(printed for _, printed in reader.follow("docs/monitoring.md"))
    assert is_shown("tokens auroc fpr recall…P(abusive) exceeds…review…message 5", printed)
    assert {"flagged", "review", "peak"} <= reader.variables["prediction"].keys()

    with pytest.warns(ProbeserveWarning, match="texts_copied"):
        printed = "".join(printed for _, printed in reader.follow("docs/guides/guard.md"))
    assert is_shown("It is due tomorrow…abuse (…): block…abuse-next (…) beside abuse", printed)
    guard = reader.variables["guard"].get()
    assert guard["probes"] == {"abuse": ok(embedded.api.get("/v1/aliases/abuse-next"))["probe"]}


@pytest.mark.filterwarnings("ignore:training_overlap", "ignore:alias_below_baseline")
def test_the_sdks_page(reader):
    for example, printed in reader.follow("docs/sdk.md"):
        assert is_shown(example.shown, printed), printed
    names = reader.variables
    served = [result["predictions"]["reviews"] for result in names["results"]]
    assert_holds([names["predictions"], [names["prediction"]]], [served, served[:1]], within=1e-4)
    assert names["score"].num_tokens == names["ids"].shape[1]


def test_the_page_on_inspecting_results(reader):
    reader.follow("docs/research.md")
    names = reader.variables
    assert (names["corrected"]["parent"], len(names["rows"])) == (names["dataset"], 16)
    assert names["reply"].data[1].embedding == pytest.approx(names["means"][1].tolist(), abs=1e-2)


def test_the_steering_example(embedded, monkeypatch, capsys):
    arguments = [embedded.api.train_probe(), "--label", "apple", "--prompt", "warm"]
    monkeypatch.setattr(sys, "argv", ["steer.py", *arguments, "--url", embedded.url])
    steer.main()
    strengths = re.findall(r"^(\S+)  .warm", capsys.readouterr().out, re.MULTILINE)
    assert strengths == ["-0.30", "+0.00", "+0.30"]
