"""`probeserve calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from probeserve.client.connection import DEFAULT_URL
from probeserve.types import CalibrateOptions, Promote, UploadOptions
from service.cli import flags
from service.cli.calls import connect
from service.cli.file_flags import ALL, with_file_flags
from service.cli.files import upload, upload_traffic
from service.cli.train import follow


@with_file_flags(ALL)
def calibrate(
    context: Context,
    probe: Annotated[str, Argument(help="An id or an alias.")],
    file: Annotated[
        Path | None,
        Argument(exists=True, dir_okay=False, help="Harmless traffic, or rows with their tags."),
    ] = None,
    target_fpr: Annotated[float | None, Option(help="The share of FILE to flag.")] = None,
    review_fpr: Annotated[
        float | None, Option(help="The share to flag or to send for review.")
    ] = None,
    target_recall: flags.TargetRecall = None,
    threshold: Annotated[
        float | None, Option(help="A probability, in place of FILE and the rate.")
    ] = None,
    review_threshold: float | None = None,
    alias: Annotated[str | None, Option(help="A name to give the new probe.")] = None,
    promote: Annotated[
        Promote | None, Option(help="When the alias moves. Default: always.")
    ] = None,
    positive_label: Annotated[
        str | None, Option(help="The class to flag if the probe has none, or one category.")
    ] = None,
    overflow: flags.Overflow = None,
    role: flags.Role = None,
    labelled: Annotated[bool | None, Option(help="Default: if labels are found.")] = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Copy a probe with a new threshold, set on your own harmless traffic or tagged rows."""
    num_aims = sum(aim is not None for aim in (target_fpr, target_recall, threshold))
    if num_aims != 1 or (file is None) == (threshold is None):
        raise BadParameter("give FILE and --target-fpr or --target-recall, or only --threshold")
    reading = flags.options_in(context, UploadOptions)
    with connect(url, key) as client:
        dataset = None
        if file and target_recall is None:
            dataset = upload_traffic(client, file, reading, client.probe(probe)["labels"])
        elif file:  # its tags may be CoNLL in a .txt
            dataset = upload(client, file, reading)
        options = flags.options_in(context, CalibrateOptions) | {"roles": role or None}
        job = client.submit_calibration(probe, dataset, **options)
        follow(client, job["id"], as_json)
