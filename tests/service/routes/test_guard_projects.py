"""A project that is made from a guard's log."""

import pytest

from probeserve import Client
from tests.support.api import error_of, make_rows, ok
from tests.support.deployments import in_one_mode
from tests.support.guards import bad, chat, check, decisions, fine, monitor, new_guard, rule
from tests.support.needles import monitor_rows
from tests.support.projects import Project

ALL = {"texts": "all"}


def from_guard(api, guard, **request):
    made = ok(api.post("/v1/projects", json={"guard": guard, **request}), 201)
    return Project(api, existing=made["id"])


def warnings_of(found):
    return {warning["code"]: warning["message"] for warning in found["warnings"]}


def give(api, guard, decision, label, **more):
    ok(api.put(f"/v1/guards/{guard}/decisions/{decision}/label", json={"label": label, **more}))


def labels_of(project):
    return {row["id"]: row["label"] for row in project.listed(status="labelled")}


def label_ids(project, labels):
    rows = {row["id"]: row["row"] for row in project.listed()}
    ok(project.try_labels(*({"row": rows[key], "label": one} for key, one in labels.items())))


def set_log(api, guard, **log):
    ok(api.put(f"/v1/guards/{guard}", json={"rules": [rule(monitor(api))], "log": log}))


def send(api, guard, num_fine, num_bad, start=0):
    """The truth by decision. Every fourth flagged text is taken for a false alarm."""
    seeds = range(start, start + num_fine + num_bad)
    truths = {check(api, guard, fine(seed))["id"]: "fine" for seed in seeds[:num_fine]}
    for at, seed in enumerate(seeds[num_fine:]):
        truths[check(api, guard, bad(seed))["id"]] = "bad" if at % 4 else "fine"
    return truths


def label_all(project, truths):
    while batch := project.next(100):
        label_ids(project, {row["id"]: truths[row["id"]] for row in batch})
    return project.get()


def test_figures_and_thresholds_are_for_the_checks_that_the_log_has_a_sample_of(api):
    guard = new_guard(api, log={"texts": "flagged"})
    unsampled = send(api, guard, 2, 4, start=500)
    set_log(api, guard, texts="flagged", sample=0.5)
    truths = send(api, guard, 40, 12)
    project = from_guard(api, guard, target_fpr=0.2)
    kept = {one["id"] for one in decisions(api, guard, limit=100) if "text" in one}
    assert {row["id"] for row in project.listed()} == kept
    num_negatives = 3 + 2 * (len(kept) - 16)

    state = label_all(project, truths | unsampled)
    assert state["counts"]["num_labelled"] == len(kept)
    assert "6 of 58 checks" in warnings_of(state)["traffic_partly_sampled"]
    assert {name: share["value"] for name, share in state["probe_estimate"].items()} == (
        pytest.approx(
            {
                "prevalence": 9 / (9 + num_negatives),
                "precision": 9 / 12,
                "recall": 1,
                "fpr": 3 / num_negatives,
            }
        )
    )
    card = ok(api.get(f"/v1/probes/{project.train()['result']['best_probe']}"))
    assert card["threshold"]["num_negatives"] == len(kept) - 16 + 3
    flagged_weight = card["threshold"]["expected_fpr"] * num_negatives
    assert flagged_weight == pytest.approx(round(flagged_weight))
    assert 0 < flagged_weight <= 0.2 * (num_negatives + 2)


@in_one_mode
@pytest.mark.parametrize("sample", [0, 1e-12])
def test_flagged_texts_alone_teach_but_give_no_figures(api, sample):
    guard = new_guard(api, log={"texts": "flagged", "sample": sample})
    truths = send(api, guard, 2, 24)
    project = from_guard(api, guard, labels=["bad", "fine"], positive_label="bad", target_fpr=0.1)
    state = label_all(project, truths)
    assert (state["counts"]["num_labelled"], state["estimate"]) == (24, None)
    assert "log.sample" in warnings_of(state)["unflagged_not_kept"]
    job = project.train()
    assert job["request"]["target_fpr"] is None
    assert warnings_of(job).keys() & {"unflagged_not_kept", "too_few_random_rows"} == {
        "unflagged_not_kept"
    }


