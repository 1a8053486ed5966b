"""`probeserve compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from probeserve.client.connection import DEFAULT_URL
from probeserve.types import CompareOptions, UploadOptions
from service.cli import flags
from service.cli.calls import NOT_PASSED, REFUSED, connect
from service.cli.file_flags import ALL, with_file_flags
from service.cli.files import check_exist, upload_traffic
from service.cli.train import follow


@with_file_flags(ALL)
def compare(
    context: Context,
    probe: Annotated[str, Argument(help="The candidate: an id or an alias.")],
    files: Annotated[
        list[Path], Argument(help="Files or data sets' ids. Unlabelled rows are negatives.")
    ],
    against: Annotated[str, Option(help="The probe that it would replace.")],
    alias: Annotated[str | None, Option(help="A name to move to it, if it passes.")] = None,
    max_recall_drop: Annotated[
        float | None, Option(help="How far recall may fall on each file. Default: 0.05.")
    ] = None,
    equal_fpr: Annotated[
        bool | None, Option(help="Judge recall with the other probe at the candidate's rate.")
    ] = None,
    max_fpr: Annotated[
        float | None, Option(help="On each file. Default: the other probe's rate, plus 0.01.")
    ] = None,
    labelled: Annotated[bool | None, Option(help="Default: if labels are found.")] = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Test a candidate against the probe in use, on each file. Exits with 4 unless it passes."""
    check_exist(files)
    reading = flags.options_in(context, UploadOptions)
    with connect(url, key) as client:
        labels = [label for name in (probe, against) for label in client.probe(name)["labels"]]
        datasets = [upload_traffic(client, path, reading, labels) for path in files]
        options = flags.options_in(context, CompareOptions)
        job_id = client.submit_comparison(probe, against, datasets, **options)["id"]
        follow(client, job_id, as_json)
        result: Any = client.job(job_id)["result"]
    if not result["passed"]:
        raise Exit(NOT_PASSED)
    if alias and not result["promotion"]["moved"]:
        raise Exit(REFUSED)
