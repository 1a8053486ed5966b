"""Records what this version stores, for every later one to open: python -m tests.stored.record

Run it when a release changes the schema or the probe file. Never change an existing folder.
"""

import json
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import psycopg

from tests.support.api import make_rows, ok
from tests.support.categories import category_rows
from tests.support.deployments import Deployment
from tests.support.models import save_tiny_model
from tests.support.processes import Postgres, eventually, find_program

TEXTS = ["warm", "cold coffee but a lovely table 😀", "kind " * 40 + "awful"]
SPECS = [
    *({"method": name} for name in ("last", "mean", "mass_mean", "attention", "moment_kernel")),
    *({"method": name, "rank": 4} for name in ("quadratic", "covariance", "signature")),
    {"method": "covariance", "rank": 4, "normalize": "sqrt"},
    {"method": "bhattacharyya", "dimensions": 4, "landmarks": 16},
    {"method": "rfm", "landmarks": 16},
    {"method": "rolling", "window": 4},
    {"method": "quadratic", "rank": 4, "pool": "last"},
    {"method": "rfm", "landmarks": 16, "pool": "last"},
    {"method": "blend"},
]


def fill(api):
    rows = make_rows(30)
    first = api.train(rows, specs=SPECS, alias="tone", positive_label="zebra", target_fpr=0.2)
    three = make_rows(30, labels=("zebra", "apple", "mango"))
    api.train(three, specs=[SPECS[6]], recipe="fixed", max_tokens=16, overflow="window")
    api.train([row | {"label": at / 7} for at, row in enumerate(rows)], task="regression")
    chats = [{"messages": [{"role": "user", "content": r.pop("text")}], **r} for r in make_rows(30)]
    api.train(chats, roles=["user"])
    spanned = {"add": [rows[0] | {"span": {"start": 4, "end": 12}}], "remove": [1]}
    revised = ok(api.post(f"/v1/datasets/{first['request']['dataset']}/revise", json=spanned), 201)
    api.train(dataset=revised["id"], specs=[SPECS[3], SPECS[-1]], layers=[1, 3])
    lines = (f"{row['text']},{'|'.join(row['labels'])}" for row in category_rows(30))
    moods = ok(api.upload_file("\n".join(["text,label", *lines]), label_separator="|"), 201)["id"]
    unknown = {"relabel": {0: {"rude": False, "warm": None}}}
    moods = ok(api.post(f"/v1/datasets/{moods}/revise", json=unknown), 201)["id"]
    api.train(dataset=moods, specs=[SPECS[1], SPECS[-1]])
    monitor = api.train(dataset=moods, specs=[SPECS[11]], purpose="monitor")["result"]["best_probe"]
    api.calibrate(monitor, category_rows(12, seed=1), target_fpr=0.2, review_fpr=0.4)
    ok(api.put("/v1/aliases/tone", json={"probe": first["result"]["probes"][6]["id"]}))
    api.finished(api.start_bulk(["tone"], [*rows[:4], {"text": "\x04", "id": "no tokens"}]))


def observe(api):
    """Every stored thing as the API shows it, and every probe's scores."""
    lists = {
        f"/v1/{name}": api.all_of(f"/v1/{name}")
        for name in ("datasets", "jobs", "probes", "aliases")
    }
    paths = [f"/v1/datasets/{d['id']}/rows" for d in lists["/v1/datasets"]]
    paths += [f"/v1/jobs/{j['id']}/results" for j in lists["/v1/jobs"] if _has_rows(api, j)]
    lists |= {path: api.all_of(path) for path in paths}
    probes = {card["id"]: behaviour(api, card) for card in lists["/v1/probes"]}
    return {"lists": lists, "probes": probes}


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


def record(target, postgres):
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(target / "model", Path(scratch) / "model")
        with Deployment(Path(scratch), ["model"], postgres) as deployment:
            fill(deployment.api)
            seen = observe(deployment.api)
            for probe in () if postgres else seen["probes"]:
                exported = deployment.api.get(f"/v1/probes/{probe}/export").content
                (target / "probes" / f"{probe}.safetensors").write_bytes(exported)
        (target / f"{'postgres' if postgres else 'sqlite'}.json").write_text(json.dumps(seen))
        dump(deployment, target)


def interrupt(deployment):
    """Kills it mid-fit, with a job of each kind waiting. On Postgres, a helper holds a fit."""
    api = deployment.api
    api.train(alias="tone", positive_label="zebra")
    if deployment.redis:
        deployment.spawn("worker", "--queue", "jobs")
        eventually(lambda: ok(api.get("/v1/models"))["data"][0]["workers"]["jobs"] == 2)
    rows, specs = make_rows(16, length=2500), [SPECS[3], SPECS[3] | {"heads": 2}, SPECS[1]]
    running = api.start_job(rows, specs=specs, overflow="window")
    eventually(lambda: api.job(running)["progress"]["stage"] == "fitting")
    if deployment.redis:
        with psycopg.connect(deployment.settings["database_url"], autocommit=True) as sql:
            held = "SELECT 1 FROM tasks WHERE kind = 'fit' AND claim_token IS NOT NULL"
            eventually(lambda: sql.execute(held).fetchone())
        for worker in deployment.processes[1:]:
            worker.kill()
    api.start_job(category_rows(30))
    api.start_bulk(["tone"], make_rows(4, seed=1))
    request = {"probe": "tone", "dataset": api.upload(make_rows(10, seed=2)), "target_fpr": 0.2}
    ok(api.post("/v1/jobs/calibrate", json=request), 202)
    assert sum(not job["finished_at"] for job in api.all_of("/v1/jobs")) == 4
    deployment.server.kill()


def record_unfinished(target, model, postgres):
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(model, Path(scratch) / "model")
        with Deployment(Path(scratch), ["model"], postgres, lease_seconds=4) as deployment:
            interrupt(deployment)
        dump(deployment, target)


def dump(deployment, target):
    if url := deployment.settings.get("database_url"):
        command = [find_program("pg_dump"), "--no-owner", "--file", target / "postgres.sql", url]
        subprocess.run(command, check=True)
    else:
        with closing(sqlite3.connect(deployment.folder / "data/probeserve.db")) as database:
            database.execute("VACUUM INTO ?", [str(target / "probeserve.db")])


if __name__ == "__main__":
    folder = Path(__file__).with_name(version("probeserve"))
    unfinished = folder.with_name("unfinished") / folder.name
    (folder / "probes").mkdir(parents=True)
    unfinished.mkdir()
    save_tiny_model("llama", folder / "model")
    with Postgres() as server:
        for database in (None, server):
            record(folder, database)
            record_unfinished(unfinished, folder / "model", database)
