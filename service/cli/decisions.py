"""`probeserve decisions`."""

import json
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Context, Option

from probeserve import GuardHandle
from probeserve.client.bodies import given, route
from probeserve.client.connection import DEFAULT_URL
from probeserve.client.guards import as_query
from probeserve.messages import strings_of
from probeserve.types import Decision, DecisionOptions
from service.cli import flags
from service.cli.browse import Limit
from service.cli.calls import connect
from service.cli.check import tags_in_words
from service.cli.display import err, minute_of, place_of, print_json, print_warnings, say
from service.cli.guards import rule_name
from service.cli.predictions import print_cells


def decisions(
    context: Context,
    guard: Annotated[str, Argument(help="Its name.")],
    decision: Annotated[str | None, Argument(help="An id, to show or to label.")] = None,
    since: flags.Since = None,
    until: flags.Until = None,
    flagged: Annotated[bool | None, Option(help="By any rule, a shadow one too.")] = None,
    failed: Annotated[bool | None, Option(help="A rule could not be scored.")] = None,
    disagree: Annotated[bool | None, Option(help="A shadow rule and a live one differ.")] = None,
    probe: Annotated[str | None, Option(help="Ask those three only of this probe.")] = None,
    action: Annotated[
        Literal["allow", "block", "mask"] | None, Option(help="What the caller was told.")
    ] = None,
    metadata: flags.Metadata = None,
    label: Annotated[
        list[str] | None,
        Option(help="The right answer. Repeat it for several categories, or give '' for none."),
    ] = None,
    unlabel: Annotated[bool, Option("--unlabel", help="Take its label back.")] = False,
    rule: Annotated[int | None, Option(help="Label only this rule, counted from 0.")] = None,
    delete: Annotated[
        bool, Option("--delete", help="Delete all that match --metadata, with their texts.")
    ] = False,
    limit: Limit = 20,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """List a guard's decisions, show or label one, or delete some by their metadata."""
    pairs = flags.as_pairs(metadata)
    filters = given(flags.options_in(context, DecisionOptions) | {"metadata": pairs or None})
    if label and unlabel:
        raise BadParameter("give --label or --unlabel, not both")
    if (label or unlabel) and not decision:
        raise BadParameter("name the decision to label")
    if rule is not None and not (label or unlabel):
        raise BadParameter("--rule needs --label or --unlabel")
    if delete and (decision or filters.keys() != {"metadata"}):
        raise BadParameter("--delete takes --metadata, and no other filter or id")
    if decision and filters:
        raise BadParameter("give a decision's id or filters, not both")
    with connect(url, key) as client:
        handle = client.guard(guard)
        if delete:
            (print_json if as_json else _print_deleted)(handle.delete_decisions(pairs))
        elif decision:
            is_change = bool(label or unlabel)
            one = _label(handle, decision, label, rule) if is_change else handle.decision(decision)
            (print_json if as_json else _print_decision)(one)
        else:
            page = client.get(route("guards", guard, "decisions"), limit=limit, **as_query(filters))
            (print_json if as_json else _print_list)(page)


def _label(
    handle: GuardHandle, decision: str, labels: list[str] | None, rule: int | None
) -> Decision:
    names = [name for name in labels or () if name]
    truth = names[0] if len(names) == 1 else names
    return handle.label(decision, truth if labels else None, rule=rule)


def _print_deleted(reply: Any) -> None:
    say(f"Decisions deleted: {reply['num_deleted']}")
    print_warnings(reply["warnings"])


def _print_list(page: Any) -> None:
    for one in page["data"]:
        notable = (rule for rule in one["rules"] if rule["status"] in ("flagged", "failed"))
        print_cells(one["id"], minute_of(one["at"]), one["action"], f"version {one['version']}")
        for rule in notable:
            print_cells("", rule_name(rule), rule["status"], *_facts(rule))
    if not page["data"]:
        say("No decision matches.", console=err)
    if page["next"]:
        say(f"There are more than these {len(page['data'])}.", console=err)


def _print_decision(decision: Any) -> None:
    at, version = minute_of(decision["at"]), decision["version"]
    say(f"{decision['id']}: {decision['action']}, at {at} UTC, by version {version}")
    if decision["metadata"]:
        say(f"Metadata: {json.dumps(decision['metadata'], ensure_ascii=False)}")
    if decision["warnings"]:
        say(f"Warnings: {', '.join(decision['warnings'])}")
    for index, rule in enumerate(decision["rules"]):
        print_cells(f"rule {index}", rule_name(rule), rule["action"], rule["status"], *_facts(rule))
    if decision.get("is_masked"):
        say("Its text was kept masked.")
    if "text" in decision:
        print_cells("text", decision["text"])
    elif "messages" not in decision:
        say("Its text was not kept.")
    for message in decision.get("messages", []):
        print_cells(message["role"], " ".join(string.text for string in strings_of(message)))


def _facts(rule: Any) -> list[str]:
    facts = [rule["probe_id"], *filter(None, [rule["error"]])]
    if rule.get("score") is not None:
        facts.append(f"{rule['label']} {rule['score']:.3f}")
    if rule.get("threshold") is not None:
        facts.append(f"threshold {rule['threshold']:.3f}")
    if peak := rule.get("peak"):
        facts.append(place_of(peak) + (f": {rule['passage']['text']}" if "passage" in rule else ""))
    if rule.get("num_tags"):
        facts.append(tags_in_words(rule["tags"], rule["num_tags"]))
    if rule.get("given_label") is not None:
        facts.append(f"labelled {json.dumps(rule['given_label'], ensure_ascii=False)}")
    return facts
