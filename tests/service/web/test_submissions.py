"""A button that is refused or pressed again leaves no spare data set and no second job."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.api import make_rows, ok
from tests.support.page import lose_the_reply
from tests.support.results import leaky_job

SUBMISSIONS = "**/v1/jobs/{train,score,calibrate}?*"
JOB_LIST = "**/v1/jobs?*"


class Added:
    """Counts the data sets and the jobs that are newer than itself."""

    def __init__(self, api):
        self._api = api
        self._before = self._ids()

    def _ids(self):
        paths = ("/v1/datasets?limit=10", "/v1/jobs?limit=10&summary=true")
        return [{one["id"] for one in ok(self._api.get(path))["data"]} for path in paths]

    def count(self):
        return tuple(len(now - then) for now, then in zip(self._ids(), self._before, strict=True))


def train(page, job):
    page.choose_file(make_rows(20))
    page.tick_methods("mean")
    return "Train", 1


def score(page, job):
    page.go(f"#/score?probe={job['result']['best_probe']}&input=file")
    expect(page.button("Score the file")).to_be_visible()
    page.choose_file(make_rows(2))
    return "Score the file", 1


def calibrate(page, job):
    page.go(f"#/probes/{job['result']['best_probe']}")
    page.control("Class to flag").select_option("apple")
    page.choose_file(make_rows(2))
    return "Calibrate", 1


def train_again(page, job):
    """One row of each of the job's two data sets is corrected."""
    page.go(f"#/jobs/{job['id']}?show=all&after=38")
    page.control("Label").nth(0).select_option("zebra")
    page.control("Label").nth(1).select_option("zebra")
    return "Train again with 2 corrected labels", 2


def score_the_traffic(page, job):
    options = {"target_fpr": 0.5, "positive_label": "apple"}
    calibration = page.api.calibrate(job["result"]["best_probe"], make_rows(2), **options)
    page.go(f"#/jobs/{calibration['id']}")
    return "See what it flags in this file", 0


def refuse(route):
    route.continue_(post_data=json.dumps(route.request.post_data_json | {"unknown": 1}))


@pytest.mark.parametrize("fill_in", [train, score, calibrate, train_again, score_the_traffic])
def test_a_refusal_leaves_nothing_and_a_lost_reply_doubles_nothing(visit, embedded, fill_in):
    page = visit(embedded)
    name, num_datasets = fill_in(page, leaky_job(page.api))
    added, address = Added(page.api), page.tab.url
    page.tab.route(SUBMISSIONS, refuse, times=1)
    page.button(name).click()
    expect(page.alert).to_contain_text("unknown")
    assert added.count() == (0, 0)

    page.tab.route(SUBMISSIONS, lose_the_reply, times=1)
    page.tab.route(JOB_LIST, lambda route: route.abort())
    page.button(name).click()
    expect(page.alert).to_have_text("The service does not answer.")
    page.button(name).click()
    expect(page.tab).not_to_have_url(address)
    page.job()
    assert added.count() == (num_datasets, 1)


def test_what_an_outage_left_is_deleted_at_the_next_press(visit, embedded):
    page = visit(embedded)
    train(page, None)
    added = Added(page.api)
    for pattern in (SUBMISSIONS, JOB_LIST):
        page.tab.route(pattern, lambda route: route.abort(), times=1)
    page.button("Train").click()
    expect(page.alert).to_have_text("The service does not answer.")
    assert added.count() == (1, 0)
    page.control("Layers").fill("0")
    page.tab.route(SUBMISSIONS, lose_the_reply, times=1)
    page.button("Train").click()
    assert page.job()["request"]["layers"] == [0]  # the page has found it without the reply
    assert added.count() == (1, 1)


def test_a_form_that_is_sent_again_is_one_job_until_that_job_is_seen(visit, embedded, tmp_path):
    (tmp_path / "rows.json").write_text(json.dumps(make_rows(20)))
    page, added, held = visit(embedded), Added(embedded.api), []

    def send():
        page.link("Jobs").click()
        page.expect_heading("Jobs")
        page.tab.get_by_role("link", name="Train", exact=True).click()
        page.locator("input[type=file]").set_input_files(tmp_path / "rows.json")
        expect(page.tab.get_by_role("status").filter(has_text="20 rows")).to_be_visible()
        page.button("Train").click()

    page.tick_methods("mean")
    page.tab.route(SUBMISSIONS, lambda route: held.append(route), times=1)
    send()
    send()
    held[0].continue_()
    first = page.job()["id"]
    assert added.count() == (1, 1)
    send()
    page.job(other_than=first)
    assert added.count() == (2, 2)


def test_a_job_that_was_deleted_unseen_is_started_again(visit, embedded):
    page, held = visit(embedded), []
    name, _ = score_the_traffic(page, leaky_job(page.api))
    page.tab.route(SUBMISSIONS, lambda route: held.append(route), times=1)
    with page.tab.expect_request(SUBMISSIONS):
        page.button(name).click()
    calibration = page.job_id()
    page.go("#/jobs").expect_heading("Jobs")
    with page.tab.expect_response(SUBMISSIONS) as reply:
        held[0].continue_()
    unseen = page.api.finished(reply.value.json()["id"])["id"]
    ok(page.api.delete(f"/v1/jobs/{unseen}"), 204)
    page.tab.go_back()
    page.button(name).click()
    assert page.job(other_than=calibration)["id"] != unseen


def test_a_duplicated_tab_can_send_a_form_that_was_refused_before(visit, embedded):
    first, job = visit(embedded), leaky_job(embedded.api)
    name, _ = train_again(first, job)
    first.tab.route(SUBMISSIONS, refuse, times=1)
    with first.tab.expect_request(SUBMISSIONS):
        first.button(name).click()
    expect(first.alert).to_contain_text("unknown")
    second = visit(embedded, "static/icon.svg")
    stored = first.tab.evaluate("({ ...sessionStorage })")
    second.tab.evaluate("stored => { Object.assign(sessionStorage, stored) }", stored)
    second.go(first.tab.url.removeprefix(f"{first.url}/"))
    for page in (first, second):
        page.button(name).click()
        page.job(other_than=job["id"])


def test_a_press_before_the_file_is_read_keeps_the_class_to_flag(visit, embedded):
    page, held = visit(embedded), []
    train(page, None)
    page.control("Class to flag").select_option("apple")
    page.tab.route("**/v1/datasets/upload?*", lambda route: held.append(route), times=1)
    with page.tab.expect_request("**/v1/datasets/upload?*"):
        page.choose_file(make_rows(20))
    page.button("Train").click()
    held[0].continue_()
    assert page.job()["request"]["positive_label"] == "apple"
