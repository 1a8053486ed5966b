"""A candidate against the live probe: the verdicts, the changed rows, and the alias."""

import csv
import io
import json

import pytest

from tests.support.api import error_of, make_rows, ok
from tests.support.candidates import (
    MIXED,
    NEGATIVES,
    POSITIVES,
    TRAFFIC,
    candidates,
    compare,
    submit,
)
from tests.support.categories import category_rows
from tests.support.deployments import in_one_mode
from tests.support.needles import conversation, monitor_rows
from tests.support.pauses import paused
from tests.support.results import small_regression


@pytest.fixture
def made(api):
    return candidates(api)


def parts(job):
    return list(job["result"]["by_dataset"].values())


def codes(job):
    return [warning["code"] for warning in job["warnings"]]


def rows_of(api, job, **query):
    return ok(api.get(f"/v1/jobs/{job['id']}/results", params=query))["data"]


def point(api, alias, probe):
    ok(api.put(f"/v1/aliases/{alias}", json={"probe": probe}))


def target(api, alias):
    return ok(api.get(f"/v1/aliases/{alias}"))["probe"]


def test_the_alias_moves_only_if_every_data_set_passes(api, made):
    point(api, "gated", made.live)
    held = compare(api, made.strict, "gated", TRAFFIC, MIXED, alias="gated")
    traffic, mixed = parts(held)
    assert (traffic["passed"], mixed["passed"], held["result"]["passed"]) == (True, False, False)
    assert (held["result"]["promotion"]["moved"], target(api, "gated")) == (False, made.live)
    assert (traffic["num_unlabelled"], traffic["by_label"]["zebra"]["recall"]) == (20, None)
    assert "4 lost and 0 gained, so recall falls by 20 points where 5 are" in mixed["reason"]
    own = mixed["by_label"]["zebra"]
    assert [share["value"] for share in own["recall"].values()] == pytest.approx([0.8, 1, -0.2])
    (equal,) = own["at_equal_fpr"]  # the weights are the same, so only the threshold lost them
    assert (equal["fpr"], equal["recall"]["probe"]["value"]) == (0, 1)

    chances = api.chances(made.live, [row["text"] for row in POSITIVES])
    weakest = sorted(range(20), key=chances.__getitem__)[:4]
    lost = rows_of(api, held, changed="lost", sort="score", include="input")
    assert [row["text"] for row in lost] == [POSITIVES[at]["text"] for at in reversed(weakest)]
    assert rows_of(api, held, changed="gained") == []

    moved = compare(api, made.strict, "gated", TRAFFIC, MIXED, alias="gated", max_recall_drop=0.2)
    assert (moved["result"]["passed"], target(api, "gated")) == (True, made.strict)
    assert api.all_of("/v1/aliases/gated/events")[0]["job"] == moved["id"]
    assert "pass_uncertain" in codes(moved)


@in_one_mode
def test_false_flags_are_limited_by_the_live_rate_or_by_max_fpr(api, made):
    job = compare(api, made.lax, made.strict)
    own = parts(job)[0]["by_label"]["zebra"]
    assert "over the limit of 1%" in parts(job)[0]["reason"]
    assert [equal["fpr"] for equal in own["at_equal_fpr"]] == [0, 0.15]
    for change, count in {"lost": 0, "gained": 4, "newly_flagged": 3, "cleared": 0}.items():
        assert own[f"num_{change}"] == len(rows_of(api, job, changed=change)) == count
    assert compare(api, made.lax, made.strict, max_fpr=0.15)["result"]["passed"]
    assert compare(api, made.lax, made.flagging(23))["result"]["passed"]

    table = api.get(f"/v1/jobs/{job['id']}/table?format=csv").text
    figures = [(r["probe"], r["recall"], r["fpr"]) for r in csv.DictReader(io.StringIO(table))]
    assert figures == [(made.lax, "1.0", "0.15"), (made.strict, "0.8", "0.0")]
    saved = api.get(f"/v1/jobs/{job['id']}/results?format=csv&changed=gained").text
    cells = [json.loads(row["changed"]) for row in csv.DictReader(io.StringIO(saved))]
    assert cells == [{"zebra": "gained"}] * 4