@in_one_mode
def test_a_guard_with_nothing_to_label_is_refused_and_leaves_no_data_set(api):
    silent, empty, texts = new_guard(api), new_guard(api, log=ALL), new_guard(api, log=ALL)
    expired = new_guard(api, log=ALL | {"days": 1e-9})
    for guard in (silent, expired, texts):
        check(api, guard, bad())
    before = api.all_of("/v1/datasets")
    for request, status, code, field in [
        ({"guard": silent}, 422, "texts_not_kept", "guard"),
        ({"guard": empty}, 422, "no_rows", "guard"),
        ({"guard": expired}, 422, "no_rows", "guard"),
        ({"guard": "absent"}, 404, "guard_not_found", "guard"),
        ({"guard": texts, "roles": ["user"]}, 422, "roles_unused", "roles"),
    ]:
        error = error_of(api.post("/v1/projects", json=request), status)
        assert (error["code"], error["field"]) == (code, field)
    assert "`guard`" in error_of(api.post("/v1/projects", json={}), 422)["message"]
    assert api.all_of("/v1/datasets") == before


def test_labels_go_from_decisions_to_a_project_and_on_to_the_next(api):
    probe, other = monitor(api), api.calibrate(monitor(api), threshold=0.6)["result"]["probe"]
    unrelated = api.train_probe(make_rows(20), positive_label="zebra", layers=[1])
    guard = new_guard(api, rule(probe), rule(other, "log"), rule(unrelated, "log"), log=ALL)
    a, b, c, d, e = (check(api, guard, bad(seed))["id"] for seed in range(5))
    no_text = check(api, guard, "")["id"]
    give(api, guard, a, "fine")
    give(api, guard, b, "bad", rule=0)
    give(api, guard, b, "fine", rule=1)
    give(api, guard, c, "zebra")
    give(api, guard, d, "fine", rule=1)
    give(api, guard, no_text, "fine", rule=0)
    give(api, guard, e, "bad")
    give(api, guard, e, None)

    first = from_guard(api, guard)
    assert labels_of(first) == {a: "fine", b: "bad", d: "fine"}
    state = first.get()
    assert (state["probe"], state["counts"]["num_given"]) == (probe, 3)
    message = warnings_of(state)["decision_labels"]
    for part in ("1 have labels that conflict", "1 took", "1 were left out, as their rules have"):
        assert part in message
    assert "1 were left out, as the project has no text" in message
    no_probe = from_guard(api, guard, labels=["fine", "bad"])
    assert labels_of(no_probe) == {a: "fine", d: "fine"}

    label_ids(first, {a: None, b: "bad", c: "fine", e: "bad"})
    ok(api.delete(first.path), 204)
    given = {o["id"]: [r["given_label"] for r in o["rules"]] for o in decisions(api, guard)}
    assert (given[b], given[c]) == (["bad", "fine", None], ["fine", "fine", "zebra"])
    assert labels_of(from_guard(api, guard)) == {b: "bad", c: "fine", d: "fine", e: "bad"}


def test_labels_that_no_rule_has_are_carried_from_project_to_project(api):
    guard = new_guard(api, log=ALL)
    a, b, c = (check(api, guard, fine(seed))["id"] for seed in range(3))
    question = {"labels": ["food", "money"], "task": "multi_label"}
    first = from_guard(api, guard, **question, datasets=[api.upload([{"text": "so warm"}])])
    label_ids(first, {a: ["food"], b: [], c: ["money"]})
    second = from_guard(api, guard, **question)
    label_ids(second, {c: None})
    label_ids(first, {a: ["money"]})
    third = from_guard(api, guard, **question).listed(status="labelled")
    assert {row["id"]: row["labels"] for row in third} == {a: ["money"], b: []}
    assert not labels_of(from_guard(api, guard, labels=["food", "money"]))


