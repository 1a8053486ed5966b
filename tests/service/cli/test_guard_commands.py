import json
import re

import pytest
from typer.testing import CliRunner

from service.cli import app
from tests.support.api import ok
from tests.support.deployments import in_one_mode
from tests.support.guards import (
    MASKED,
    PRIVATE,
    bad,
    chat,
    check,
    decisions,
    fine,
    monitor,
    new_guard,
    rule,
    stats,
)
from tests.support.processes import free_port


@pytest.fixture
def run(embedded):
    def run(*arguments, status=0, input=None, url=embedded.url):
        environment = {"PROBESERVE_URL": url}
        ended = CliRunner().invoke(app, arguments, input, environment, catch_exceptions=False)
        assert ended.exit_code == status, ended.output
        return ended

    return run


def test_a_change_keeps_what_it_does_not_name(embedded, run):
    api, probe = embedded.api, monitor(embedded.api)
    ok(api.put("/v1/aliases/typed-next", json={"probe": probe}))

    def change(*flags):
        shown = json.loads(run("guards", "typed", *flags, "--json").stdout)
        assert shown == ok(api.get("/v1/guards/typed"))
        return shown

    assert "--block or --shadow" in run("guards", "typed", "--log-days", "1", status=1).stderr
    rules = "--block", f"{probe}:user", "--shadow", "typed-next:user,tool"
    made = change(*rules, "--log-texts", "all", "--skip-media", "--timeout-seconds", "5")
    assert made["rules"] == [
        rule(probe, roles=["user"]),
        rule("typed-next", "log", ["user", "tool"]),
    ]
    changed = change("--log-days", "2", "--on-error", "allow")
    assert changed["log"] == made["log"] | {"days": 2}
    for kept in ("rules", "skip_media", "timeout_seconds"):
        assert changed[kept] == made[kept]
    switched = change("--remove", probe, "--block", "typed-next", "--timeout-seconds", "0")
    assert switched["rules"] == [made["rules"][1] | {"action": "block"}]
    assert (switched["on_error"], switched["timeout_seconds"]) == ("allow", None)

    run("guards", "typed", "--no-skip-media", "--expected-version", "1", status=1)
    assert "no rule" in run("guards", "typed", "--remove", "typed-next:user", status=1).stderr
    assert "version 3" in run("guards", "typed").stdout
    assert re.search(r"typed +3 ", run("guards", "--limit", "1000").stdout)
    run("guards", "typed", "--delete")
    assert api.get("/v1/guards/typed").status_code == 404


def test_the_exit_status_tells_a_block_from_an_error(embedded, run, tmp_path):
    name, file = new_guard(embedded.api, on_error="allow"), tmp_path / "chat.json"
    assert run("check", name, fine(), "--metadata", "user=a=b").stdout.startswith("allow")
    assert decisions(embedded.api, name)[0]["metadata"] == {"user": "a=b"}
    assert "\tflagged\t" in run("check", name, input=f"{fine()}\n{bad()}", status=4).stdout
    file.write_text(json.dumps({"messages": chat(fine(), bad()), "system": "unread"}))
    ended = run("check", name, "--file", str(file), status=4)
    assert ("message 1" in ended.stdout, "'system'" in ended.stderr) == (True, True)
    file.write_text(json.dumps([{"role": "narrator", "content": "hi"}]))
    assert "a rule failed" in run("check", name, "--file", str(file), status=1).stderr
    file.write_text("no JSON")
    assert ".txt" in run("check", name, "--file", str(file), status=1).stderr
    run("check", "none", fine(), status=1)
    assert run("check", name, fine(), url=f"127.0.0.1:{free_port()}", status=3).stdout == ""


def test_decisions_are_filtered_shown_as_text_labelled_and_deleted(embedded, run):
    api, name = embedded.api, new_guard(embedded.api, log={"texts": "all"})
    odd = "[bold]warm \x1b[2J"
    flagged = check(api, name, chat(f"{bad()} {odd}"), metadata={"user": "a", "note": odd})["id"]
    clear = check(api, name, fine(), metadata={"user": "b"})["id"]
    for filters in (["--flagged"], ["--action", "block"], ["--metadata", "user=a"]):
        listed = run("decisions", name, *filters, "--since", "2020-01-01").stdout
        assert (flagged in listed, clear in listed) == (True, False)
    page = json.loads(run("decisions", name, "--no-flagged", "--json").stdout)
    assert page["data"] == decisions(api, name, flagged=False)

    shown = run("decisions", name, flagged, "--label", "fine").stdout
    assert ("[bold]warm  [2J" in shown, "\x1b" in shown) == (True, False)
    assert decisions(api, name, flagged=True)[0]["rules"][0]["given_label"] == "fine"
    assert "labelled" not in run("decisions", name, flagged, "--unlabel").stdout

    run("decisions", name, "--delete", "--metadata", "user=b", "--flagged", status=2)
    run("decisions", name, "--delete", status=2)
    assert run("decisions", name, "--delete", "--metadata", "user=b").stdout.endswith(": 1\n")
    assert [one["id"] for one in decisions(api, name)] == [flagged]


def test_stats_show_drift_and_disagreements(embedded, run):
    api, probe = embedded.api, monitor(embedded.api)
    calibrated = api.calibrate(
        probe, [{"text": fine(seed)} for seed in range(90)], target_fpr=0.05
    )["result"]["probe"]
    name = new_guard(api, rule(probe, roles=["user"]), rule(calibrated, "log"))
    for seed in range(12):
        check(api, name, chat(fine(), bad(seed)))
    ended = run("stats", name)
    assert "12 checks, 0 blocked, 0 masked, 12 flagged" in ended.stdout
    assert re.search(r"flagged 12 of 12; rate 100%.*calibrated for .*%; drift: above", ended.stdout)
    assert "both flagged 0, only the shadow rule 12, and only the live rule 0" in ended.stdout
    assert "flag_rate_drift" in ended.stderr
    assert json.loads(run("stats", name, "--json").stdout)["rules"] == stats(api, name)["rules"]


def test_deleting_names_the_copies_that_remain(embedded, run):
    api = embedded.api
    name = new_guard(api, log={"texts": "all"})
    for seed in range(3):
        check(api, name, fine(seed), metadata={"user": seed})
    copy = ok(api.post("/v1/projects", json={"guard": name}), 201)["log_copy"]
    assert copy in run("decisions", name, "--delete", "--metadata", "user=1").stderr


@in_one_mode
def test_a_mask_is_set_printed_and_found_in_the_log(run, tagger):
    made = run("guards", "typed-mask", "--mask", tagger, "--log-texts", "all")
    assert "kept masked" in made.stdout
    assert run("check", "typed-mask", PRIVATE, status=4).stdout.endswith(f"\n{MASKED}\n")
    listed = run("decisions", "typed-mask", "--action", "mask").stdout
    assert "BAD at characters" in listed
    assert MASKED in run("decisions", "typed-mask", listed.split()[0]).stdout
    assert "1 masked" in run("stats", "typed-mask").stdout
    assert "kept unmasked" in run("guards", "typed-mask", "--log-unmasked").stdout
