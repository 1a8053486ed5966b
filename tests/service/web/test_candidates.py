"""A comparison job's report, in a real browser."""

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.candidates import MIXED, TRAFFIC, candidates, compare
from tests.support.page import MARKUP


def test_the_report_has_each_verdict_and_the_changed_rows(visit, embedded):
    api, made = embedded.api, candidates(embedded.api)
    named = ok(api.post("/v1/datasets", json={"rows": MIXED, "name": MARKUP}), 201)["id"]
    compare(api, made.strict, made.lax, datasets=[named, api.upload(TRAFFIC)])
    page = visit(embedded, "#/jobs")
    newest = page.table("Jobs").locator("tbody tr").first
    expect(newest).to_contain_text("Comparison")
    newest.get_by_role("link").click()
    page.expect_heading(f"{MARKUP} not passed")
    page.expect_heading("Data set 2 passed")
    expect(page.table(f"{MARKUP}: zebra").locator("tbody tr").first).to_contain_text("0.800")
    page.expect_heading("Catches lost (4)")
    expect(page.locator(".texts li")).to_have_count(4)
    page.locator(".texts a.text").first.click()
    expect(page.locator(".texts .shaded")).to_have_count(2)
    page.check("candidate")
    page.link("False flags cleared (6)").click()
    expect(page.locator(".texts li")).to_have_count(6)
    page.link("Catches gained (0)").click()
    expect(page.locator(".texts li")).to_have_count(0)
