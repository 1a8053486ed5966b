"""`probeserve aliases`."""

from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from probeserve import Client
from probeserve.client.bodies import route
from probeserve.client.connection import DEFAULT_URL
from service.cli import flags
from service.cli.calls import connect
from service.cli.display import minute_of, print_json, print_table, print_warnings, say


def aliases(
    name: Annotated[str | None, Argument(help="An alias, whose events to list.")] = None,
    to: Annotated[str | None, Option("--set", help="Point it at this probe.")] = None,
    roll_back: Annotated[
        bool, Option("--roll-back", help="Point it at its previous probe.")
    ] = False,
    expected_probe: Annotated[
        str | None, Option(help="Move it only if it points at this probe.")
    ] = None,
    limit: Annotated[int, Option(min=1, max=1000, help="How many to list.")] = 100,
    url: flags.Url = DEFAULT_URL,
    key: flags.Key = None,
    as_json: flags.AsJson = False,
) -> None:
    """List aliases, list one's events, or move one."""
    is_move = to is not None or roll_back
    if to is not None and roll_back:
        raise BadParameter("give --set or --roll-back, not both")
    if is_move and not name:
        raise BadParameter("name the alias to move")
    if expected_probe is not None and not is_move:
        raise BadParameter("--expected-probe needs --set or --roll-back")
    with connect(url, key) as client:
        if name and is_move:
            _move(client, name, to, expected_probe, as_json)
        else:
            _list(client, name, limit, as_json)


def _move(client: Client, name: str, to: str | None, expected: str | None, as_json: bool) -> None:
    if to is None:
        alias = client.roll_back(name, expected_probe=expected)
    else:
        alias = client.set_alias(name, to, expected_probe=expected)
    if as_json:
        print_json(alias)
    else:
        say(f"{name} points at {alias['probe']}")
        print_warnings(alias.get("warnings", []))


def _list(client: Client, name: str | None, limit: int, as_json: bool) -> None:
    page = client.get(route("aliases", name, "events") if name else route("aliases"), limit=limit)
    if as_json:
        print_json(page)
        return
    if name:
        print_table(["at (UTC)", "action", "id", "job"], map(_event_cells, page["data"]))
    else:
        rows = ([one["name"], one["probe"], minute_of(one["updated_at"])] for one in page["data"])
        print_table(["alias", "id", "since (UTC)"], rows)
    if page["next"]:
        say(f"There are more than these {limit}.")


def _event_cells(event: Any) -> list[str]:
    return [minute_of(event["at"]), event["action"], event["probe"] or "-", event.get("job", "")]
