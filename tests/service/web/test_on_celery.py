"""Jobs that fail, are cancelled or meet a restart, and names that move, on Postgres and Celery."""

import pytest
from playwright.sync_api import expect

from tests.support.api import make_rows, ok
from tests.support.deployments import Deployment
from tests.support.gate import closed


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, tiny_folder, postgres):
    """Its own, since a test restarts it."""
    folder, settings = tmp_path_factory.mktemp("page"), {"lease_seconds": 3, "max_text_tokens": 600}
    with Deployment(folder, [tiny_folder("llama")], postgres, forked=True, **settings) as started:
        yield started


def fill_in(page, rows, name=""):
    page.choose_file(rows)
    page.control("Name").fill(name)
    page.tick_methods("mean")
    page.control("Layers").fill("0")


def test_a_job_that_fails_in_a_worker_says_why_and_leads_back_to_the_form(visit, cluster):
    page, rows = visit(cluster), make_rows()
    rows[7]["text"] = "warm kind " * 400
    fill_in(page, rows)
    page.control("Longer texts").select_option("read them whole")
    page.button("Train").click()
    page.expect_heading("The job failed")
    assert page.api.job(page.job_id())["attempts"] == 1  # so a worker had it
    expect(page.alert).to_contain_text("Row 8: ")
    expect(page.locator("main")).to_contain_text("That row is on line 8 of your file.")
    page.check("failed")
    page.link("Back to the form").click()
    page.control("Longer texts").select_option("read the start")
    page.button("Train").click()
    page.expect_heading("Recommendation")


def test_a_cancelled_job_can_be_run_again(visit, cluster):
    page = visit(cluster)
    fill_in(page, make_rows(seed=1))
    with closed(cluster, "fitting") as wait_for_it:
        page.button("Train").click()
        expect(page.button("Cancel")).to_be_visible()
        wait_for_it()
        page.button("Cancel").click()
        page.expect_heading("The job was cancelled")
    cancelled = page.api.job(page.job_id())
    page.check("cancelled")
    page.button("Run it again").click()
    again = page.job(other_than=cancelled["id"])
    assert (again["status"], again["request"]) == ("succeeded", cancelled["request"])


def test_the_page_follows_a_job_through_a_restart_of_the_api_and_the_worker(visit, cluster):
    page = visit(cluster)
    fill_in(page, make_rows(seed=2))
    with closed(cluster, "fitting") as wait_for_it:
        page.button("Train").click()
        expect(page.button("Cancel")).to_be_visible()
        wait_for_it()
        cluster.server.kill()
        cluster.workers["jobs"].kill()
        expect(page.alert).to_have_text("The service does not answer.")
    cluster.server = cluster.start_api(cluster.port)
    cluster.start_worker("jobs")
    cluster.wait_until_ready()
    assert page.job()["attempts"] == 2
    page.expect_heading("Recommendation")
    expect(page.alert).to_have_count(0)


def test_a_name_is_moved_and_rolled_back_and_the_old_report_says_so(visit, cluster):
    page = visit(cluster)
    fill_in(page, make_rows(seed=3), "tone")
    page.button("Train").click()
    job, other = page.job(), page.api.train_probe(layers=[1])
    expect(page.locator("main")).to_contain_text("This job pointed “tone” at it.")
    page.go(f"#/probes/{other}").control("Name").fill("tone")
    page.button("Name it").click()
    page.button("Move the name").click()
    expect(page.locator(".done")).to_contain_text("“tone” now points at mean, layer 1")

    page.go(f"#/jobs/{job['id']}")
    expect(page.locator(".warning").first).to_contain_text(
        "The name “tone” now points at another probe"
    )
    page.check("report-moved")
    page.link("another probe").click()
    page.button("Roll back tone").click()
    page.button("Roll back").click()
    expect(page.locator(".done")).to_contain_text("“tone” now points at mean, layer 0")
    page.check("rolled-back")
    assert ok(page.api.get("/v1/aliases/tone"))["probe"] == job["result"]["best_probe"]
