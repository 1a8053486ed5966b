"""Moves of an alias: by hand, by jobs, and at the same time."""

import pytest

from tests.support.api import error_of, make_rows, ok
from tests.support.deployments import in_one_mode
from tests.support.pauses import paused, start_calibration

FLAGS = {"positive_label": "zebra", "target_fpr": 0.1, "layers": [0]}


@pytest.fixture(scope="module")
def first(api):
    return api.train_probe(**FLAGS)


@pytest.fixture(scope="module")
def second(api):
    return api.train_probe(make_rows(seed=1), **FLAGS)


@pytest.fixture
def name(api, first, second, request):
    """An alias that has moved from the first probe to the second."""
    name = "".join(filter(str.isalnum, request.node.name))[-100:]
    for probe in (first, second):
        ok(put(api, name, probe))
    return name


def put(api, name, probe, **more):
    return api.put(f"/v1/aliases/{name}", json={"probe": probe, **more})


def events(api, name):
    return api.all_of(f"/v1/aliases/{name}/events", limit=2)


def alias_warnings(job):
    return [warning["code"] for warning in job["warnings"] if warning["code"].startswith("alias")]


def test_events_show_a_rollback_and_outlast_the_probe_the_job_and_the_alias(
    api, name, first, second
):
    job = api.finished(start_calibration(api, name, alias=name))
    third = job["result"]["probe"]
    assert ok(api.post(f"/v1/aliases/{name}/rollback"))["probe"] == second
    ok(put(api, name, second))  # no move
    for path in (f"probes/{third}", f"jobs/{job['id']}", f"aliases/{name}"):
        ok(api.delete(f"/v1/{path}"), 204)
    logged = events(api, name)
    times = [event.pop("at") for event in logged]
    assert times == sorted(times, reverse=True)
    assert logged == [
        {"action": "delete", "probe": None},
        {"action": "rollback", "probe": second},
        {"action": "promote", "probe": third, "job": job["id"]},
        {"action": "set", "probe": second},
        {"action": "set", "probe": first},
    ]
    assert ok(put(api, name, first))["history"] == []
    assert len(events(api, name)) == 6
    assert error_of(api.get("/v1/aliases/unheard-of/events"), 404)["code"] == "alias_not_found"


@in_one_mode
def test_a_move_by_hand_is_refused_if_the_alias_points_elsewhere(api, name, first, second):
    path, stale = f"/v1/aliases/{name}", {"expected_probe": first}
    for reply in (
        put(api, name, first, **stale),
        api.post(f"{path}/rollback", params=stale),
        api.delete(path, params=stale),
    ):
        error = error_of(reply, 409)
        assert (error["code"], second in error["message"]) == ("alias_moved", True)
    assert error_of(put(api, "not-yet", first, **stale), 409)["code"] == "alias_moved"
    assert len(events(api, name)) == 2
    assert ok(put(api, name, first, expected_probe=second))["probe"] == first
    assert ok(api.post(f"{path}/rollback", params=stale))["probe"] == second
    ok(api.delete(path, params={"expected_probe": second}), 204)


@in_one_mode
def test_a_move_by_hand_goes_ahead_and_says_what_differs(api, name, probe, second):
    moved = ok(put(api, name, probe))
    assert (moved["probe"], alias_warnings(moved)) == (probe, ["alias_flags_differ"])
    assert "warnings" not in ok(put(api, name, second))
    assert alias_warnings(ok(api.post(f"/v1/aliases/{name}/rollback"))) == ["alias_flags_differ"]


RIVALS = {
    "training": lambda api, name: api.start_job(alias=name, **FLAGS),
    "calibration": lambda api, name: start_calibration(api, name, alias=name, threshold=0.9),
    "rollback": lambda api, name: ok(api.post(f"/v1/aliases/{name}/rollback")),
    "deletion": lambda api, name: ok(api.delete(f"/v1/aliases/{name}"), 204),
}


