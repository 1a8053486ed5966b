"""What a service shows of all that it has stored. None of it depends on today's date."""

from datetime import UTC, datetime, timedelta

from tests.support.api import ok
from tests.support.guards import decisions, stats

TEXTS = ["warm", "cold coffee but a lovely table 😀", "kind " * 40 + "awful"]
DELETED_ALIAS = "retired"  # no list has it, but its events stay
LOG_START = datetime(2200, 1, 1, tzinfo=UTC)  # every release's decisions are dated from here
_LOG_PERIOD = {"since": LOG_START.isoformat(), "until": (LOG_START + timedelta(days=1)).isoformat()}


def observe(api):
    """Every stored thing as the API shows it, and every probe's scores."""
    lists = {
        f"/v1/{name}": api.all_of(f"/v1/{name}")
        for name in ("datasets", "jobs", "probes", "aliases")
    }
    paths = [f"/v1/datasets/{d['id']}/rows" for d in lists["/v1/datasets"]]
    paths += [f"/v1/jobs/{j['id']}/results" for j in lists["/v1/jobs"] if _has_rows(api, j)]
    aliases = [*(alias["name"] for alias in lists["/v1/aliases"]), DELETED_ALIAS]
    events = (f"/v1/aliases/{name}/events" for name in aliases)
    paths += [path for path in events if api.get(path).is_success]
    lists |= {path: api.all_of(path) for path in paths}
    return {
        "lists": lists,
        "probes": {card["id"]: behaviour(api, card) for card in lists["/v1/probes"]},
        "guards": {guard["name"]: _guard(api, guard) for guard in api.all_of("/v1/guards")},
        "projects": {one["id"]: _project(api, one["id"]) for one in api.all_of("/v1/projects")},
    }


def _has_rows(api, job):
    return api.get(f"/v1/jobs/{job['id']}/results?limit=1").is_success


def behaviour(api, card):
    can, probe = card["capabilities"], card["id"]
    predictions = api.predict(probe, TEXTS[:2], explain=can["explain"])
    predictions += api.predict(probe, TEXTS[2:])
    for prediction in predictions:
        del prediction["probe"]  # an imported probe has a new id
    directions = can["directions"] and ok(api.get(f"/v1/probes/{probe}/directions?k=1"))
    return {"predictions": predictions, "directions": directions}


def _guard(api, guard):
    name = guard["name"]
    log = api.all_of(f"/v1/guards/{name}/decisions")
    pairs = {f"{k}={str(v).lower()}" for one in log for k, v in one["metadata"].items()}
    return {
        "policy": _unworded(guard),
        "decisions": log,
        "by_metadata": {
            pair: [one["id"] for one in decisions(api, name, metadata=pair)]
            for pair in sorted(pairs)
        },
        "stats": _unworded(stats(api, name, **_LOG_PERIOD)),
    }


def _project(api, project_id):
    path = f"/v1/projects/{project_id}"
    project = ok(api.get(path, params={"wait": 100}))
    return {"project": _unworded(project), "rows": api.all_of(f"{path}/rows")}


def _unworded(shown):
    """Its warnings are made as it is read, so a later release may word them otherwise."""
    return shown | {"warnings": [{"code": warning["code"]} for warning in shown["warnings"]]}
