"""From a guard's log to a project, in a real browser."""

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.guards import bad, chat, check, fine, monitor, new_guard, rule


def test_a_project_starts_from_a_rule_and_offers_the_kept_texts(visit, embedded):
    api, probe = embedded.api, monitor(embedded.api)
    rules = rule(probe, "block", ["assistant"]), rule(probe, "log", ["user"])
    guard = new_guard(api, *rules, log={"texts": "all"})
    texts = [make(seed) for seed in range(4) for make in (fine, bad)]
    for text in texts:
        check(api, guard, chat(text))

    page = visit(embedded, f"#/guards/{guard}?tab=project")
    page.control("Start from the rule").select_option(index=1)
    page.check("guard-project")
    page.button("Start labelling").click()
    words = page.table("Text to label").locator(".words")
    expect(words).to_be_visible()
    assert words.text_content() in texts
    expect(page.link(guard)).to_be_visible()
    project = ok(api.get(f"/v1/projects/{page.tab.url.rpartition('/')[2]}"))
    assert (project["name"], project["probe"], project["roles"]) == (guard, probe, ["user"])
