"""`probeserve results`, `table` and `revise`: from a job's mistakes to a corrected data set."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from typer import Argument, BadParameter, Context, Option, echo

from probeserve.client.connection import DEFAULT_URL
from probeserve.errors import quote
from probeserve.labels import applying
from probeserve.tags.masking import Masker
from probeserve.tags.tallies import unmatched
from probeserve.types import Change, ResultOptions, RowOrder, TableFormat, UploadOptions
from service.cli import flags
from service.cli.calls import connect, stop
from service.cli.display import print_json, print_warnings
from service.cli.file_flags import ALL, with_file_flags
from service.cli.files import read_rows
from service.cli.masking import MaskedOutput
from service.cli.predictions import print_cells, print_tags, shown_scores

JobId = Annotated[str, Argument(help="A job's id.")]


def results(
    job: JobId,
    probe: Annotated[str | None, Option(help="Default: a training job's best.")] = None,
    wrong: Annotated[bool, Option("--wrong", help="Only the mistakes.")] = False,
    flagged: Annotated[bool, Option("--flagged", help="Only what was flagged.")] = False,
    split: Literal["validation", "test", "test_overlap", "threshold_only"] | None = None,
    changed: Annotated[
        Change | None, Option(help="Of a comparison: where the candidate differs in this way.")
    ] = None,
    missed: Annotated[str | None, Option(help="Only rows where it misses this label.")] = None,
    false_alarm: Annotated[
        str | None, Option(help="Only rows that it wrongly gives this label.")
    ] = None,
    sort: Annotated[RowOrder | None, Option(help="The highest score, or miss, first.")] = None,
    mask: flags.Mask = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save them, as CSV, .xlsx or .jsonl.")
    ] = None,
    bom: flags.Bom = False,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """List a job's rows: the index, the label, each prediction, and the text."""
    if mask and output:
        raise BadParameter(
            "--mask prints the texts, so it takes no --output; redirect it to a file"
        )
    with connect(url, key) as client:
        probe = probe or cast(Any, client.job(job)["result"] or {}).get("best_probe")
        options = ResultOptions(
            probe=probe, split=split, changed=changed, sort=sort, include="input"
        )
        options |= {"wrong": wrong or None, "flagged": flagged or None}
        options |= {"missed": missed, "false_alarm": false_alarm}
        if output:
            try:
                client.save_results(job, output, flags.format_of(output), bom=bom, **options)
            except OSError as error:
                stop(f"cannot write {output}: {error.strerror}")
            return
        if mask:
            _print_masked(client.results(job, **options), as_json)
            return
        leaked = []
        for row in client.results(job, **options):
            if as_json:
                print_json(row)
            else:
                _print_row(row)
                _print_tags(row, only_wrong=wrong)
            if row.get("split") == "test_overlap":
                leaked.append(row["index"])
    if leaked:
        fact = f"{len(leaked)} of these rows repeat a training row"
        message = f"{fact}, so the test figures leave them out: rows {quote(leaked)}"
        print_warnings([{"code": "test_overlap", "message": message}])


def table(
    job: JobId,
    format: TableFormat = "markdown",
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
) -> None:
    """Print a finished job's test figures, to paste elsewhere."""
    with connect(url, key) as client:
        echo(client.table(job, format), nl=False)


