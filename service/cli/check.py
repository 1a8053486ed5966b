"""`probeserve check`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option

from probeserve.client.connection import DEFAULT_URL
from probeserve.errors import quote
from service.cli import flags
from service.cli.calls import DOWN, NOT_PASSED, REFUSED, connect, stop
from service.cli.display import place_of, print_json, print_warnings, say
from service.cli.guards import rule_name
from service.cli.predictions import print_cells

_MOST_LABELS = _MOST_TAGS = 5


def check(
    guard: Annotated[str, Argument(help="Its name.")],
    text: Annotated[str | None, Argument(help="Default: all of standard input.")] = None,
    file: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A conversation as JSON, or one text as .txt."),
    ] = None,
    metadata: flags.Metadata = None,
    encoding: Annotated[str, Option(help="Of the file, or of standard input.")] = "utf-8-sig",
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Check a text or a chat. Exit status: 0 allowed; 4 blocked or masked; 1 or 3 not checked."""
    if text is not None and file:
        raise BadParameter("give a text or --file, not both")
    pairs = flags.as_pairs(metadata)
    content = _read(file, encoding) if text in (None, "-") else text
    with connect(url, key) as client:
        reply = client.guard(guard, timeout=None).check(content, metadata=pairs)
    error = reply.get("error")
    if error and reply["id"] is None:  # so the action is only a guess
        stop(f"nothing was checked: {error['message']}", DOWN)
    (print_json if as_json else _print_reply)(reply)
    if error:
        fact = f"a rule failed, so the guard's on_error gave {reply['on_error']}"
        stop(f"{fact}: {error['message']}", REFUSED)
    if reply["action"] != "allow":
        raise Exit(NOT_PASSED)


def _read(file: Path | None, encoding: str) -> Any:
    try:
        written = (file.read_bytes() if file else sys.stdin.buffer.read()).decode(encoding)
    except (UnicodeError, LookupError) as error:
        stop(f"cannot read the text: {error}; set --encoding")
    except OSError as error:
        stop(f"cannot read {file}: {error.strerror}")
    if not written.strip():
        stop("there is no text to check")
    return _conversation(file, written) if file and file.suffix.lower() != ".txt" else written


def _conversation(file: Path, written: str) -> list[Any]:
    try:
        found = json.loads(written)
    except (ValueError, RecursionError) as error:
        stop(f"{file.name} is not one conversation as JSON ({error}); a text's file ends in .txt")
    if isinstance(found, dict) and "messages" in found:
        if others := sorted(found.keys() - {"messages"}):
            fact = f"only `messages` was read, and not {quote(others)}"
            print_warnings([{"code": "fields_ignored", "message": fact}])
        found = found["messages"]
    if not isinstance(found, list):
        stop(f"{file.name} holds neither a list of messages nor an object with `messages`")
    return found


def _print_reply(reply: Any) -> None:
    say(f"{reply['action']} ({reply['id']})")
    for rule in reply["rules"]:
        cells = [rule_name(rule), rule["action"], rule["status"]]
        prediction = rule.get("prediction", {})
        if tags := prediction.get("tags"):
            cells.append(tags_in_words(tags, len(tags)))
        elif prediction:
            # Not just the likeliest label, since a threshold may flag one that is less likely.
            ranked = sorted(prediction["probabilities"].items(), key=lambda pair: -pair[1])
            cells += [f"{label} {chance:.3f}" for label, chance in ranked[:_MOST_LABELS]]
            cells += [place_of(prediction["peak"])] if "peak" in prediction else []
        if error := rule.get("error"):
            cells.append(error["message"])
        print_cells(*cells)
    if "text" in reply:
        for line in reply["text"].splitlines():
            print_cells(line)
    elif "messages" in reply:
        print_json(reply["messages"])
    print_warnings(reply.get("warnings", []))


def tags_in_words(tags: list[Any], count: int) -> str:
    shown = [f"{tag['label']} at {place_of(tag)}" for tag in tags[:_MOST_TAGS]]
    return "; ".join(shown) + (f"; and {count - len(shown)} more" if count > len(shown) else "")
