"""What each release stored opens whole, and scores as it did."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from transformers import AutoModel, AutoTokenizer

from probeserve import load_probe
from tests.stored.going_on import assert_work_goes_on
from tests.stored.observing import TEXTS, behaviour, observe
from tests.support.api import ok
from tests.support.comparing import assert_holds
from tests.support.deployments import Deployment
from tests.support.guards import check, new_guard, rule
from tests.support.needles import conversation
from tests.support.processes import find_program
from tests.support.projects import Project

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/probeserve.db"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def expected(release, database):
    return json.loads((release / f"{database}.json").read_bytes())


def restore(folder, url):
    command = [find_program("psql"), "-v", "ON_ERROR_STOP=1", "-f", folder / "postgres.sql", url]
    return subprocess.run(command, capture_output=True)


def assert_a_guard_scores_alike(api, probes):
    usable = [probe for probe in probes if ok(api.get(f"/v1/probes/{probe}"))["positive_label"]]
    guard, messages = new_guard(api, *(rule(p, roles=["user"]) for p in usable)), conversation(15)
    for probe, result in zip(usable, check(api, guard, messages)["rules"], strict=True):
        request = {"conversations": [messages], "roles": ["user"], "overflow": "window"}
        (alone,) = ok(api.post("/v1/score", json={"probes": [probe], **request}))["results"]
        assert_holds(result["prediction"], alone["predictions"][probe], within=1e-4)


def test_there_is_a_release_to_open():
    assert RELEASES


@each_release
def test_the_sqlite_database_and_the_probe_files(release, tmp_path):
    shutil.copytree(release / "model", tmp_path / "model")
    (tmp_path / "data").mkdir()
    shutil.copy(release / "probeserve.db", tmp_path / "data")
    then = expected(release, "sqlite")
    with Deployment(tmp_path, ["model"], forked=True) as deployment:
        api = deployment.api
        assert_holds(observe(api), then)
        for probe, behaved in then["probes"].items():
            file = (release / "probes" / f"{probe}.safetensors").read_bytes()
            card = ok(api.post("/v1/probes/import", files={"file": file}), 201)
            assert_holds(behaviour(api, card), behaved, card["method"])
        api.train(dataset=then["lists"]["/v1/datasets"][-1]["id"])
        assert_a_guard_scores_alike(api, then["probes"])
        assert_work_goes_on(api, then)


@each_release
@pytest.mark.filterwarnings("error::probeserve.ProbeserveWarning", "ignore:flag_may_be_withdrawn")
def test_the_probe_files_score_as_recorded_on_a_callers_own_model(release):
    own = [kind.from_pretrained(release / "model") for kind in (AutoModel, AutoTokenizer)]
    for name, behaved in expected(release, "sqlite")["probes"].items():
        probe = load_probe(release / "probes" / f"{name}.safetensors")
        can = probe.card["capabilities"]
        found = probe.score(*own, TEXTS[:2], explain=can["explain"]) + probe.score(*own, TEXTS[2:])
        assert_holds(found, behaved["predictions"], probe.card["method"], within=1e-4)
        assert_holds(can["directions"] and probe.directions(k=1), behaved["directions"])


@each_release
def test_the_postgres_database(release, tmp_path, postgres):
    shutil.copytree(release / "model", tmp_path / "model")
    deployment = Deployment(tmp_path, ["model"], postgres, forked=True)
    restored = restore(release, deployment.settings["database_url"])
    with deployment:
        assert restored.returncode == 0, restored.stderr
        then = expected(release, "postgres")
        assert_holds(observe(deployment.api), then)
        assert_work_goes_on(deployment.api, then)


@pytest.fixture(params=["sqlite", "postgres"])
def resume(request, tmp_path):
    def deployment_of(release):
        left, settings = HERE / "unfinished" / release, {}
        shutil.copytree(HERE / release / "model", tmp_path / "model")
        if request.param == "postgres":
            settings["database_url"] = request.getfixturevalue("postgres").new_database()
            restore(left, settings["database_url"]).check_returncode()
        else:
            shutil.copytree(left, tmp_path / "data")
        return Deployment(tmp_path, ["model"], forked=True, **settings)

    return deployment_of


def test_the_jobs_that_0_3_0_left_unfinished_end_once(resume):
    with resume("0.3.0") as deployment:
        api = deployment.api
        jobs = [api.job(job["id"], wait=140) for job in api.all_of("/v1/jobs")]
        calibration, scoring, tagging, interrupted, comparison, reading = jobs[1:7]
        assert [job["status"] for job in jobs[:8]] == ["cancelled", *["succeeded"] * 6, "failed"]
        assert [job["attempts"] for job in jobs] == [0, 1, 1, 1, 2, 1, 1, 1, 1, 1]
        cards = api.all_of("/v1/probes")
        made = [sum(card["job"] == job["id"] for card in cards) for job in jobs]
        assert made == [0, 1, 0, 1, 3, 0, 0, 0, 1, 1]
        assert calibration["result"]["threshold"]["num_negatives"] == 5
        assert scoring["result"]["probes"][0]["test"]["num_rows"] == 4
        assert tagging["result"]["labels"] == ["BAD", "GOOD"]
        assert list(interrupted["result"]["by_dataset"]) == interrupted["request"]["datasets"]
        assert [one["num_rows"] for one in comparison["result"]["by_dataset"].values()] == [6, 4]
        for alias, job in (("new", interrupted), ("tone", comparison)):
            moves = [event.get("job") for event in api.all_of(f"/v1/aliases/{alias}/events")]
            assert moves[0] == job["id"]
            assert moves.count(job["id"]) == 1
        project = Project(api, existing=reading["request"]["project"])
        assert sorted(one["row"] for one in project.next(100)) == list(range(24))


def test_the_jobs_that_0_2_0_left_unfinished_end_once(resume):
    with resume("0.2.0") as deployment:
        api = deployment.api
        jobs = [api.finished(job["id"]) for job in api.all_of("/v1/jobs")]
        calibration, scoring, multi_label, interrupted, _ = jobs
        assert [job["attempts"] for job in jobs] == [1, 1, 1, 2, 1]
        assert [len(api.probes_of(job["id"])) for job in jobs] == [1, 0, 1, 3, 1]
        assert calibration["result"]["threshold"]["num_negatives"] == 5
        assert scoring["result"]["probes"][0]["test"]["num_rows"] == 4
        assert multi_label["result"]["labels"] == ["rude", "warm"]
        assert interrupted["result"]["failed_fits"] == []


def test_the_jobs_that_0_1_0_left_unfinished_end_once(resume):
    """Training, queued and running; scoring with a gap, and with only its conclusion to come."""
    with resume("0.1.0") as deployment:
        api = deployment.api
        jobs = [api.finished(job["id"]) for job in api.all_of("/v1/jobs")]
        assert [(job["kind"], job["attempts"]) for job in jobs[:4]] == [
            ("train", 1),
            ("train", 2),
            ("score", 2),
            ("score", 2),
        ]
        first, second = (f"/v1/datasets/{d}/rows" for d in jobs[2]["request"]["datasets"])
        rows = api.all_of(first) + api.all_of(second)
        chances = api.chances("tone", [row["text"] for row in rows])
        for job in jobs[2:4]:
            results = api.all_of(f"/v1/jobs/{job['id']}/results")
            assert [r["id"] for r in results] == [row["id"] for row in rows]
            assert [r["index"] for r in results] == list(range(12))
            found = [r["predictions"]["tone"]["probabilities"]["zebra"] for r in results]
            assert found == pytest.approx(chances, abs=1e-4)
            assert job["result"]["probes"][0]["test"]["num_rows"] == 12