@with_file_flags(ALL)
def revise(
    context: Context,
    dataset: Annotated[str, Argument(help="A data set's id, or the job that trained on it.")],
    relabel: Annotated[list[str] | None, Option(help="Repeatable: INDEX=LABEL.")] = None,
    retag: Annotated[
        list[str] | None, Option(help="Repeatable: INDEX=TAGS, with all the row's tags as JSON.")
    ] = None,
    remove: Annotated[list[int] | None, Option(help="Repeatable: an index.")] = None,
    add: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A file of more rows.")
    ] = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Store a corrected copy of a data set, and print its id for `probeserve train`."""
    reading = flags.options_in(context, UploadOptions)
    labels = dict(_relabelling(typed, reading["label_separator"]) for typed in relabel or [])
    tags = dict(map(_retagging, retag or []))
    if reading["label_columns"]:
        reading["label_separator"] = None
    with connect(url, key) as client:
        if dataset.startswith("job_"):
            request = client.job(dataset)["request"]
            if several := request.get("datasets"):
                where = "`probeserve results --json` gives each row's dataset and position"
                stop(f"{dataset} read {', '.join(several)}; name the one to revise ({where})")
            dataset = request.get("dataset") or dataset
        added = read_rows(client, add, reading) if add else None
        revised = client.revise(
            dataset, relabel=labels, retag=tags or None, remove=remove, add=added
        )
    print_warnings(revised["warnings"])
    if as_json:
        print_json(revised)
    else:
        echo(revised["id"])


def _relabelling(typed: str, separator: str | None) -> tuple[int, Any]:
    index, _, label = typed.partition("=")
    if not (index.isdecimal() and len(index) < 10 and (label or separator)):
        raise BadParameter("--relabel takes INDEX=LABEL, such as 12=positive")
    if not separator:
        return int(index), label
    return int(index), [part.strip() for part in label.split(separator) if part.strip()]


def _retagging(typed: str) -> tuple[int, Any]:
    index, _, tags = typed.partition("=")
    try:
        return int(index), json.loads(tags)
    except (ValueError, RecursionError):
        example = '12=[{"start": 0, "end": 3, "label": "NAME"}]'
        raise BadParameter(f"--retag takes INDEX=TAGS, such as {example}") from None


def _print_row(row: Any) -> None:
    from schemas.texts import plain_text  # pydantic would slow every command's start

    scores = [cell for found in row.get("predictions", {}).values() for cell in shown_scores(found)]
    outcome = scores or ["error", row["error"]["message"]]
    text = plain_text(row.get("text") or row["messages"])
    labels = applying(row.get("labels", row.get("label", [])))
    tagged = sorted({tag["label"] for tag in row.get("tags", [])})
    print_cells(str(row["index"]), ",".join([*labels, *tagged]) or "-", *outcome, text)


def _print_tags(row: Any, only_wrong: bool) -> None:
    content, predictions = row.get("text") or row["messages"], row.get("predictions", {})
    for name, found in predictions.items():
        tags, whose = found.get("tags", []), [name] if len(predictions) > 1 else []
        if "missed_tags" not in found:  # the row has no tags of its own to judge by
            print_tags(content, tags, *whose, "found")
            continue
        if not only_wrong:
            print_tags(content, unmatched(tags, found["false_tags"]), *whose, "correct")
        print_tags(content, found["missed_tags"], *whose, "missed")
        print_tags(content, found["false_tags"], *whose, "false")


def _print_masked(rows: Iterable[Any], as_json: bool) -> None:
    output = MaskedOutput()
    for row in rows:
        masked = _masked(row)
        if as_json:
            print_json({"index": row["index"], "id": row.get("id"), **masked})
        elif error := masked.get("error"):
            output.withhold(f"row {row['index']}", error)
        else:
            output.write(masked.get("masked_text") or masked["masked_messages"])
        print_warnings(masked.get("warnings", []))


def _masked(row: Any) -> dict[str, Any]:
    """With the tags of all the job's probes. Text that was never read may hide anything."""
    if error := row.get("error"):
        return {"error": error}
    found = row["predictions"].values()
    if not any("tags" in one for one in found):
        stop("--mask needs a probe that tags passages, and these rows were scored by none")
    if row.get("truncated") or row.get("span"):
        return {"error": {"code": "not_masked", "message": "only part of it was read"}}
    tags = [tag for one in found for tag in one.get("tags", [])]
    masker, warnings = Masker(row.get("text") or row["messages"]), row.get("warnings", [])
    added = masker.warnings(tags, (one["code"] for one in warnings))
    return masker.as_field(tags) | {"warnings": [*warnings, *added]}
