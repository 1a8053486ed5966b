import pytest
from pydantic import ValidationError
from sqlalchemy import text

from probeserve.errors import ProbeserveError
from schemas.datasets import DatasetCreate
from schemas.scoring import PredictRequest, ScoreRequest
from schemas.settings import Settings
from schemas.training import TrainRequest
from store.database import open_engine
from tests.support.api import error_of, make_rows, ok
from tests.support.deployments import in_one_mode

JSON = {"content-type": "application/json"}
WRONG = [-1] * 1000


@in_one_mode
def test_a_thousand_wrong_items_get_a_short_reply(api):
    reply = api.post("/v1/score", json={"probes": ["p"], "texts": [1] * 1000})
    assert error_of(reply, 422)["field"] == "texts[0]"
    assert len(reply.content) < 300


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (ScoreRequest, {"probes": WRONG, "texts": WRONG, "conversations": [WRONG] * 99}),
        (ScoreRequest, {"probes": ["p"], "texts": ["a"]} | {str(at): 1 for at in range(1000)}),
        (PredictRequest, {"inputs": WRONG}),
        (TrainRequest, {"dataset": "d", "layers": WRONG, "roles": WRONG, "specs": WRONG}),
        (DatasetCreate, {"rows": [{"messages": WRONG}] * 99}),
    ],
)
def test_errors_take_no_memory_in_proportion_to_the_body(kind, body):
    with pytest.raises(ValidationError) as raised:
        kind.model_validate(body)
    assert raised.value.error_count() < 50


@pytest.mark.parametrize(
    "body",
    [
        {"dataset": "d", "x" * 5000: 1},
        {"dataset": "d", "\ud83d\0": 1},
        {"dataset": "x" * 5000},
        {"dataset": "d", "specs": [{"method": "x" * 5000}]},
        {
            "dataset": "d",
            "specs": [{"method": "covariance", "reconstruction_weight": float("nan")}],
        },
        {"dataset": "d", "seed": float("inf")},
        {"dataset": "d", "seed": 10**400},
        [1] * 5000,
    ],
    ids=range(8),
)
def test_a_body_is_never_echoed(api, body):
    reply = api.post_json("/v1/jobs/train", body)
    error_of(reply, 422)
    assert len(reply.content) < 500


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (bytes(range(128, 256)) * 20, JSON),
        (bytes(range(256)) * 20, {}),
        (b'{"rows": [', JSON),
        (b"[" * 100_000, JSON),
        (b"", JSON),
    ],
    ids=["binary", "binary with no type", "cut short", "deep", "empty"],
)
def test_a_body_that_is_not_json_is_a_422(api, content, headers):
    reply = api.post("/v1/datasets", content=content, headers=headers)
    assert error_of(reply, 422)["code"] == "invalid_json"


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/nothing", 404),
        ("PUT", "/v1/score", 405),
        ("GET", "/v1/jobs/job_1", 404),
        ("GET", "/v1/jobs/%00", 422),
        ("GET", "/v1/probes/%00", 422),
        ("GET", "/v1/datasets?after=%00", 422),
        ("GET", "/v1/datasets?limit=0", 422),
        ("GET", "/v1/jobs?status=sleeping", 422),
        ("GET", "/v1/jobs/job_1?wait=nan", 422),
    ],
)
def test_every_status_has_the_one_shape(api, method, path, status):
    assert error_of(api.request(method, path), status)["message"]


def test_a_write_that_fails_at_commit_is_not_answered_as_done(distributed):
    engine = open_engine(Settings(database_url=distributed.settings["database_url"]))
    with engine.begin() as connection:  # a deferred constraint fails only at the commit
        rule = "EXCLUDE (name WITH =) WHERE (name = 'twice') DEFERRABLE INITIALLY DEFERRED"
        connection.execute(text(f"ALTER TABLE datasets ADD CONSTRAINT once {rule}"))
    body = {"name": "twice", "rows": make_rows(1)}
    ok(distributed.api.post("/v1/datasets", json=body), 201)
    assert (
        error_of(distributed.api.post("/v1/datasets", json=body), 500)["code"] == "internal_error"
    )
    engine.dispose()


def test_a_misspelt_query_parameter_is_refused_with_the_right_ones(api):
    error = error_of(api.get("/v1/jobs?stauts=failed"), 422)
    assert (error["code"], "'status'" in error["message"]) == ("field_unknown", True)
    assert error_of(api.get("/v1/jobs/job_1?wiat=1"), 422)["code"] == "field_unknown"
    assert api.get("/?from=a-link").is_success


def test_a_message_holds_nothing_that_postgres_refuses():
    assert ProbeserveError("code", "a\0\ud83d").message == r"a\x00\ud83d"


def test_health_and_models(api, deployment):
    assert ok(api.get("/healthz")) == ok(api.get("/readyz")) == {"status": "ok"}
    model = ok(api.get("/v1/models"))["data"][0]
    assert (model["name"], model["default"]) == (deployment.models[0], True)
    assert (model["depth"], model["width"], model["workers"]) == (4, 32, {"score": 1, "jobs": 1})
    assert model["revision"].startswith("sha256:")


def test_the_schema_documents_our_errors_and_not_the_frameworks(api):
    schema = ok(api.get("/openapi.json"))
    assert "HTTPValidationError" not in schema["components"]["schemas"]
    assert "4XX" in schema["paths"]["/v1/score"]["post"]["responses"]
