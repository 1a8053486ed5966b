"""The README's steps on the pretrained model, and the docs against the code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from examples import steer
from probeserve import ProbeserveWarning
from schemas.settings import Settings
from tests.support.comparing import assert_holds
from tests.support.deployments import Deployment
from tests.support.models import PRETRAINED, ROOT

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("readme"), [PRETRAINED]) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def run(served):
    def shell(marker):
        (block,) = (block for block in BLOCKS if marker in block)
        script = block.replace("http://127.0.0.1:8000", served.url)
        script = script.replace(".venv/bin", str(Path(sys.executable).parent))
        environment = os.environ | {"PROBESERVE_URL": served.url}
        command = ["bash", "-euo", "pipefail", "-c", script]
        ended = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.decode()

    return shell


@pytest.fixture
def run_python(served, tmp_path, monkeypatch):
    """A page's Python blocks as one script, which gives back its variables."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROBESERVE_URL", served.url)

    def run_page(page):
        text = (ROOT / page).read_text().replace("http://127.0.0.1:8000", served.url)
        blocks, names = re.findall(r"```python\n(.*?)```", text, re.DOTALL), {}
        exec(compile("\n".join(blocks), page, "exec"), names)
        return names

    return run_page


def test_from_nothing_to_an_explained_score_with_curl(run):
    printed = run("/v1/score")
    assert '"finding": "found"' in printed
    assert '"label": "positive"' in printed
    assert '"contribution"' in printed


def test_from_a_file_to_an_explained_score_on_the_command_line(run):
    assert re.search(r"covariance.*\nnegative .*strongest:", run("probeserve train"), re.DOTALL)


def test_the_readmes_lines_of_the_sdk(run_python, capsys):
    run_python("README.md")
    assert "'label': 'positive'" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:training_overlap", "error:start_token", "error:activations_")
def test_the_sdks_page_and_steering_a_real_model(run_python, capsys):
    names = run_python("docs/sdk.md")
    assert "probe_not_found probes[0]" in capsys.readouterr().out
    served = [result["predictions"]["tone"] for result in names["results"]]
    assert [prediction["label"] for prediction in served] == ["positive", "negative"]
    assert_holds([names["predictions"], [names["prediction"]]], [served, served[:1]], within=1e-4)

    probe, model, tokenizer = (names[name] for name in ("probe", "model", "tokenizer"))
    prompt = tokenizer("<|endoftext|>I saw the film last night, and it was", return_tensors="pt")
    good, bad = tokenizer([" great", " terrible"])["input_ids"]

    def preference(strength):
        with probe.steer(model, strength), torch.no_grad():
            logits = model(**prompt).logits[0, -1]
        return float(logits[good] - logits[bad])

    assert preference(-0.3) + 0.25 < preference(0) < preference(0.3) - 0.25

    # The two mistakes that a caller's own activations invite, on a model that has a sink.
    whole = model(**prompt, output_hidden_states=True).hidden_states[15][0]
    for wrong, code in ((whole, "start_token"), (model.model.norm(whole)[1:], "unlike_training")):
        with pytest.warns(ProbeserveWarning, match=code):
            probe.score_activations({15: wrong})


def test_the_page_on_opening_a_result(run_python):
    names = run_python("docs/research.md")
    assert (names["mended"]["parent"], len(names["rows"])) == (names["dataset"], 16)
    assert names["reply"].data[1].embedding == pytest.approx(names["means"][1].tolist(), abs=1e-2)


def test_the_steering_example(embedded, monkeypatch, capsys):
    arguments = [embedded.api.train_probe(), "--label", "apple", "--prompt", "warm"]
    monkeypatch.setattr(sys, "argv", ["steer.py", *arguments, "--url", embedded.url])
    steer.main()
    assert re.findall(r"^(\S+)  .warm", capsys.readouterr().out, re.M) == [
        "-0.30",
        "+0.00",
        "+0.30",
    ]


def test_every_setting_is_documented():
    listed = re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


def test_links_between_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