@pytest.mark.parametrize(
    ("deployment", "rival"),
    [("distributed", "rollback"), *(("embedded", rival) for rival in RIVALS)],
    indirect=["deployment"],
    scope="session",
)
def test_a_calibration_leaves_an_alias_that_moved_meanwhile(deployment, api, name, first, rival):
    is_job = rival in ("training", "calibration")
    with paused(deployment, first):
        if is_job:
            RIVALS[rival](api, name)
        late = start_calibration(api, name, alias=name)
        if not is_job:
            RIVALS[rival](api, name)
    job = api.finished(late)
    assert (job["result"]["promotion"]["moved"], alias_warnings(job)) == (
        False,
        ["alias_not_moved"],
    )
    assert "during the job" in job["result"]["promotion"]["reason"]
    theirs, _, _ = events(api, name)
    assert api.get(f"/v1/aliases/{name}").json().get("probe") == theirs["probe"]
    assert theirs["probe"] != ok(api.get(f"/v1/probes/{job['result']['probe']}"))["id"]


@in_one_mode
def test_training_overrides_a_rollback_only_if_told_always_and_then_says_so(
    deployment, api, name, first
):
    with paused(deployment, first):
        queued = [api.start_job(alias=name, promote=p, **FLAGS) for p in ("if_not_worse", "always")]
        ok(api.post(f"/v1/aliases/{name}/rollback"))
    careful, bold = map(api.finished, queued)
    assert (alias_warnings(careful), alias_warnings(bold)) == (
        ["alias_not_moved"],
        ["alias_overridden"],
    )
    assert [event.get("job") for event in events(api, name)] == [bold["id"], None, None, None]


@in_one_mode
def test_queued_training_jobs_each_challenge_the_winner_so_far(deployment, api, name, first):
    with paused(deployment, first):
        queued = [api.start_job(alias=name, promote="if_not_worse", **FLAGS) for _ in range(2)]
    earlier, later = (api.finished(job)["result"] for job in queued)
    assert later["promotion"]["comparison"]["b"] == earlier["best_probe"]
    assert ok(api.get(f"/v1/aliases/{name}"))["probe"] == later["best_probe"]


@in_one_mode
def test_a_calibration_passes_the_checks_that_training_does(api, name, second):
    other = api.train_probe(make_rows(labels=("zebra", "mango")), layers=[0])
    held = api.finished(start_calibration(api, other, alias=name, promote="if_not_worse"))
    assert "labels are ['mango', 'zebra']" in held["result"]["promotion"]["reason"]
    assert ok(api.get(f"/v1/aliases/{name}"))["probe"] == second
    moved = api.finished(start_calibration(api, other, alias=name))
    assert (moved["result"]["promotion"]["moved"], alias_warnings(moved)) == (
        True,
        ["alias_labels_differ"],
    )


@in_one_mode
def test_a_calibration_with_other_weights_must_not_be_worse(api, name, first):
    request = {"dataset": api.upload(make_rows(40, seed=3)), "target_fpr": 0.1}

    def offer(probe):
        job = start_calibration(api, probe, alias=name, promote="if_not_worse", **request)
        return api.finished(job)["result"]["promotion"]

    same = offer(name)
    assert (same["moved"], same["comparison"]) == (True, None)
    assert same["reason"].startswith("the new probe has the same weights; at its threshold")
    backwards = [
        row | {"label": ("apple", "zebra")[at % 2]} for at, row in enumerate(make_rows(seed=4))
    ]
    tests = [row | {"split": "test"} for row in make_rows(20, seed=5)]
    job = api.train(backwards + tests, **FLAGS)
    worse = offer(job["result"]["best_probe"])
    assert (worse["moved"], worse["comparison"]["difference"] < -0.5) == (False, True)
    ok(api.delete(f"/v1/datasets/{job['request']['dataset']}"), 204)
    untested = offer(job["result"]["best_probe"])
    assert (untested["moved"], "is not here" in untested["reason"]) == (False, True)
    as_good = offer(first)
    assert (as_good["moved"], as_good["comparison"]["metric"]) == (True, "auroc")
