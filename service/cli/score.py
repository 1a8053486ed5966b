"""`probeserve score`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from probeserve.client.connection import DEFAULT_URL
from probeserve.types import OnError, UploadOptions
from service.cli import flags
from service.cli.calls import connect, stop
from service.cli.display import print_json, print_warnings
from service.cli.files import is_plain, read_lines, read_rows
from service.cli.predictions import print_result

_TEXTS_AT_ONCE = 32


def score(
    context: Context,
    probe: Annotated[str, Argument(help="An id or an alias.")],
    texts: Annotated[
        list[str] | None, Argument(help="Default: standard input, a text a line.")
    ] = None,
    file: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A table, or .txt with a text a line."),
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Colour tokens by contribution.")] = False,
    per_message: Annotated[
        bool, Option("--per-message", help="Add a line for each message of a conversation.")
    ] = False,
    overflow: flags.Overflow = None,
    role: flags.Role = None,
    on_error: Annotated[
        OnError, Option(help="`report` prints a text's error as its line, and goes on.")
    ] = "fail",
    text_column: flags.Column = None,
    response_column: flags.ResponseColumn = None,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Score texts. Each line printed holds the label, its probability and the text."""
    if texts and file:
        raise BadParameter("give texts or --file, not both")
    reading = flags.options_in(context, UploadOptions)
    options: dict[str, Any] = {"explain": explain, "per_message": per_message}
    options |= {"overflow": overflow, "roles": role or None, "on_error": on_error}
    results = []
    with connect(url, key) as client:
        if file and not is_plain(file, reading):
            rows = read_rows(client, file, reading | {"labelled": False})
            inputs: Iterator[Any] = ((r["text"] or r["messages"], r.get("span")) for r in rows)
        else:
            lines = texts if texts and texts != ["-"] else read_lines(file, encoding)
            inputs = ((line, None) for line in lines)
        if not (batch := list(islice(inputs, _TEXTS_AT_ONCE))):
            stop("there is no text to score")
        while batch:  # a few at a time, so that a pipe gets its answers as it goes
            contents, spans = zip(*batch, strict=True)
            scored = client.score([probe], contents, spans=spans if any(spans) else None, **options)
            if as_json:
                results += scored
            else:
                for content, result in zip(contents, scored, strict=True):
                    print_result(content, result, probe)
                    print_warnings(result.get("warnings", []))
            batch = list(islice(inputs, _TEXTS_AT_ONCE))
        if as_json:
            print_json({"results": results, "usage": client.usage()})
