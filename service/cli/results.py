"""`probeserve results`, `table` and `revise`: from a job's mistakes to a corrected data set."""

from pathlib import Path
from typing import Annotated, Any, Literal, cast

from typer import Argument, BadParameter, Option, echo

from probeserve.client.connection import DEFAULT_URL
from probeserve.errors import quote
from probeserve.labels import applying
from probeserve.types import Change, ResultOptions, TableFormat, UploadOptions
from service.cli import flags
from service.cli.calls import connect, stop
from service.cli.display import print_json, print_warnings
from service.cli.files import read_rows
from service.cli.predictions import print_cells, shown_scores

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
    sort: Annotated[Literal["score"] | None, Option(help="Highest first.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save them, as CSV or as .jsonl.")
    ] = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """List a job's rows: the index, the label, each prediction, and the text."""
    with connect(url, key) as client:
        probe = probe or cast(Any, client.job(job)["result"] or {}).get("best_probe")
        options = ResultOptions(
            probe=probe, split=split, changed=changed, sort=sort, include="input"
        )
        options |= {"wrong": wrong or None, "flagged": flagged or None}
        if output:
            format: Any = "jsonl" if output.suffix == ".jsonl" else "csv"
            try:
                client.save_results(job, output, format, **options)
            except OSError as error:
                stop(f"cannot write {output}: {error.strerror}")
            return
        leaked = []
        for row in client.results(job, **options):
            (print_json if as_json else _print_row)(row)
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


def revise(
    dataset: Annotated[str, Argument(help="A data set's id, or the job that trained on it.")],
    relabel: Annotated[list[str] | None, Option(help="Repeatable: INDEX=LABEL.")] = None,
    remove: Annotated[list[int] | None, Option(help="Repeatable: an index.")] = None,
    add: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A file of more rows.")
    ] = None,
    label_columns: flags.LabelColumns = None,
    label_separator: flags.LabelSeparator = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Store a corrected copy of a data set, and print its id for `probeserve train`."""
    labels = dict(_relabelling(typed, label_separator) for typed in relabel or [])
    reading = UploadOptions(label_columns=label_columns)
    reading["label_separator"] = None if label_columns else label_separator
    with connect(url, key) as client:
        if dataset.startswith("job_"):
            request = client.job(dataset)["request"]
            if several := request.get("datasets"):
                where = "`probeserve results --json` gives each row's dataset and position"
                stop(f"{dataset} read {', '.join(several)}; name the one to revise ({where})")
            dataset = request.get("dataset") or dataset
        added = read_rows(client, add, reading) if add else None
        revised = client.revise(dataset, relabel=labels, remove=remove, add=added)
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


def _print_row(row: Any) -> None:
    from schemas.texts import plain_text  # pydantic would slow every command's start

    scores = [cell for found in row.get("predictions", {}).values() for cell in shown_scores(found)]
    outcome = scores or ["error", row["error"]["message"]]
    text = plain_text(row.get("text") or row["messages"])
    labels = applying(row.get("labels", row.get("label", [])))
    print_cells(str(row["index"]), ",".join(labels) or "-", *outcome, text)
