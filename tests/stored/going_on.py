"""Work that a release began goes on. It needs stored things that no reply shows."""

from tests.stored.filling import OPEN_STREAM
from tests.support.api import ok
from tests.support.guards import check, decisions
from tests.support.projects import Project


def assert_work_goes_on(api, then):
    if "guards" in then:  # from 0.3.0
        _a_stream_stays_one_decision(api, then["guards"]["chat"]["decisions"])
        _a_guard_keeps_its_alias(api)
        _an_alias_rolls_back(api, then["lists"]["/v1/aliases"])
        _a_revision_keeps_its_splits(api, then["lists"])
        for recorded in then["projects"].values():
            _a_project_is_ranked_again(api, recorded["project"], recorded["rows"])


def _a_stream_stays_one_decision(api, log):
    blocked = next(one for one in log if one["rules"][0]["status"] == "flagged")
    reply = check(api, "chat", blocked["messages"], stream=OPEN_STREAM)
    ids = [one["id"] for one in decisions(api, "chat")]
    assert reply["id"] in ids
    assert len(ids) == len(log)


def _a_guard_keeps_its_alias(api):
    ok(api.delete("/v1/aliases/tags"), 409)


def _an_alias_rolls_back(api, aliases):
    (history,) = (alias["history"] for alias in aliases if alias["name"] == "live")
    moved = ok(api.post("/v1/aliases/live/rollback"))
    assert [moved["probe"], *moved["history"]] == history


def _a_revision_keeps_its_splits(api, lists):
    revised = [one["id"] for one in lists["/v1/datasets"] if one["parent"]][-1]
    (first,) = (job for job in lists["/v1/jobs"] if job["request"].get("dataset") == revised)
    again = api.train(dataset=revised, layers=[0])
    now, then = api.all_of(f"/v1/jobs/{again['id']}/results"), f"/v1/jobs/{first['id']}/results"
    assert _splits(now) == _splits(lists[then])


def _splits(results):
    return {row["index"]: row["split"] for row in results}


def _a_project_is_ranked_again(api, recorded, rows):
    project = Project(api, existing=recorded["id"])
    unlabelled = {row["row"] for row in rows if row["status"] == "unlabelled"}
    offered = project.next(1, labeller="second")[0]["row"]  # whose hold may not have ended yet
    assert offered in unlabelled
    ok(project.try_labels({"row": offered, "label": recorded["labels"][0]}))
    now = project.get()
    assert now["is_current"]
    assert now["counts"]["num_labelled"] == recorded["counts"]["num_labelled"] + 1
    header = api.get(f"{project.path}/rows?format=csv").text.splitlines()[0]
    assert all(key in header for key in rows[0].get("metadata", ()))
