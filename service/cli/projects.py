"""`probeserve projects`, and a project's state in a terminal."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from probeserve.client.connection import DEFAULT_URL
from service.cli import flags
from service.cli.browse import Limit
from service.cli.calls import connect, stop
from service.cli.display import print_json, print_table, print_warnings, say

RANKING_SECONDS = 30  # how long to wait for figures that have seen every label
_FIGURES = ("prevalence", "precision", "recall", "fpr")
_MAX_SHOWN = 8


def projects(
    project: Annotated[str | None, Argument(help="A name or an id, whose state to show.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Save its labelled rows, as CSV, .xlsx or .jsonl."),
    ] = None,
    delete: Annotated[bool, Option("--delete", help="Delete it, with its labels.")] = False,
    bom: flags.Bom = False,
    limit: Limit = 20,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """List projects, show one's estimate, save its labels, or delete it."""
    if (output or delete) and not project:
        raise BadParameter("name the project")
    with connect(url, key) as client:
        if not project:
            (print_json if as_json else _print_list)(client.get("/v1/projects", limit=limit))
            return
        handle = client.project(project)
        if output:
            try:
                handle.save_rows(output, flags.format_of(output), bom=bom, status="labelled")
            except OSError as error:
                stop(f"cannot write {output}: {error.strerror}")
        if delete:
            handle.delete()
        elif not output:
            state = handle.state()
            if state["status"] == "ready" and not state["is_current"]:
                state = handle.state(RANKING_SECONDS)
            (print_json if as_json else print_project)(state)


def print_project(state: Any) -> None:
    say(f"{state['name'] or 'The project'} ({state['id']}): {_status(state)}")
    if state["error"]:
        say(flags.with_flags(state["error"]))
    say(progress_of(state["counts"]))
    print_estimates(state)
    _print_shares(state, "probe_estimate", "The probe that the project started from:")
    if gain := state["recent_gain"]:
        change = "{:+.3f} ({:+.3f} to {:+.3f})".format(gain["value"], *gain["interval"])
        say(f"The last {gain['num_labels']} labels changed the average precision by {change}.")
    print_warnings(state["warnings"])


def progress_of(counts: Any) -> str:
    by_label = [f"{label} {n}" for label, n in counts["by_label"].items()]
    done = "{num_labelled} labelled, {num_skipped} skipped and {num_given} given, of {num_rows}"
    return done.format(**counts) + (
        f": {', '.join(by_label)}" if len(by_label) <= _MAX_SHOWN else ""
    )


def print_estimates(state: Any) -> None:
    if _print_shares(state, "estimate", "Estimate for the log, with 95% intervals:"):
        return
    if not any(warning["code"] == "unflagged_not_kept" for warning in state["warnings"]):
        say("There is no estimate yet: too few random rows are labelled.")


def _print_shares(state: Any, field: str, heading: str) -> bool:
    single = {state["positive_label"]: state[field]} if state[field] else {}
    if by_label := state.get(f"{field}s") or single:
        say(heading)
        rows = ([label, *(_share(own[n]) for n in _FIGURES)] for label, own in by_label.items())
        print_table(["label", *_FIGURES], rows)
    return bool(by_label)


def _share(share: Any) -> str:
    if not share:
        return "-"
    percents = (100 * one for one in (share["value"], *share["interval"]))
    return "{}% ({}–{})".format(*(f"{p:.0f}" if p >= 10 else f"{p:.2g}" for p in percents))


def _print_list(page: Any) -> None:
    rows = (
        [p["id"], p["name"] or "", _status(p), p["counts"]["num_labelled"], p["counts"]["num_rows"]]
        for p in page["data"]
    )
    print_table(["id", "name", "status", "labelled", "rows"], rows)


def _status(state: Any) -> str:
    is_reading = state["status"] == "reading"
    return "reading {done}/{total}".format(**state["progress"]) if is_reading else state["status"]
