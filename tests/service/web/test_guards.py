"""A guard's rules and its flag rates, in a real browser."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from store.columns import utc_now
from tests.support.api import ok
from tests.support.deployments import in_one_mode
from tests.support.guard_logs import past, write_log
from tests.support.guards import MASKED, PRIVATE, SECRET, check, monitor, new_guard, rule, stats
from tests.support.needles import monitor_rows


def test_a_guard_is_made_goes_live_through_a_conflict_and_is_deleted(visit, embedded):
    api, path = embedded.api, "/v1/guards/page-chat"
    ok(api.put("/v1/aliases/page-rude", json={"probe": monitor(api)}))
    taken = new_guard(api)
    page = visit(embedded, "#/guards")
    dialog, main = page.locator("dialog"), page.locator("main")
    page.control("Name").fill(taken)
    page.control("Probe 1").select_option("page-rude")
    page.control("user").check()
    page.control("Texts to keep").select_option("those that are flagged")
    page.control("Unflagged texts to keep, in %").fill("7")
    page.button("Make the guard").click()
    expect(page.alert).to_contain_text("already")
    assert ok(api.get(f"/v1/guards/{taken}"))["version"] == 1
    page.check("guards")
    page.control("Name").fill("page-chat")
    page.button("Make the guard").click()
    page.tab.get_by_role("link", name="Rules", exact=True).click()
    expect(page.table("Rules")).to_contain_text(monitor(api))
    made = ok(api.get(path))
    assert made["rules"] == [rule("page-rude", "log", ["user"])]
    assert made["log"] == {"days": 7, "texts": "flagged", "sample": 0.07, "unmasked": False}

    page.button("Change the rules and settings").click()
    page.control("On a flag").select_option("Block (live)")
    page.control("Days to keep decisions").fill("400")
    page.button("Save").click()
    expect(dialog).to_contain_text("blocked when “page-rude” flags")
    page.button("Save it").click()
    expect(page.alert).to_contain_text("“Days to keep decisions”")
    page.control("Days to keep decisions").fill("2.5")
    ok(api.put(path, json={"rules": made["rules"], "log": {"sample": 0.5}}))
    page.button("Save").click()
    expect(dialog).to_contain_text("older than 2.5 days will be deleted")
    page.button("Save it").click()
    expect(page.alert).to_contain_text("someone else has saved version 2")
    expect(page.locator(".warning")).to_contain_text("no effect")
    page.check("guard-rules")
    page.button("Save").click()
    page.button("Leave it").click()
    assert ok(api.get(path))["version"] == 2
    page.button("Save").click()
    expect(dialog).to_contain_text("This replaces version 2")
    page.button("Save it").click()
    page.expect_heading("Version 3")
    saved = ok(api.get(path))
    assert saved["rules"] == [rule("page-rude", "block", ["user"])]
    assert saved["log"] == made["log"] | {"days": 2.5}

    page.go(f"#/probes/{api.train_probe(layers=[0])}")  # it has no label to flag
    page.control("Name").fill("page-rude")
    page.button("Name it").click()
    expect(dialog).to_contain_text("These guards follow it: “page-chat”")
    page.button("Move the name").click()
    expect(page.alert).to_contain_text("“page-rude” was not moved: the guards")
    page.go("#/probes/page-rude").link("page-chat").click()
    page.tab.get_by_role("link", name="Rules", exact=True).click()
    page.button("Delete the guard").click()
    expect(dialog).to_contain_text("Its log goes too")
    page.button("Delete it").click()
    page.expect_heading("All guards")
    assert api.get(path).status_code == 404
    page.tab.go_back()
    expect(main).to_contain_text("There is no such guard")


def test_a_chart_leaves_gaps_and_a_disagreement_leads_to_its_decisions(visit, embedded):
    api = embedded.api
    harmless = [{"text": row["text"]} for row in monitor_rows(300) if row["label"] == "fine"]
    shadow = api.calibrate(monitor(api), harmless, target_fpr=0.05)["result"]["probe"]
    guard = new_guard(api, rule(monitor(api)), rule(shadow, "log"))
    start = utc_now() - timedelta(minutes=30)
    minutes = [  # each check's live and shadow status
        [("passed", "passed")] * 3 + [("flagged", "passed")],
        [("passed", "flagged")] * 20 + [("passed", "passed")] * 20,
        [],
        [("flagged", "flagged")] * 2 + [("passed", "failed")],
    ]
    log = [
        past(start + timedelta(minutes=at), *one) for at, own in enumerate(minutes) for one in own
    ]
    write_log(embedded, guard, [*log, past(start - timedelta(hours=5), "flagged", "passed")])

    page = visit(embedded, f"#/guards/{guard}")
    expect(page.locator(".counts")).to_contain_text("48 checked")
    page.control("Period").select_option("the last hour")
    expect(page.locator(".counts li")).to_have_text(
        ["47 checked", "3 blocked", "23 flagged", "1 failed"]
    )
    expect(page.locator(".warning").first).to_contain_text("flagged 47.8% of 46 checks")
    card = page.locator(".card", has=page.locator("svg .calibrated"))
    expect(card.get_by_role("heading")).to_contain_text("above its usual range")
    heights = card.locator("circle").evaluate_all("all => all.map(dot => dot.cy.baseVal.value)")
    none, half, whole = heights
    assert whole == half < none  # two checks do not set the scale
    expect(card.locator("svg")).to_contain_text("↑")
    aim = float(card.locator("line.calibrated").get_attribute("y1"))
    calibrated = stats(api, guard)["rules"][1]["calibrated"]["rate"]
    assert 0.5 * (none - aim) / (none - half) == pytest.approx(calibrated)
    assert card.locator("line.range").count() == 1
    card.get_by_text("The chart's figures").click()
    assert card.locator("tbody td:last-child").all_text_contents() == ["0%", "50%", "100%"]
    page.check("guard-stats")

    cells = page.table("Disagreements").locator("tbody td")
    expect(cells).to_have_text(["46", "2", "20", "1"])
    cells.nth(3).get_by_role("link").click()
    expect(page.locator(".decisions .tag")).to_have_text(["flagged", "passed"])
    page.tab.go_back()
    cells.nth(2).get_by_role("link").click()
    expect(page.locator(".decisions h2")).to_have_text(["Allowed, but flagged in shadow"] * 20)


@in_one_mode
def test_a_rule_is_set_to_mask_and_its_result_is_shown(visit, embedded, tagger):
    guard = new_guard(embedded.api, rule(tagger, "log"), log={"texts": "all"})
    check(embedded.api, guard, PRIVATE)
    page = visit(embedded, f"#/guards/{guard}?tab=rules")
    page.button("Change the rules and settings").click()
    page.control("On a flag").select_option("Mask its tags (live)")
    expect(page.control("Keep texts unmasked")).not_to_be_checked()
    page.button("Save").click()
    expect(page.locator("dialog")).to_contain_text("tags is masked")
    page.button("Save it").click()
    page.expect_heading("Version 2")

    page.link("Try a text").click()
    page.control("Text").fill(PRIVATE)
    page.button("Check it").click()
    expect(page.locator("[aria-label='Masked text']")).to_contain_text(MASKED)
    expect(page.locator("mark")).to_have_text(f"{SECRET}BAD")
    page.check("guard-trial")

    page.link("Decisions").click()
    masked, shadow = (page.locator(".decisions > li").nth(at) for at in (0, 1))
    expect(masked.locator("h2")).to_have_text("Masked")
    expect(masked.locator(".kept")).to_have_text(MASKED)
    expect(shadow.locator("mark")).to_have_text(f"{SECRET}BAD")
    expect(page.locator(".correction")).to_have_count(0)
    page.check("guard-masks")
