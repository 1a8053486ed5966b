"""`probeserve train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Context, Option

from probeserve import Client, JobFailed, types
from probeserve.client.connection import DEFAULT_URL
from service.cli import flags
from service.cli.calls import connect, stop
from service.cli.display import print_json
from service.cli.file_flags import ALL, with_file_flags
from service.cli.files import check_exist, preview, upload
from service.cli.reports import print_report


@with_file_flags(ALL)
def train(
    context: Context,
    files: Annotated[
        list[Path] | None,
        Argument(
            help="Each is CSV, TSV, JSON, JSONL, XLSX, Parquet, Arrow, CoNLL or a data set's id."
        ),
    ] = None,
    project: Annotated[
        str | None, Option(help="Train on this project's labels, and on any files too.")
    ] = None,
    alias: Annotated[str | None, Option(help="A name to give the best probe.")] = None,
    purpose: Annotated[
        types.Purpose, Option(help="A monitor finds one bad turn at any length.")
    ] = "classify",
    promote: Annotated[types.Promote, Option(help="When the alias moves.")] = "always",
    test: Annotated[Path | None, Option(help="Default: a fifth of each file.")] = None,
    method: Annotated[
        list[str] | None,
        Option(help="Repeatable. Default: several. Those for tags are named token_*."),
    ] = None,
    layer: Annotated[
        list[str] | None, Option(help="Repeatable, or `all`. Default: around the middle.")
    ] = None,
    pool: Annotated[types.Pool, Option(help="The vector that each --method reads.")] = "mean",
    control: Annotated[
        list[str] | None,
        Option(help="Repeatable: shuffled_labels, learning_curve, held_out_dataset."),
    ] = None,
    extras: Annotated[
        bool | None, Option(help="Add attention and blend. On unless --method or --layer is given.")
    ] = None,
    model: Annotated[str | None, Option(help="Default: the service's first.")] = None,
    task: Annotated[
        types.HeadName | None, Option(help="Default: tagging or multi_label if the rows say so.")
    ] = None,
    select_by: Annotated[
        str | None, Option(help="The metric that chooses the best probe, such as exact_f1.")
    ] = None,
    recipe: Literal["tuned", "fixed"] = "tuned",
    seeds: Annotated[int, Option(help="How many times each method is fitted.")] = 1,
    max_tokens: Annotated[int | None, Option(help="Default: 512, or the project's.")] = None,
    overflow: Annotated[
        types.Overflow | None, Option(help="Default: truncate; for a monitor or tags, window.")
    ] = None,
    role: flags.Role = None,
    positive_label: Annotated[str | None, Option(help="The class to flag.")] = None,
    target_fpr: Annotated[float | None, Option(help="The false-positive rate to allow.")] = None,
    target_recall: flags.TargetRecall = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show how the files would be read, and stop.")
    ] = False,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Upload labelled texts, train probes on them, and compare the methods."""
    reading = flags.options_in(context, types.UploadOptions)
    files = files or []
    paths = [*files, test] if test else files
    if not (files or project):
        raise BadParameter("give a file, or --project")
    check_exist(paths)
    if pool != "mean" and not method:
        raise BadParameter("--pool needs a --method")
    layers = _layers(layer or [])
    options = {} if pool == "mean" else {"pool": pool}
    with connect(url, key) as client:
        if dry_run:
            for path in paths:
                preview(client, path, reading, as_json)
            return
        labelled = client.project(project) if project else None
        datasets = [upload(client, file, reading) for file in files]
        request = flags.options_in(context, types.TrainOptions)
        request["test_dataset"] = upload(client, test, reading) if test else None
        request["specs"] = [{"method": name, **options} for name in method] if method else None
        request.update(layers=layers, controls=control or None, roles=role or None, num_seeds=seeds)
        if labelled:
            job = labelled.submit_training(datasets=datasets, **request)
        else:
            job = client.submit_training(datasets if len(files) > 1 else datasets[0], **request)
        follow(client, job["id"], as_json)


def _layers(typed: list[str]) -> list[int] | Literal["all"] | None:
    if typed == ["all"]:
        return "all"
    try:
        return [int(layer) for layer in typed] or None
    except ValueError:
        raise BadParameter("--layer takes whole numbers, or `all` alone") from None


def follow(client: Client, job_id: str, as_json: bool) -> None:
    try:
        job = client.wait(job_id)
    except KeyboardInterrupt:
        stop(f"the job is still running; see `probeserve jobs {job_id}`, or add --cancel", 130)
    except JobFailed as error:
        if as_json:
            print_json(error.job)
        stop(flags.with_flags(vars(error)))
    (print_json if as_json else print_report)(job)
