"""The README's steps on the pretrained model, and the docs against the code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from schemas.settings import Settings
from tests.support.deployments import Deployment
from tests.support.models import PRETRAINED, ROOT

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("readme"), [PRETRAINED]) as deployment:

        def shell(marker):
            (block,) = (block for block in BLOCKS if marker in block)
            script = block.replace("http://127.0.0.1:8000", deployment.url)
            script = script.replace(".venv/bin", str(Path(sys.executable).parent))
            environment = os.environ | {"PROBESERVE_URL": deployment.url}
            command = ["bash", "-euo", "pipefail", "-c", script]
            ended = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True)
            assert ended.returncode == 0, ended.stderr
            return ended.stdout.decode()

        yield shell


def test_from_nothing_to_an_explained_score_with_curl(run):
    printed = run("/v1/score")
    assert '"label": "positive"' in printed
    assert '"contribution"' in printed


def test_from_a_file_to_an_explained_score_on_the_command_line(run):
    assert re.search(r"covariance.*\nnegative .*strongest:", run("probeserve train"), re.DOTALL)


def test_every_setting_is_documented():
    listed = re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


def test_links_between_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
