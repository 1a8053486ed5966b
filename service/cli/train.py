"""`probeserve train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from service.cli.client import (
    DEFAULT_URL,
    AsJson,
    Client,
    Column,
    Encoding,
    Key,
    Sheet,
    Url,
    print_json,
    stop,
)
from service.cli.display import err, print_report, print_warnings, printable


def train(
    file: Annotated[
        Path,
        typer.Argument(exists=True, dir_okay=False, help="CSV, TSV, JSON, JSONL, XLSX or Parquet."),
    ],
    alias: Annotated[str | None, typer.Option(help="A name to give the best probe.")] = None,
    test: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Default: a fifth of FILE.")
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(help="Repeatable. Default: mean, quadratic, covariance.")
    ] = None,
    layer: Annotated[
        list[int] | None, typer.Option(help="Repeatable. Default: the middle one.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Default: the service's first.")] = None,
    task: Literal["classification", "regression"] | None = None,
    recipe: Literal["tuned", "fixed"] = "tuned",
    seeds: Annotated[int, typer.Option(help="How many times each method is fitted.")] = 1,
    max_tokens: int = 512,
    overflow: Literal["truncate", "error", "window"] = "truncate",
    role: Annotated[list[str] | None, typer.Option(help="Repeatable. The turns to pool.")] = None,
    positive_label: Annotated[str | None, typer.Option(help="The class to flag.")] = None,
    target_fpr: Annotated[float | None, typer.Option(help="A false-positive rate to hold.")] = None,
    text_column: Column = None,
    label_column: Column = None,
    split_column: Column = None,
    group_column: Column = None,
    header: Annotated[bool | None, typer.Option(help="Default: detected.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    on_invalid: Literal["error", "skip"] = "error",
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Upload labelled texts, train probes on them, and compare the methods."""
    client = Client(url, key)

    def upload(path: Path) -> str:
        columns = {
            "text_column": text_column,
            "label_column": label_column,
            "split_column": split_column,
            "group_column": group_column,
        }
        dataset = client.upload(
            path, **columns, header=header, encoding=encoding, sheet=sheet, on_invalid=on_invalid
        )
        counts = ", ".join(
            f"{name} {n}" for name, n in list(dataset["labels"]["counts"].items())[:6]
        )
        err.print(
            printable(f"{path.name}: {dataset['num_rows']} rows; labels {counts}"), soft_wrap=True
        )
        print_warnings(dataset["warnings"])
        return dataset["id"]

    job = client.post(
        "/jobs/train",
        dataset=upload(file),
        test_dataset=test and upload(test),
        specs=[{"method": name} for name in method or []],
        layers=layer,
        model=model,
        task=task,
        recipe=recipe,
        num_seeds=seeds,
        max_tokens=max_tokens,
        overflow=overflow,
        roles=role,
        positive_label=positive_label,
        target_fpr=target_fpr,
        alias=alias,
    )
    show_outcome(follow(client, job), as_json)


def follow(client: Client, job: Any) -> Any:
    columns = ("{task.description:<10}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    try:
        with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bars:
            bar, stage = bars.add_task("queued", total=None), "queued"
            while job["status"] in ("queued", "running"):
                progress = job["progress"]
                if progress["stage"] != stage:  # each stage has its own pace
                    bars.reset(bar, description=(stage := progress["stage"]))
                bars.update(bar, completed=progress["done"], total=progress["total"] or None)
                job = client.get(f"/jobs/{job['id']}", wait=0.5)
    except KeyboardInterrupt:
        stop(f"the job goes on; see `probeserve jobs {job['id']}`, or add --cancel", 130)
    return job


def show_outcome(job: Any, as_json: bool) -> None:
    if as_json:
        print_json(job)
    if job["status"] != "succeeded":
        stop(
            f"{job['id']} failed: {job['error']['message']}"
            if job["error"]
            else f"{job['id']} was cancelled"
        )
    if not as_json:
        print_report(job)