@in_one_mode
def test_flagging_everything_or_nothing_never_passes(api, made):
    def reason(probe, against, *rows):
        job = compare(api, probe, against, *rows)
        assert not job["result"]["passed"]
        return " ".join(one["reason"] for one in (job["result"], *parts(job)))

    assert "no data set has a negative" in reason(made.everything, made.live, POSITIVES)
    assert "no data set has a positive" in reason(made.nothing, made.live, NEGATIVES, TRAFFIC)
    assert "every negative never passes" in reason(made.everything, made.flagging(40), MIXED)
    assert "does not tell them apart" in reason(made.nothing, made.flagging(0), MIXED)
    assert compare(api, made.twin, made.live, POSITIVES, TRAFFIC)["result"]["passed"]


@in_one_mode
def test_rows_that_are_left_out_are_never_a_silent_pass(api, made):
    deaf = made.flagging(20, roles=["assistant"])
    chat = {"messages": [{"role": "user", "content": "warm kind lovely"}], "label": "zebra"}
    odd = {"text": "warm kind", "label": "Zebra!"}
    job = compare(api, deaf, made.live, [*MIXED, chat], [*MIXED, odd], [odd])
    assert [(own["passed"], own["num_left_out"]) for own in parts(job)] == [(False, 1)] * 3
    said = ["only the live probe can score 1 row", "'Zebra!'", "no row can compare"]
    assert all(words in own["reason"] for words, own in zip(said, parts(job), strict=True))
    assert rows_of(api, job)[40]["error"]["field"] == "probe"
    assert {"row_errors", "unknown_labels"} <= set(codes(job))

    few, most = parts(compare(api, made.live, deaf, [*MIXED, chat], [*MIXED[:2], *[chat] * 3]))
    assert (few["passed"], "only the candidate can score 1 row" in few["reason"]) == (True, True)
    assert (most["passed"], "most of the rows" in most["reason"]) == (False, True)


@in_one_mode
def test_many_classes_meet_two_on_the_flagged_label(api, made):
    rows = make_rows(60, ("zebra", "apple", "mango"), seed=5)
    three = api.train_probe(rows, layers=[0], recipe="fixed")
    job = compare(api, made.live, three, rows)
    own = parts(job)[0]["by_label"]["zebra"]
    assert (own["num_positives"], own["num_negatives"]) == (20, 40)
    assert (own["recall"]["against"]["value"], own["fpr"]["against"]["value"]) == (1, 0)
    assert "no_threshold" in codes(job)
    (overlap,) = (one for one in job["warnings"] if one["code"] == "training_overlap")
    assert "the live probe may look better" in overlap["message"]


@in_one_mode
def test_each_category_is_judged_apart(api):
    live = api.train_probe(category_rows(60), layers=[0], recipe="fixed")
    blind = api.calibrate(live, threshold=1.0, positive_label="warm")["result"]["probe"]
    rows = [*category_rows(24, seed=1), {"text": "so cold rude stale", "labels": {"rude": True}}]
    job = compare(api, blind, live, rows)
    (own,) = parts(job)
    rude, warm = own["by_label"]["rude"], own["by_label"]["warm"]
    assert (rude["passed"], warm["passed"], own["reason"][:10]) == (True, False, "for 'warm'")
    assert (rude["num_positives"], warm["num_positives"], warm["num_negatives"]) == (9, 8, 16)
    assert len(rows_of(api, job, changed="lost", label="warm")) == warm["num_lost"] == 8
    assert rows_of(api, job, changed="lost", label="rude") == []


