"""What each release stored opens whole, and scores as it did."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.stored.record import behaviour, observe
from tests.support.api import ok
from tests.support.deployments import Deployment
from tests.support.processes import find_program

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/probeserve.db"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def assert_holds(now, then, where=""):
    """Later versions may add fields."""
    if isinstance(then, dict):
        for name in then:
            assert_holds(now[name], then[name], f"{where}.{name}")
    elif isinstance(then, list):
        for at, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}[{at}]")
    else:
        assert now == (pytest.approx(then, abs=1e-3) if isinstance(then, float) else then), where


def expected(release, database):
    return json.loads((release / f"{database}.json").read_bytes())


def test_there_is_a_release_to_open():
    assert RELEASES


@each_release
def test_the_sqlite_database_and_the_probe_files(release, tmp_path):
    shutil.copytree(release / "model", tmp_path / "model")
    (tmp_path / "data").mkdir()
    shutil.copy(release / "probeserve.db", tmp_path / "data")
    then = expected(release, "sqlite")
    with Deployment(tmp_path, ["model"]) as deployment:
        api = deployment.api
        assert_holds(observe(api), then)
        for probe, behaved in then["probes"].items():
            file = (release / "probes" / f"{probe}.safetensors").read_bytes()
            card = ok(api.post("/v1/probes/import", files={"file": file}), 201)
            assert_holds(behaviour(api, card), behaved, card["method"])
        api.train(dataset=then["lists"]["/v1/datasets"][-1]["id"])


@each_release
def test_the_postgres_database(release, tmp_path, postgres):
    shutil.copytree(release / "model", tmp_path / "model")
    deployment = Deployment(tmp_path, ["model"], postgres)
    restore = [find_program("psql"), "-v", "ON_ERROR_STOP=1", "-f", release / "postgres.sql"]
    restored = subprocess.run([*restore, deployment.settings["database_url"]], capture_output=True)
    with deployment:
        assert restored.returncode == 0, restored.stderr
        assert_holds(observe(deployment.api), expected(release, "postgres"))
