"""A text's prediction, as lines of a terminal."""

from typing import Any, cast

import typer

from probeserve.figures import format_contribution
from probeserve.messages import strings_of
from probeserve.types import Content
from service.cli.display import out, place_of, printable, shaded
from service.cli.flags import with_flags
from service.cli.heads import head_of

Strings = dict[tuple[int | None, str | None], str]  # by a span's `message` and `field`


def print_result(content: Content, result: Any, probe: str) -> None:
    strings = _strings(content)
    whole = " ".join(strings.values())
    prediction = result["predictions"].get(probe, result)
    if error := prediction.get("error"):
        print_cells("error", with_flags(error), whole)
        return
    cells = shown_scores(prediction)
    if peak := prediction.get("peak"):
        where = f"message {peak['message']}" if "message" in peak else f"at {peak['start']}"
        cells.append(f"{where}: {_passage(strings, peak)}")
    if prediction.get("explanation"):
        out.print(printable("  ".join(cells)), style="bold")
        for heading, explanation in head_of(prediction).explanations(prediction).items():
            if heading:
                out.print(printable(f"{heading}:"))
            _print_explanation(strings, explanation)
    else:
        print_cells(*cells, whole)
    print_tags(content, prediction.get("tags", []))
    for scores in prediction.get("messages", []):
        at = scores["message"]
        own = " ".join(string.text for string in strings_of(cast(Any, content)[at]))
        print_cells("", f"message {at}", *shown_scores(scores), own)


def print_tags(content: Content, tags: list[Any], *heading: str) -> None:
    """A line for each, under its text's. A row's own tags have no score."""
    strings = _strings(content)
    for tag in tags:
        score = f"{tag['score']:.3f}" if "score" in tag else "-"
        passage = strings[tag.get("message"), tag.get("field")][tag["start"] : tag["end"]]
        print_cells("", *heading, tag["label"], score, place_of(tag), passage)


def _strings(content: Content) -> Strings:
    if isinstance(content, str):
        return {(None, None): content}
    return {(at, s.field): s.text for at, sent in enumerate(content) for s in strings_of(sent)}


def _passage(strings: Strings, span: Any) -> str:
    return strings[span.get("message"), span.get("field")][span["start"] : span["end"]].strip()


def shown_scores(scores: Any) -> list[str]:
    cells = head_of(scores).cells(scores)
    if "flagged" not in scores:
        return cells
    if scores["flagged"]:
        return [*cells, "flagged"]
    return [*cells, "review" if scores.get("review") else "clear"]


def print_cells(*cells: str) -> None:
    typer.echo("\t".join(map(printable, cells)))


def _print_explanation(strings: Strings, explanation: Any) -> None:
    spans = sorted(explanation["spans"], key=lambda span: -abs(span["contribution"]))
    largest = abs(spans[0]["contribution"])
    for place, text in strings.items():
        own = [span for span in spans if (span.get("message"), span.get("field")) == place]
        out.print(shaded(text, own, largest or 1), soft_wrap=True)
    strongest = (
        f"{_passage(strings, span)} {format_contribution(span['contribution'], largest)}"
        for span in spans[:5]
    )
    out.print(printable(f"strongest: {', '.join(strongest)}") + "\n", style="dim", soft_wrap=True)
