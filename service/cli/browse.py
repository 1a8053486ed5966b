"""`probeserve jobs`, `probes` and `export`."""

from pathlib import Path
from typing import Annotated, Any, cast
from urllib.parse import quote

from typer import Argument, BadParameter, Option, echo

from probeserve.client.connection import DEFAULT_URL
from service.cli import flags
from service.cli.calls import connect, stop
from service.cli.display import figure, layers_of, out, print_json, print_table
from service.cli.heads import HEADS
from service.cli.train import follow

Limit = Annotated[int, Option(min=1, max=1000, help="How many to list, newest first.")]


def jobs(
    job: Annotated[str | None, Argument(help="A job to wait for and report on.")] = None,
    cancel: Annotated[bool, Option("--cancel", help="Cancel that job.")] = False,
    status: Annotated[str | None, Option(help="List only jobs with this status.")] = None,
    limit: Limit = 20,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """List jobs, or follow or cancel one."""
    if cancel and not job:
        raise BadParameter("name the job to cancel")
    with connect(url, key) as client:
        if job and not cancel:
            follow(client, job, as_json)
            return
        listing = {"status": status, "limit": limit, "summary": None if as_json else True}
        reply = client.cancel(job) if job else client.get("/v1/jobs", **listing)
    if as_json:
        print_json(reply)
        return
    shown = [reply] if job else cast(Any, reply)["data"]
    rows = ([j["id"], j["kind"], _state(j), j["created_at"][:16].replace("T", " ")] for j in shown)
    print_table(["id", "kind", "status", "created (UTC)"], rows)


def probes(
    probe: Annotated[str | None, Argument(help="An id or an alias, whose card to show.")] = None,
    job: Annotated[str | None, Option(help="List only this job's probes.")] = None,
    limit: Limit = 20,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """List probes, or show one's card."""
    with connect(url, key) as client:
        listing = {"job": job, "limit": limit}
        reply: Any = client.probe(probe) if probe else client.get("/v1/probes", **listing)
        aliases = [] if probe or as_json else list(client.aliases())
    if as_json:
        print_json(reply)
    elif probe:
        out.print_json(data=reply, ensure_ascii=True)
    else:
        rows = []
        for card in reply["data"]:
            names = " ".join(alias["name"] for alias in aliases if alias["probe"] == card["id"])
            test = figure(card["test"], HEADS[card["task"]].metrics[0])
            rows.append([card["id"], names, card["method"], layers_of(card), test])
        print_table(["id", "alias", "method", "layer", "test"], rows)


def export(
    probe: Annotated[str, Argument(help="An id or an alias.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: ID.safetensors.")
    ] = None,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """Save a probe as a file that another deployment can import."""
    with connect(url, key) as client:
        probe_id = client.probe(probe)["id"]
        path = output or Path(f"{quote(probe_id, safe='')}.safetensors")
        try:
            client.export(probe_id, path)
        except OSError as error:
            stop(f"cannot write {path}: {error.strerror}")
    if as_json:
        print_json({"probe": probe_id, "path": str(path)})
    else:
        echo(path)


def _state(job: Any) -> str:
    is_running = job["status"] == "running"
    return "{stage} {done}/{total}".format(**job["progress"]) if is_running else job["status"]
