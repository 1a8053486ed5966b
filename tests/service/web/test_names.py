"""A name's moves, and its history, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.api import make_rows, ok


@pytest.fixture(scope="module")
def probes(embedded):
    """Two of one job, and one with other labels."""
    job = embedded.api.train(layers=[0, 1])
    other = embedded.api.train_probe(make_rows(20, ("mango", "apple")), layers=[0])
    return [*(probe["id"] for probe in job["result"]["probes"]), other]


def point(api, name, probe):
    ok(api.put(f"/v1/aliases/{name}", json={"probe": probe}))


@pytest.mark.parametrize("is_rollback", [False, True])
def test_a_move_that_another_overtakes_changes_nothing(visit, embedded, probes, is_rollback):
    api, name, (first, second, other) = embedded.api, f"page-raced-{is_rollback}", probes
    for probe in (first, second):
        point(api, name, probe)

    def overtake(route):
        if route.request.method != "GET":
            point(api, name, other)
        route.continue_()

    page = visit(embedded, f"#/probes/{second if is_rollback else first}")
    page.tab.route(lambda url: f"/v1/aliases/{name}" in url, overtake)
    page.control("Name").fill(name)
    page.button(f"Roll back {name}" if is_rollback else "Name it").click()
    page.button("Roll back" if is_rollback else "Move the name").click()
    expect(page.alert).to_contain_text("moved by someone else")
    assert ok(api.get(f"/v1/aliases/{name}"))["probe"] == other


def test_a_move_warns_of_a_difference_and_the_history_keeps_it(visit, embedded, probes):
    api, (first, _, other) = embedded.api, probes
    point(api, "page-logged", first)
    page = visit(embedded, f"#/probes/{other}")
    page.control("Name").fill("page-logged")
    page.button("Name it").click()
    page.button("Move the name").click()
    expect(page.locator(".warning")).to_contain_text("mango")
    line = page.table("Names").locator("tr", has_text="page-logged")
    expect(line).to_be_visible()
    ok(api.post("/v1/aliases/page-logged/rollback"))
    line.get_by_role("link", name="History").click()
    events = page.table("History").locator("tbody tr")
    expect(events).to_contain_text(["Rolled back", "Pointed", "Pointed"])
    expect(events.nth(1).get_by_role("link")).to_have_attribute("href", f"#/probes/{other}")
    expect(page.locator("#history")).to_be_focused()
    page.check("history")


def test_a_calibration_says_that_the_name_stayed(visit, embedded, probes):
    api, (first, _, other) = embedded.api, probes
    point(api, "page-stays", other)
    options = {"alias": "page-stays", "promote": "if_not_worse", "positive_label": "apple"}
    job = api.calibrate(first, threshold=0.5, **options)
    main = visit(embedded, f"#/jobs/{job['id']}").locator("main")
    expect(main).to_contain_text(f"was not moved: {job['result']['promotion']['reason']}")
    expect(main).not_to_contain_text("This job pointed")
