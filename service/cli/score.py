"""`probeserve score`."""

import sys
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from probeserve import Client
from probeserve.client.connection import DEFAULT_URL
from probeserve.types import UploadOptions
from service.cli.calls import AsJson, Column, Encoding, Key, Sheet, Url, connect, stop
from service.cli.display import out, print_json, print_warnings, printable, shaded

_TEXTS_AT_ONCE = 32


def score(
    probe: Annotated[str, typer.Argument(help="An id or an alias.")],
    texts: Annotated[
        list[str] | None, typer.Argument(help="Default: standard input, a text a line.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A table, or .txt with a text a line."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Colour tokens by contribution.")
    ] = False,
    text_column: Column = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Score texts. Each line printed holds the label, its probability and the text."""
    if texts and file:
        raise typer.BadParameter("give texts or --file, not both")
    results = []
    with connect(url, key) as client:
        if file and file.suffix.lower() != ".txt":
            reading = UploadOptions(labelled=False, encoding=encoding, sheet=sheet)
            contents = _read_table(client, file, reading | {"text_column": text_column})
        else:
            contents = iter(texts) if texts and texts != ["-"] else _read_lines(file, encoding)
        if not (batch := list(islice(contents, _TEXTS_AT_ONCE))):
            stop("there is no text to score")
        while batch:  # a few at a time, so that a pipe gets its answers as it goes
            scored = client.score([probe], batch, explain=explain)
            if as_json:
                results += scored
            else:
                for content, result in zip(batch, scored, strict=True):
                    _show(content, result["predictions"][probe])
                    print_warnings(result.get("warnings", []))
            batch = list(islice(contents, _TEXTS_AT_ONCE))
    if as_json:
        usage = {"num_tokens": sum(result["num_tokens"] for result in results)}
        print_json({"results": results, "usage": usage})


def _read_lines(file: Path | None, encoding: str | None) -> Iterator[str]:
    try:
        source = file.open("rb") if file else sys.stdin.buffer
        with TextIOWrapper(source, encoding or "utf-8-sig") as lines:
            yield from (line.rstrip("\n") for line in lines if line.strip())
    except (UnicodeError, LookupError) as error:
        stop(f"cannot read the texts: {error}; set --encoding")


def _read_table(client: Client, file: Path, options: UploadOptions) -> Iterator[Any]:
    """The service reads the file, so that every format that trains also scores."""
    dataset = client.upload(file, **options)
    print_warnings(dataset["warnings"])
    try:
        rows = list(client.rows(dataset["id"]))
    finally:
        client.delete_dataset(dataset["id"])
    return (row["text"] or row["messages"] for row in rows)


def _show(content: Any, prediction: Any) -> None:
    parts = [content] if isinstance(content, str) else [message["content"] for message in content]
    if "value" in prediction:
        value = prediction["value"]
        cells = [f"{value:.6g}" if abs(value) < 1e4 else f"{value:.2f}"]
    else:
        cells = [prediction["label"], f"{prediction['probabilities'][prediction['label']]:.3f}"]
    if "flagged" in prediction:
        cells.append("flagged" if prediction["flagged"] else "clear")
    if not (explanation := prediction.get("explanation")):
        typer.echo("\t".join(map(printable, [*cells, " ".join(parts)])))
        return
    out.print(printable("  ".join(cells)), style="bold")
    spans = sorted(explanation["spans"], key=lambda span: -abs(span["contribution"]))
    for at, part in enumerate(parts):
        own = [span for span in spans if span.get("message", 0) == at]
        out.print(shaded(part, own, abs(spans[0]["contribution"]) or 1), soft_wrap=True)
    strongest = (
        f"{parts[s.get('message', 0)][s['start'] : s['end']].strip()} {s['contribution']:+.2f}"
        for s in spans[:5]
    )
    out.print(printable(f"strongest: {', '.join(strongest)}") + "\n", style="dim", soft_wrap=True)
