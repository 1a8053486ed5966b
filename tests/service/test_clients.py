"""Programs that others wrote, or would write, against the API."""

import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import InferenceClient

from schemas.datasets import Dataset, DatasetCreate
from schemas.jobs import Job
from schemas.probes import Alias, Directions, ProbeCard
from schemas.scoring import PredictRequest, ScoreReply, ScoreRequest
from schemas.scoring_jobs import ScoreJobRequest
from schemas.training import TrainRequest
from tests.support.api import ok
from tests.support.deployments import Deployment
from tests.support.models import ROOT
from tests.support.processes import clean_environment
from tests.support.proxy import proxy


def test_hugging_faces_client_classifies(guarded):
    probe = guarded.api.train_probe()
    client = InferenceClient(f"{guarded.url}/v1/probes/{probe}/predict", token="score-key")
    found = client.text_classification("1 warm kind lovely")
    (expected,) = guarded.api.predict(probe, ["1 warm kind lovely"])
    assert {one.label: one.score for one in found} == pytest.approx(expected["probabilities"])
    assert client.text_classification("1 warm kind lovely", top_k=1) == found[:1]
    assert found[0].label == expected["label"]


def test_every_route_has_a_tidy_id_and_examples_that_fit(embedded):
    models = (Alias, Dataset, DatasetCreate, Directions, Job, PredictRequest, ProbeCard)
    by_name = {
        m.__name__: m for m in (*models, ScoreJobRequest, ScoreReply, ScoreRequest, TrainRequest)
    }
    paths = ok(embedded.api.get("/openapi.json"))["paths"]
    operations = [operation for path in paths.values() for operation in path.values()]
    names = {operation["operationId"] for operation in operations}
    assert len(names) == len(operations)
    assert all(name.count("_") <= 2 for name in names)
    for operation in operations:
        for part in (operation.get("requestBody", {}), *operation["responses"].values()):
            if body := part.get("content", {}).get("application/json"):
                assert "example" in body, operation["operationId"]
                if model := by_name.get(body["schema"].get("$ref", "").rpartition("/")[2]):
                    model.model_validate(body["example"])


def test_the_example_client_starts_one_job_though_replies_are_lost(embedded):
    before = len(embedded.api.all_of("/v1/jobs"))
    with proxy(embedded.api) as relay:
        relay.faults += ["lose", None] * 3
        command = [sys.executable, "examples/client.py", "examples/reviews.json", "Lovely."]
        options = {"cwd": ROOT, "env": clean_environment(url=relay.url), "timeout": 120}
        printed = subprocess.check_output(command, text=True, **options)
    assert printed in ("positive\tLovely.\n", "negative\tLovely.\n")
    assert len(embedded.api.all_of("/v1/jobs")) == before + 1


def test_generated_requests_meet_no_5xx_and_no_reply_outside_the_schema(
    tmp_path, tiny_folder, postgres
):
    """On Postgres, which is the stricter about values; with things to find and to change."""
    settings = {"database_url": postgres.new_database(), "api_keys": "k", "max_fits": 3}
    with Deployment(tmp_path, [tiny_folder("llama")], forked=True, **settings) as deployment:
        api = deployment.api
        job = api.train(alias="tone")
        known = {
            "path.probe": "tone",
            "path.other": job["result"]["best_probe"],
            "path.dataset_id": job["request"]["dataset"],
            "path.job_id": api.finished(api.start_bulk(["tone"], [{"text": "warm"}]))["id"],
            "query.wait": 0,
        }
        lines = [f'"{name}" = {value!r}' for name, value in known.items()]
        (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
        conforming = ("status_code", "content_type", "response_schema")
        checks = ",".join(["not_a_server_error", *(f"{part}_conformance" for part in conforming)])
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{deployment.url}/openapi.json",
        ]
        command += ["--header", "Authorization: Bearer k", "--checks", checks, "--seed", "1"]
        command += ["--phases", "examples,coverage,fuzzing", "--max-examples", "15"]
        command += ["--suppress-health-check", "all"]
        for which in ("--exclude-method", "--include-method"):  # deleting comes last
            ended = subprocess.run(
                [*command, which, "DELETE"], cwd=tmp_path, capture_output=True, text=True
            )
            assert ended.returncode == 0, ended.stdout
