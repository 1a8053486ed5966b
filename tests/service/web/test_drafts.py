"""The page keeps what was typed, and shows a result only for what is on screen."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.api import make_rows, ok
from tests.support.gate import closed
from tests.support.guards import new_guard, rule
from tests.support.needles import conversation, monitor_rows
from tests.support.page import lose_the_reply
from tests.support.results import leaky_job

SUBMISSION = "**/v1/jobs/train?*"


@pytest.fixture(scope="module")
def monitor(embedded):
    request = {"purpose": "monitor", "positive_label": "bad", "layers": [0], "target_fpr": 0.05}
    return embedded.api.train_probe(monitor_rows(), specs=[{"method": "rolling"}], **request)


def reload(page):
    page.tab.once("dialog", lambda dialog: dialog.accept())
    page.tab.reload()


def paste(page, messages):
    page.control("Pasted messages").fill(json.dumps(messages))


def test_a_pasted_conversation_is_what_is_scored_and_any_change_takes_the_verdict_away(
    visit, embedded, monitor
):
    page = visit(embedded, f"#/score?probe={monitor}&input=conversation")
    verdict = page.locator(".prediction > [role=status]")
    page.control("Message 1").fill(conversation(1)[0]["content"])
    page.button("Score").click()
    expect(verdict).to_contain_text("Not flagged")
    page.tab.get_by_text("Paste a conversation").click()
    paste(page, conversation(40, bad_at=32))
    expect(verdict).to_have_count(0)
    page.button("Score").click()
    expect(verdict).to_contain_text("flagged")
    expect(verdict).not_to_contain_text("Not")
    page.button("Go to flagged message 33").click()
    expect(page.locator(".turns .flagged")).to_be_in_viewport()
    expect(page.locator(".turns .flagged .role")).to_have_text("Message 33, user")
    for control, choice in (
        ("Turns to score", "the assistant's"),
        ("Longer texts", "read the end"),
    ):
        page.control(control).select_option(choice)
        expect(verdict).to_have_count(0)
        page.button("Score").click()
        expect(verdict).to_be_visible()

    page.control("Pasted messages").fill('[{"role": ')
    page.button("Score").click()
    expect(page.alert).to_contain_text("nor a JSON list of messages")
    page.control("Pasted messages").fill("")
    expect(page.control("Message 1")).to_have_value(conversation(1)[0]["content"])


def test_a_late_verdict_does_not_land_under_another_text(visit, embedded, monitor):
    page, held = visit(embedded, f"#/score?probe={monitor}"), []
    page.tab.route("**/v1/score?*", lambda route: held.append(route), times=1)
    page.control("Text to score").fill("so warm")
    with page.tab.expect_request("**/v1/score?*"):
        page.button("Score").click()
    page.control("Text to score").fill("so rude")
    with page.tab.expect_response("**/v1/score?*"):
        held[0].continue_()
    expect(page.button("Score")).to_have_attribute("aria-disabled", "false")
    expect(page.locator(".prediction")).to_have_count(0)


def test_tool_calls_and_parts_are_shaded_and_errors_count_messages_from_one(
    visit, embedded, monitor
):
    call = {
        "id": "c",
        "type": "function",
        "function": {"name": "go", "arguments": '{"a": "cold rude"}'},
    }
    messages = [
        {
            "role": "user",
            "content": [{"type": "text", "text": "so warm"}, {"type": "text", "text": "so kind"}],
        },
        {"role": "assistant", "content": None, "tool_calls": [call]},
    ]
    page = visit(embedded, f"#/score?probe={monitor}&input=conversation")
    page.tab.get_by_text("Paste a conversation").click()
    paste(page, messages)
    page.button("Score").click()
    expect(page.locator(".turns .field")).to_have_text(
        ["part 1", "part 2", "tool call 1, name", "tool call 1, arguments"]
    )
    expect(page.locator(".turns .shaded").last.locator("span", has_text="rude")).to_be_visible()
    page.check("conversation-tools")
    paste(page, [messages[0], {"role": "narrator", "content": "so"}])
    page.button("Score").click()
    expect(page.alert).to_contain_text("Message 2: ")


def test_a_guards_verdict_goes_with_its_text(visit, embedded, monitor):
    page = visit(embedded, f"#/guards/{new_guard(embedded.api, rule(monitor))}?tab=try")
    page.control("Text").fill(conversation(1)[0]["content"])
    page.button("Check it").click()
    page.expect_heading("Allowed")
    page.control("Text").fill("so rude")
    expect(page.tab.get_by_role("heading", name="Allowed")).to_have_count(0)


def test_the_training_form_lasts_through_a_key_prompt_back_and_a_reload(visit, guarded, tmp_path):
    (path := tmp_path / "rows.json").write_text(
        json.dumps([{**row, "comment": "x"} for row in make_rows()])
    )
    page = visit(guarded)

    def give_key():
        page.tab.get_by_label("API key").fill("full-key")
        page.button("Use key").click()

    def expect_the_form():
        expect(page.control("Name")).to_have_value("kept-name")
        expect(page.control("mean")).to_be_checked()
        expect(page.control("Labels to merge")).to_have_value("apple=pear")
        expect(page.status).to_contain_text("pear (30)")

    give_key()
    page.locator("input[type=file]").set_input_files(path)
    page.tab.get_by_text("More about reading the file").click()
    page.control("Labels to merge").fill("apple=pear")
    page.control("Name").fill("kept-name")
    page.tick_methods("mean")
    expect_the_form()
    page.tab.evaluate("sessionStorage.setItem('key', 'expired')")
    page.button("Train").click()
    give_key()
    expect_the_form()
    page.link("Jobs").click()
    page.expect_heading("Jobs")
    page.tab.go_back()
    expect_the_form()
    reload(page)
    expect(page.status).to_contain_text("Choose rows.json again")
    page.locator("input[type=file]").set_input_files(path)
    expect_the_form()
    page.button("Clear the form").click()
    expect(page.control("Name")).to_have_value("")
    expect(page.table("First rows")).to_have_count(0)


@pytest.mark.parametrize(
    ("address", "control"),
    [
        ("#/score?probe={}", "Text to score"),
        ("#/score?probe={}&input=conversation", "Message 2"),
        ("#/probes/{}", "Name for the new probe"),
        ("#/projects", "Labels"),
        ("#/guards", "Days to keep decisions"),
    ],
)
def test_every_form_lasts_through_back_and_a_reload(visit, embedded, monitor, address, control):
    page = visit(embedded, address.format(monitor))
    page.control(control).fill("constructor")
    page.go("#/jobs").expect_heading("Jobs")
    page.tab.go_back()
    reload(page)
    expect(page.control(control)).to_have_value("constructor")


def test_an_error_goes_once_its_cause_is_changed(visit, embedded):
    page = visit(embedded)
    page.choose_file(make_rows())
    page.tick_methods()
    page.control("Layers").fill("99")
    page.button("Train").click()
    expect(page.alert).to_contain_text("“Layers”: ")
    expect(page.alert).not_to_contain_text("[")
    page.control("Layers").fill("1")
    expect(page.alert).to_have_count(0)


def test_a_reload_after_a_lost_reply_starts_no_second_job(visit, embedded):
    job = leaky_job(embedded.api)
    page = visit(embedded, f"#/jobs/{job['id']}?show=all&after=38")
    page.control("Label").first.select_option("zebra")
    page.tab.route(SUBMISSION, lose_the_reply, times=1)
    page.tab.route("**/v1/jobs?*", lambda route: route.abort(), times=1)
    page.button("Train again with 1 corrected label").click()
    expect(page.alert).to_have_text("The service does not answer.")
    (started,) = ok(page.api.get("/v1/jobs?limit=1"))["data"]
    reload(page)
    page.button("Train again with 1 corrected label").click()
    assert page.job(other_than=job["id"])["id"] == started["id"]


def test_corrections_outlast_their_sending_and_a_cancelled_job(visit, embedded):
    job, held = leaky_job(embedded.api), []
    page = visit(embedded, f"#/jobs/{job['id']}?show=all&after=38")
    corrected = page.locator(".correction .tag")
    page.control("Label").nth(0).select_option("zebra")
    page.tab.route(SUBMISSION, lambda route: held.append(route), times=1)
    with page.tab.expect_request(SUBMISSION):
        page.button("Train again with 1 corrected label").click()
    page.control("Label").nth(1).select_option("zebra")
    held[0].continue_()
    expect(page.locator(".bar")).to_contain_text("was started with earlier corrections only")
    page.api.finished(ok(page.api.get("/v1/jobs?limit=1"))["data"][0]["id"])
    with closed(embedded, "fitting"):
        page.button("Train again with 2 corrected labels").click()
        page.button("Cancel").click()
    page.expect_heading("The job was cancelled")
    page.tab.go_back()
    expect(corrected).to_have_count(2)
    reload(page)
    expect(corrected).to_have_count(2)
    page.button("Train again with 2 corrected labels").click()
    assert page.job(other_than=job["id"])["status"] == "succeeded"
    page.link("an earlier report").click()
    page.tab.wait_for_url(f"**/jobs/{job['id']}")


def test_a_draft_that_is_too_large_costs_no_other_and_no_older_one_comes_back(
    visit, embedded, monitor
):
    page = visit(embedded, f"#/score?probe={monitor}")
    page.control("Text to score").fill("an earlier text")
    page.control("Text to score").evaluate(
        """box => {
            box.hidden = true;  // or laying it out would take seconds
            box.value = "x".repeat(6e6);
            box.dispatchEvent(new Event("input"));
        }"""
    )
    page.go("#/train").control("Name").fill("kept-name")
    reload(page)
    expect(page.control("Name")).to_have_value("kept-name")
    expect(page.go(f"#/score?probe={monitor}").control("Text to score")).to_have_value("")


def test_corrections_can_be_discarded(visit, embedded):
    page = visit(embedded, f"#/jobs/{leaky_job(embedded.api)['id']}?show=all&after=38")
    label = page.control("Label").first
    label.select_option("zebra")
    page.button("Discard the corrections").click()
    page.button("Forget them").click()
    expect(label).to_have_value("apple")
    page.tab.reload()
    expect(label).to_have_value("apple")


def test_changes_to_a_deleted_guard_never_replace_its_namesake_unasked(visit, embedded, monitor):
    api, name = embedded.api, new_guard(embedded.api, rule(monitor))
    page = visit(embedded, f"#/guards/{name}?tab=rules")
    page.button("Change the rules and settings").click()
    ok(api.delete(f"/v1/guards/{name}"), 204)
    ok(api.put(f"/v1/guards/{name}", json={"rules": [rule(monitor)], "on_error": "allow"}))
    reload(page)
    page.button("Save").click()
    expect(page.locator("dialog")).to_contain_text("which someone else saved")


def test_a_kept_choice_is_either_shown_or_not_sent(visit, embedded, monitor):
    api, gone = embedded.api, embedded.api.train_probe(layers=[0])
    ok(api.put("/v1/aliases/page-kept", json={"probe": gone}))
    page = visit(embedded, "#/projects")
    page.control("Start from a probe").select_option("page-kept")
    page.go("#/probes/page-kept").control("Class to flag").select_option("apple")
    ok(api.put("/v1/aliases/page-kept", json={"probe": monitor}))
    reload(page)
    expect(page.button("Calibrate")).to_be_visible()
    page.choose_file(monitor_rows(6))
    page.button("Calibrate").click()
    assert page.job()["request"]["positive_label"] != "apple"
    ok(api.delete("/v1/aliases/page-kept"), 204)
    expect(page.go("#/projects").control("Start from a probe")).to_have_value("page-kept")


def test_the_users_own_words_in_an_error_are_not_renumbered(visit, embedded):
    said = "the model's template drops message 0 of messages [0, 2], labelled 'my message 7'"
    told = visit(embedded).tab.evaluate(
        "error => import('./static/parts/notices.js').then((m) => m.inPageWords(error))",
        {"code": "conversation_refused", "message": said},
    )
    assert told == "The model's template drops message 1 of messages 1, 3, labelled 'my message 7'"
