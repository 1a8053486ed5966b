"""`probeserve jobs`, `probes` and `export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from probeserve.probes.heads import make_head
from service.cli.client import DEFAULT_URL, AsJson, Client, Key, Url, print_json, segment, stop
from service.cli.display import figure, out, print_table
from service.cli.train import follow, show_outcome

Limit = Annotated[int, typer.Option(min=1, max=1000, help="How many to list, newest first.")]


def jobs(
    job: Annotated[str | None, typer.Argument(help="A job to wait for and report on.")] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel that job.")] = False,
    status: Annotated[str | None, typer.Option(help="List only jobs with this status.")] = None,
    limit: Limit = 20,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List jobs, or follow or cancel one."""
    if cancel and not job:
        raise typer.BadParameter("name the job to cancel")
    client = Client(url, key)
    if job and not cancel:
        show_outcome(follow(client, client.get(f"/jobs/{segment(job)}")), as_json)
        return
    reply = (
        client.post(f"/jobs/{segment(job)}/cancel")
        if job
        else client.get("/jobs", status=status, limit=limit)
    )
    if as_json:
        print_json(reply)
        return
    rows = (
        [j["id"], j["kind"], _state(j), j["created_at"][:16].replace("T", " ")]
        for j in reply.get("data", [reply])
    )
    print_table(["id", "kind", "status", "created (UTC)"], rows)


def probes(
    probe: Annotated[
        str | None, typer.Argument(help="An id or an alias, whose card to show.")
    ] = None,
    limit: Limit = 20,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List probes, or show one's card."""
    client = Client(url, key)
    reply = client.get(f"/probes/{segment(probe)}") if probe else client.get("/probes", limit=limit)
    if as_json:
        print_json(reply)
    elif probe:
        out.print_json(data=reply, ensure_ascii=True)
    else:
        aliases = list(client.items("/aliases"))
        rows = (
            [
                card["id"],
                " ".join(alias["name"] for alias in aliases if alias["probe"] == card["id"]),
                card["method"],
                card["layers"][0],
                figure(card["test"], make_head(card["task"], card["labels"]).metrics[0]),
            ]
            for card in reply["data"]
        )
        print_table(["id", "alias", "method", "layer", "test"], rows)


def export(
    probe: Annotated[str, typer.Argument(help="An id or an alias.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: ID.safetensors.")
    ] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Save a probe as a file that another deployment can import."""
    client = Client(url, key)
    probe_id = segment(client.get(f"/probes/{segment(probe)}")["id"])
    path = output or Path(f"{probe_id}.safetensors")
    try:
        path.write_bytes(client.call("GET", f"/probes/{probe_id}/export").content)
    except OSError as error:
        stop(f"cannot write {path}: {error.strerror}")
    if as_json:
        print_json({"probe": probe_id, "path": str(path)})
    else:
        typer.echo(path)


def _state(job: Any) -> str:
    return (
        "{stage} {done}/{total}".format(**job["progress"])
        if job["status"] == "running"
        else job["status"]
    )
