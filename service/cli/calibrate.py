"""`probeserve calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from probeserve.client.connection import DEFAULT_URL
from probeserve.types import CalibrateOptions, Promote, UploadOptions
from service.cli import flags
from service.cli.calls import connect
from service.cli.files import upload, upload_traffic
from service.cli.train import follow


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
    text_column: flags.Column = None,
    response_column: flags.ResponseColumn = None,
    label_column: flags.Column = None,
    label_columns: flags.LabelColumns = None,
    label_separator: flags.LabelSeparator = None,
    tags_column: flags.TagsColumn = None,
    tag_names: flags.TagNames = None,
    tag_offsets: flags.TagOffsets = None,
    tag_ends: flags.TagEnds = None,
    tag_text: flags.TagText = None,
    tag_overlaps: flags.TagOverlaps = None,
    labelled: Annotated[bool | None, Option(help="Default: if labels are found.")] = None,
    group_column: flags.Column = None,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Copy a probe with a new threshold, set on your own harmless traffic or tagged rows."""
    num_aims = sum(aim is not None for aim in (target_fpr, target_recall, threshold))
    if num_aims != 1 or (file is None) == (threshold is None):
        raise BadParameter("give FILE and --target-fpr or --target-recall, or only --threshold")
    send = upload_traffic if target_recall is None else upload  # tags may be CoNLL in a .txt
    reading = flags.options_in(context, UploadOptions)
    with connect(url, key) as client:
        dataset = send(client, file, reading) if file else None
        options = flags.options_in(context, CalibrateOptions) | {"roles": role or None}
        job = client.submit_calibration(probe, dataset, **options)
        follow(client, job["id"], as_json)
