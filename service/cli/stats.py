"""`probeserve stats`."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument

from probeserve.client.connection import DEFAULT_URL
from service.cli import flags
from service.cli.calls import connect
from service.cli.display import minute_of, percent, print_json, print_warnings, say
from service.cli.guards import rule_name

_TOTALS = (
    "{num_checks} checks, {num_blocked} blocked, {num_masked} masked, "
    "{num_flagged} flagged, {num_failed} failed"
)
_COMPARED = (
    "of {num_compared} checks, both flagged {num_both}, "
    "only the shadow rule {num_only_shadow}, and only the live rule {num_only_live}"
)


def stats(
    guard: Annotated[str, Argument(help="Its name.")],
    since: flags.Since = None,
    until: flags.Until = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Show how often a guard's rules flag, their drift, and where shadow rules disagree."""
    with connect(url, key) as client:
        found = client.guard(guard).stats(since=since, until=until)
    (print_json if as_json else _print_stats)(found)


def _print_stats(found: Any) -> None:
    period = f"From {minute_of(found['since'])} to {minute_of(found['until'])} UTC"
    say(f"{period}: {_TOTALS.format(**found)}")
    for rule in found["rules"]:
        earlier = "" if rule["is_current"] else ", no longer in use"
        say("")
        say(f"{_named(rule)}: {rule['action']}{earlier}", "bold")
        say(f"  {'; '.join(_facts(rule))}")
    for pair in found["disagreements"]:
        say("")
        say(f"{_named(pair['shadow'])} beside {_named(pair['live'])}", "bold")
        say(f"  {_COMPARED.format(**pair)}")
    print_warnings(found["warnings"])


def _named(rule: Any) -> str:
    """An alias is listed once for each probe that it has pointed at."""
    return rule_name(rule) + ("" if rule["probe"] == rule["probe_id"] else f" ({rule['probe_id']})")


def _facts(rule: Any) -> Iterator[str]:
    yield "flagged {num_flagged} of {num_scored}".format(**rule)
    if rate := rule["flag_rate"]:
        yield "rate {} ({}–{})".format(*map(percent, (rate["value"], *rate["interval"])))
    if rule["calibrated"]:
        yield f"calibrated for {percent(rule['calibrated']['rate'])}"
    if rule["drift"]:
        yield f"drift: {rule['drift']}"
    if rule["num_failed"]:
        yield f"failed in {rule['num_failed']}"
