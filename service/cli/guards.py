"""`probeserve guards`."""

from typing import Annotated, Any, Literal, cast

from typer import Argument, BadParameter, Option

from probeserve import GuardHandle, NotFound
from probeserve.client.bodies import given
from probeserve.client.checks import Action
from probeserve.client.connection import DEFAULT_URL
from probeserve.errors import quote
from probeserve.types import Guard, GuardRule
from service.cli import flags
from service.cli.calls import connect, stop
from service.cli.display import print_json, print_table, print_warnings, say

_RULE = "PROBE[:ROLE,ROLE]"


def _rules(help: str) -> Any:
    return Option(metavar=_RULE, help=f"Repeatable. {help}")


def guards(
    name: Annotated[str | None, Argument(help="A guard to show, make or change.")] = None,
    block: Annotated[list[str] | None, _rules("Add a rule that blocks, or make one block.")] = None,
    mask: Annotated[list[str] | None, _rules("The same, for a rule that masks tags.")] = None,
    shadow: Annotated[list[str] | None, _rules("The same, for a rule that only logs.")] = None,
    remove: Annotated[list[str] | None, _rules("Remove a probe's rules.")] = None,
    on_error: Annotated[Action | None, Option(help="When a text cannot be checked.")] = None,
    log_days: Annotated[float | None, Option(help="How long to keep a decision.")] = None,
    log_texts: Annotated[
        Literal["none", "flagged", "all"] | None, Option(help="Which decisions keep their text.")
    ] = None,
    log_sample: Annotated[
        float | None, Option(help="The share of unflagged texts that `flagged` keeps too.")
    ] = None,
    log_unmasked: Annotated[
        bool | None, Option(help="Keep texts with the passages that `--mask` rules found.")
    ] = None,
    skip_media: Annotated[
        bool | None, Option(help="Leave out images, audio and files, and do not fail on them.")
    ] = None,
    timeout_seconds: Annotated[
        float | None, Option(help="A rule that takes longer fails. 0 is no limit.")
    ] = None,
    expected_version: Annotated[
        int | None, Option(help="Change it only if it has this version.")
    ] = None,
    delete: Annotated[bool, Option("--delete", help="Delete it, with its log.")] = False,
    limit: Annotated[int, Option(min=1, max=1000, help="How many to list.")] = 100,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """List guards, or show, make, change or delete one. What you do not name stays as it is."""
    kept = {"texts": log_texts, "sample": log_sample, "unmasked": log_unmasked}
    log = given({"days": log_days, **kept})
    settings = given({"on_error": on_error, "log": log or None, "skip_media": skip_media})
    if timeout_seconds is not None:
        settings["timeout_seconds"] = timeout_seconds or None
    edits = {"remove": remove or [], "block": block or [], "mask": mask or [], "log": shadow or []}
    is_change = bool(settings or any(edits.values()))
    if (is_change or delete) and not name:
        raise BadParameter("name the guard")
    if is_change and delete:
        raise BadParameter("give --delete or a change, not both")
    if expected_version is not None and not is_change:
        raise BadParameter("--expected-version needs a change")
    with connect(url, key) as client:
        if not name:
            (print_json if as_json else _print_list)(client.get("/v1/guards", limit=limit))
        elif delete:
            client.guard(name).delete()
        else:
            handle = client.guard(name)
            guard = _put(handle, edits, settings, expected_version) if is_change else handle.get()
            (print_json if as_json else _print_guard)(guard)


def _put(
    handle: GuardHandle, edits: dict[str, list[str]], settings: Any, expected: int | None
) -> Guard:
    try:
        guard = handle.get()
    except NotFound:
        if not (edits["block"] or edits["mask"] or edits["log"]):
            way_on = "to make it, give --mask, --block or --shadow"
            stop(f"there is no guard {quote(handle.name)}; {way_on}")
        return handle.set(_edited([], edits), expected_version=expected or 0, **settings)
    version = guard["version"] if expected is None else expected
    return handle.update(_edited(guard["rules"], edits), expected_version=version, **settings)


def _edited(rules: list[GuardRule], edits: dict[str, list[str]]) -> list[GuardRule]:
    """A probe alone names all of its rules, and with roles it names the rule that has those."""
    for action, each in edits.items():
        for written in each:
            probe, _, listed = written.partition(":")
            roles = listed.split(",") if listed else None
            named = [rule for rule in rules if _is_named(rule, probe, roles)]
            if action == "remove":
                if not named:
                    stop(f"the guard has no rule {quote(written)}")
                rules = [rule for rule in rules if rule not in named]
            elif named:
                rules = [cast(Any, r) | {"action": action} if r in named else r for r in rules]
            else:
                rules = [*rules, cast(Any, {"probe": probe, "roles": roles, "action": action})]
    return rules


def _is_named(rule: GuardRule, probe: str, roles: list[str] | None) -> bool:
    return rule["probe"] == probe and (not roles or set(roles) == set(rule.get("roles") or ()))


def rule_name(rule: Any) -> str:
    """As the flags write it."""
    return ":".join(filter(None, [rule["probe"], ",".join(rule.get("roles") or ())]))


def _print_guard(guard: Any) -> None:
    say(f"{guard['name']}, version {guard['version']}")
    rows = ([rule_name(r), r["action"], guard["probes"][r["probe"]]] for r in guard["rules"])
    print_table(["rule", "action", "id"], rows)
    seconds = guard["timeout_seconds"]
    limit = f"{seconds:g} s" if seconds else "none"
    media = "left out" if guard["skip_media"] else "an error"
    say(f"On an error: {guard['on_error']}. Time limit: {limit}. Media: {media}.")
    say("Log: {days:g} days; texts: {texts}; sample: {sample:g}.".format(**guard["log"]))
    if any(rule["action"] == "mask" for rule in guard["rules"]):
        kept = "unmasked" if guard["log"]["unmasked"] else "masked"
        say(f"In the log, what the mask rules find is kept {kept}.")
    print_warnings(guard["warnings"])


def _print_list(page: Any) -> None:
    def named(guard: Any, action: str) -> str:
        return " ".join(rule_name(r) for r in guard["rules"] if r["action"] == action) or "-"

    rows = (
        [g["name"], g["version"], *(named(g, a) for a in ("block", "mask", "log")), g["on_error"]]
        for g in page["data"]
    )
    print_table(["guard", "version", "block", "mask", "shadow", "on error"], rows)
    if page["next"]:
        say(f"There are more than these {len(page['data'])}.")
