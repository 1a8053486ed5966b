"""`probeserve label`."""

import shlex
import uuid
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from probeserve import Client, JobFailed, ProjectHandle, types
from probeserve.client.connection import DEFAULT_URL
from probeserve.errors import Conflict, NotFound, quote
from service.cli import flags
from service.cli.answers import Command
from service.cli.calls import connect, stop
from service.cli.display import say
from service.cli.file_flags import ALL, OF_LABELS, with_file_flags
from service.cli.files import check_exist, upload, upload_traffic
from service.cli.heads import row_labels
from service.cli.labelling import Sitting
from service.cli.projects import RANKING_SECONDS, print_project
from service.cli.train import follow


@with_file_flags(ALL)
def label(
    context: Context,
    project: Annotated[
        str, Argument(help="A name or an id. With --log or --guard, a new one's name.")
    ],
    log: Annotated[
        list[Path] | None, Option(help="Repeatable. The texts to label: a file or a data set's id.")
    ] = None,
    guard: Annotated[str | None, Option(help="Label the texts that this guard has logged.")] = None,
    examples: Annotated[
        list[Path] | None, Option(help="Repeatable. Labelled rows to start from.")
    ] = None,
    probe: Annotated[str | None, Option(help="A probe to start from.")] = None,
    labels: Annotated[
        list[str] | None,
        Option("--label", help="Repeatable: a class. Default: the probe's, or the examples'."),
    ] = None,
    categories: Annotated[
        list[str] | None, Option("--category", help="Repeatable. A text can have several.")
    ] = None,
    positive_label: Annotated[str | None, Option(help="The class to look for.")] = None,
    target_fpr: Annotated[float | None, Option(help="Default: the best F1.")] = None,
    random_share: Annotated[
        float | None, Option(help="Of the rows offered. More narrow the estimate.")
    ] = None,
    model: Annotated[str | None, Option(help="Default: the probe's, or the first.")] = None,
    role: flags.Role = None,
    max_tokens: int | None = None,
    overflow: flags.Overflow = None,
    labeller: Annotated[
        str | None, Option(help="Your name. Rows that you left unanswered come again.")
    ] = None,
    purpose: Annotated[types.Purpose, Option(help="What the train key trains.")] = "classify",
    alias: Annotated[str | None, Option(help="A name for what the train key trains.")] = None,
    labelled: Annotated[
        bool | None, Option(help="Of the log. Default: if labels are found.")
    ] = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
) -> None:
    """Label the rows of a log that teach the most, and train on them."""
    if labels and categories:
        raise BadParameter("give --label or --category, not both")
    request = flags.options_in(context, types.ProjectOptions)
    request.update(labels=labels or categories, roles=role or None, examples=None)
    request["task"] = "multi_label" if categories else None
    request = {name: value for name, value in request.items() if value not in (None, ())}
    reading = flags.options_in(context, types.UploadOptions)
    is_new = bool(log or guard)
    if not is_new and (request or examples or any(one is not None for one in reading.values())):
        raise BadParameter("those flags start a project, which needs --log or --guard")
    if log and not (labels or categories or probe or examples or guard):
        raise BadParameter("a new project needs --examples, --probe, --label or --category")
    check_exist([*(log or []), *(examples or [])])
    labeller = labeller or f"cli-{uuid.uuid4().hex[:8]}"

    with connect(url, key) as client:
        if is_new:
            _check_new(client, project, probe)
            request |= _upload(client, log or [], examples or [], reading, request)
        handle = client.project(project, labeller=labeller, **request)
        command = ["probeserve", "label", handle.id, "--labeller", labeller]
        resume = shlex.join(command if url == DEFAULT_URL else [*command, "--url", url])
        try:
            ending = Sitting(handle).run()
            _sum_up(handle, resume)
        except KeyboardInterrupt:
            stop(f"your answers are saved; to go on, run: {resume}", 130)
        except JobFailed as error:
            stop(f"its rows were not read: {flags.with_flags(vars(error))}")
        if ending is Command.TRAIN:
            job = handle.submit_training(purpose=purpose, alias=alias)
            follow(client, job["id"], as_json=False)


def _check_new(client: Client, name: str, probe: str | None) -> None:
    """Before the uploads, which may be long."""
    if _exists(client, name):
        stop(f"there is a project {quote(name)} already; to go on with it, give only its name")
    if probe:
        client.probe(probe)


def _exists(client: Client, name: str) -> bool:
    try:
        client.project(name)
    except NotFound:
        return False
    except Conflict:  # several have that name
        pass
    return True


def _upload(
    client: Client, log: list[Path], examples: list[Path], reading: Any, request: Any
) -> dict[str, list[str]]:
    """The request's `datasets`, and its `labels` if only the examples name them."""
    given = [upload(client, path, reading | {"labelled": None}) for path in examples]
    if examples and not reading["labelled"]:  # the label flags are then the examples' alone
        reading = reading | dict.fromkeys([*OF_LABELS, "pair_columns"])
    found, labels = {}, request.get("labels", [])
    if "probe" in request and not labels:
        labels = client.probe(request["probe"])["labels"]
    elif given and not labels:
        named = (label for one in given for label in row_labels(client.dataset(one)["labels"]))
        found["labels"] = labels = sorted(set(named))
    traffic = [upload_traffic(client, path, reading, labels) for path in log]
    return found | {"datasets": [*traffic, *given]}


def _sum_up(project: ProjectHandle, resume: str) -> None:
    say("")
    print_project(project.state(RANKING_SECONDS))
    say(f"To go on: {resume}")
    say(f"To train: probeserve train --project {project.id}")