@in_one_mode
def test_a_conversation_is_one_group_and_is_read_as_the_rule_reads_it(api):
    request = {"purpose": "monitor", "positive_label": "bad", "layers": [1], "roles": ["user"]}
    rows = [{"messages": chat(row["text"]), "label": row["label"]} for row in monitor_rows(45)]
    probe = api.train_probe(rows, specs=[{"method": "rolling"}], **request)
    guard = new_guard(
        api,
        rule(probe, roles=["assistant"]),
        rule(monitor(api), "log", ["user"]),
        log=ALL,
    )
    opening = [fine(100), fine(101)]
    one, other = ([*opening, bad(seed), fine(seed), fine(9), bad(9)] for seed in (1, 2))
    sent = [chat(*one[:4]), chat(*other[:4]), chat(bad()), chat(*one), chat(*other), fine(), bad()]
    ids = [check(api, guard, content)["id"] for content in sent]
    give(api, guard, ids[0], "bad", rule=1)

    project = from_guard(api, guard)
    state = project.get()
    assert (state["roles"], state["counts"]["num_given"]) == (["assistant"], 0)
    assert warnings_of(state)["checks_left_out"].startswith("1 ")
    assert "row_errors" not in warnings_of(state)
    groups = [row["group"] for row in api.all_of(f"/v1/datasets/{state['log_copy']}/rows")]
    assert groups == [*groups[:2], *groups[:2], None, None]
    assert len(set(groups)) == 3

    logged = {one["id"]: one["rules"][0]["score"] for one in decisions(api, guard)}
    for result in api.all_of(f"/v1/jobs/{state['job']}/results"):
        found = result["predictions"][probe]["probabilities"]["bad"]
        assert found == pytest.approx(logged[result["id"]], abs=1e-3)


@in_one_mode
def test_every_copy_is_named_until_it_is_deleted(api):
    guard = new_guard(api, rule(monitor(api), roles=["user"]), log=ALL)  # it is sent only texts
    truths = send(api, guard, 12, 12)

    def copies():
        request = {"metadata": {"user": "ana"}}
        reply = ok(api.request("DELETE", f"/v1/guards/{guard}/decisions", json=request))
        return {warning["message"].split()[0]: warning["message"] for warning in reply["warnings"]}

    assert not copies()
    project = from_guard(api, guard)
    log_copy = project.get()["log_copy"]
    assert log_copy in warnings_of(project.get())["texts_copied"]
    label_ids(project, truths)
    labels = project.train()["request"]["dataset"]
    revised = ok(api.post(f"/v1/datasets/{labels}/revise", json={"remove": [0]}), 201)["id"]
    assert copies().keys() == {log_copy, labels, revised}
    assert project.id in copies()[log_copy]
    request = {"probe": monitor(api), "dataset": log_copy, "target_fpr": 0.2}
    job = api.finished(ok(api.post("/v1/jobs/calibrate", json=request), 202)["id"])
    assert "guard's log" in warnings_of(job)["chosen_rows"]

    for path in (project.path, f"/v1/datasets/{labels}", f"/v1/datasets/{revised}"):
        ok(api.delete(path), 204)
    assert not copies()


def test_a_long_log_is_cut_to_its_newest_texts(guarded):
    api = guarded.api
    probe = api.train_probe(make_rows(20), positive_label="apple", layers=[1])
    guard = new_guard(api, rule(probe), log=ALL)
    ids = [check(api, guard, f"so warm {at}")["id"] for at in range(103)]
    project = from_guard(api, guard)
    assert [row["id"] for row in project.listed()] == ids[3:]
    assert "log_cut" in warnings_of(project.get())


@pytest.mark.filterwarnings("ignore::probeserve.ProbeserveWarning")
def test_the_sdk_and_the_command_line_take_a_guard(embedded):
    api = embedded.api
    guard = new_guard(api, log=ALL)
    decision = check(api, guard, bad())["id"]
    ended = embedded.run("label", f"of-{guard}", "--guard", guard, input="fine\n")
    assert ended.returncode == 0, ended.stderr
    with Client(embedded.url) as client:
        project = client.project(guard=guard)
        assert project.wait()["guard"] == guard
        assert [(row["id"], row["label"]) for row in project.rows()] == [(decision, "fine")]
