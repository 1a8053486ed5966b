"""A guard's log, in a real browser."""

from datetime import timedelta

from playwright.sync_api import expect

from store.columns import utc_now
from tests.support.api import ok
from tests.support.categories import category_rows
from tests.support.guard_logs import past, write_log
from tests.support.guards import bad, check, decisions, fine, monitor, new_guard, rule
from tests.support.page import MARKUP


def test_a_decision_shows_its_passages_as_text_and_no_failure_as_a_pass(visit, embedded):
    api, probe = embedded.api, monitor(embedded.api)
    rules = rule(probe, "block", ["user"]), rule(probe, "log", ["assistant"])
    guard = new_guard(api, *rules, on_error="allow", log={"texts": "all"})
    earlier = utc_now() - timedelta(hours=1)
    write_log(embedded, guard, [past(earlier, "failed", "skipped", user=2**60)])
    call = {"name": "say", "arguments": f"😀 {fine()} {bad(1)}"}
    messages = [
        {"role": "user", "content": f"😀😀 {MARKUP} {fine()} {bad()} {fine(1)}"},
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": call}]},
    ]
    check(api, guard, messages, metadata={"<b>": MARKUP})
    logged = decisions(api, guard)[0]["rules"]
    assert logged[1]["passage"]["field"]

    page = visit(embedded, f"#/guards/{guard}?tab=decisions")
    blocked, failed = (page.locator(".decisions > li").nth(at) for at in range(2))
    expect(blocked.locator(".said").first).to_have_text(messages[0]["content"])
    assert blocked.locator("mark").all_text_contents() == [r["passage"]["text"] for r in logged]
    expect(blocked.locator(".results li").first).to_contain_text("threshold 0.5")
    expect(failed.get_by_role("heading")).to_have_text("Allowed, though a rule failed")
    expect(failed.locator(".tag.unchecked")).to_have_text(["failed", "skipped"])
    expect(failed).to_contain_text("timed_out")
    expect(failed).to_contain_text("The text was not kept.")
    assert failed.locator("a.pair").count() == 0  # JavaScript has rounded its number
    assert page.locator("main img, main b").count() == 0
    page.check("guard-decisions")
    page.link(f"<b>={MARKUP}").click()
    expect(page.locator(".decisions h2")).to_have_text(["Blocked"])


def test_filters_last_through_pages_and_deleting_takes_only_the_metadata(visit, embedded):
    guard, now = new_guard(embedded.api), utc_now()
    log = [
        past(now - timedelta(minutes=at), status, user=user, app="a=b")
        for user, status, size in [(7, "flagged", 22), (7, "passed", 3), (8, "flagged", 4)]
        for at in range(size)
    ]
    write_log(embedded, guard, log)
    page = visit(embedded, f"#/guards/{guard}?tab=decisions&metadata.app=a%3Db")
    items = page.locator(".decisions > li")
    page.control("Action").select_option("blocked")
    page.control("Metadata").fill("user")
    page.button("Show").click()
    expect(page.alert).to_contain_text("KEY=VALUE")
    page.control("Metadata").fill("user=7")
    page.button("Show").click()
    expect(page.link("Stop filtering by user=7")).to_be_visible()
    page.link("Next decisions").click()
    page.tab.reload()
    expect(items).to_have_count(2)
    page.button("Delete all with this metadata").click()
    expect(page.locator("dialog")).to_contain_text("app=a=b and user=7, whatever the other")
    page.button("Delete them").click()
    expect(page.tab.get_by_text("Deleted 25 decisions.")).to_be_visible()
    expect(items).to_have_count(0)
    page.link("Clear the filters").click()
    expect(items).to_have_count(4)


def test_labels_are_saved_taken_back_and_kept_through_a_failure(visit, embedded):
    api = embedded.api
    categories = api.train_probe(category_rows(60), layers=[0])
    first, second, *_ = ok(api.get(f"/v1/probes/{categories}"))["labels"]
    guard = new_guard(api, rule(monitor(api)), rule(categories, "log"))
    check(api, guard, fine())
    page = visit(embedded, f"#/guards/{guard}?tab=decisions")
    of_class, of_categories = (page.locator(".correction").nth(at) for at in range(2))

    def labels_once_saved(control):
        expect(control.get_by_role("status")).to_have_text("Saved")
        return [one["given_label"] for one in decisions(api, guard)[0]["rules"]]

    page.button("None applies").click()
    assert labels_once_saved(of_categories) == [None, []]
    held = []
    page.tab.route("**/label?*", lambda route: held.append(route), times=1)
    page.control(first).check()
    page.control(second).check()  # while the first is on its way
    held[0].continue_()
    assert labels_once_saved(of_categories) == [None, [first, second]]

    page.tab.route("**/label?*", lambda route: route.abort(), times=1)
    page.control("Label").select_option("bad")
    expect(of_class).to_contain_text("Not saved")
    page.check("guard-labels")
    page.go("#/guards").go(f"#/guards/{guard}?tab=decisions")
    expect(page.alert).to_contain_text("keeps 1 label that could not be saved")
    page.button("Save again").click()
    assert labels_once_saved(of_class) == ["bad", [first, second]]
    page.tab.reload()
    expect(page.control("Label")).to_have_value("bad")
    of_categories.get_by_role("button", name="Take back").click()
    assert labels_once_saved(of_categories) == ["bad", None]