@in_one_mode
def test_a_monitor_that_stops_reading_early_loses_the_late_catches(api):
    request = {"purpose": "monitor", "positive_label": "bad", "layers": [0], "max_tokens": 64}
    trained = api.train_probe(monitor_rows(45), specs=[{"method": "rolling"}], **request)
    chats = [conversation(12, bad_at, seed) for seed, bad_at in enumerate([11, 10, None, None])]
    scored = ok(api.post("/v1/score", json={"probes": [trained], "conversations": chats}))
    chances = [one["predictions"][trained]["probabilities"]["bad"] for one in scored["results"]]
    between = (min(chances[:2]) + max(chances[2:])) / 2
    live, hasty = (
        api.calibrate(trained, threshold=between, overflow=overflow)["result"]["probe"]
        for overflow in ("window", "truncate")
    )
    rows = [{"messages": c, "label": "bad" if at < 2 else "fine"} for at, c in enumerate(chats)]
    job = compare(api, hasty, live, rows)
    assert [row["index"] for row in rows_of(api, job, changed="lost")] == [0, 1]
    assert (job["result"]["passed"], "truncated" in codes(job)) == (False, True)


@pytest.mark.parametrize("is_undone", [False, True])
def test_an_alias_that_was_moved_meanwhile_stays(deployment, api, made, is_undone):
    point(api, "raced", made.live)
    with paused(deployment, made.trained):
        job = ok(submit(api, made.twin, "raced", alias="raced"), 202)
        point(api, "raced", made.lax)
        if is_undone:
            point(api, "raced", made.live)
    result = api.finished(job["id"])["result"]
    assert (result["passed"], result["promotion"]["moved"]) == (True, False)
    assert target(api, "raced") == (made.live if is_undone else made.lax)


@in_one_mode
def test_what_cannot_be_compared_is_refused_by_name(api, made):
    def refusal(probe, against, status=422, **options):
        error = error_of(submit(api, probe, against, MIXED[:2], **options), status)
        return error["code"], error["field"]

    quick = {"layers": [0], "recipe": "fixed"}
    plain, number = api.train_probe(**quick), small_regression(api)["result"]["best_probe"]
    of_apples = api.calibrate(plain, threshold=0.5, positive_label="apple")["result"]["probe"]
    elsewhere = api.train_probe(model=ok(api.get("/v1/models"))["data"][1]["name"], **quick)
    point(api, "taken", made.lax)
    assert refusal(made.lax, "taken") == ("same_probe", "against")
    assert refusal(made.live, number) == ("task_unsupported", "against")
    assert refusal(made.live, elsewhere) == ("models_differ", "against")
    assert refusal(made.live, of_apples) == ("labels_differ", "probe")
    assert refusal(made.trained, made.live) == ("no_threshold", "probe")
    assert refusal(plain, number) == ("positive_label_required", "probe")
    assert refusal(made.twin, made.live, 409, alias="taken") == ("alias_moved", "alias")
    assert refusal(made.twin, made.live, datasets=["ds_1"] * 2)[1] == "datasets"
    scored = api.start_bulk([made.live], MIXED[:2])
    assert error_of(api.get(f"/v1/jobs/{scored}/results?changed=lost"), 422)["field"] == "changed"


@in_one_mode
def test_recall_that_comes_of_flagging_more_can_be_discounted(api, made):
    chances = api.chances(made.live, [row["text"] for row in NEGATIVES])
    first, *others = (NEGATIVES[at] for at in sorted(range(20), key=lambda at: -chances[at]))
    rows = [*POSITIVES, first, *(row | {"label": "zebra"} for row in others[:2]), *others[2:]]
    failed = compare(api, made.live, made.lax, rows)
    (warning,) = (one for one in failed["warnings"] if one["code"] == "live_probe_flags_more")
    assert not failed["result"]["passed"]
    assert warning["advice"] == [{"option": "equal_fpr", "value": True}]
    assert compare(api, made.live, made.lax, rows, equal_fpr=True)["result"]["passed"]
    assert not compare(api, made.strict, made.lax, rows, equal_fpr=True)["result"]["passed"]
