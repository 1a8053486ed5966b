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

from sqlalchemy import func, select

from store.tables import Base
from tests.stored import filling, interrupting
from tests.stored.filling import SPECS
from tests.stored.observing import TEXTS, behaviour, observe
from tests.support.deployments import Deployment
from tests.support.forks.client import fork_server
from tests.support.guards import database_of
from tests.support.models import save_tiny_model
from tests.support.processes import Postgres, clean_environment, find_program

__all__ = ["SPECS", "TEXTS", "behaviour", "observe"]


def record(target, postgres):
    """Gives the columns that it left empty, as `record_unfinished` does."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(target / "model", Path(scratch) / "model")
        with Deployment(Path(scratch), ["model"], postgres, **filling.SETTINGS) as deployment:
            filling.fill(deployment)
            seen = observe(deployment.api)
            for probe in () if postgres else seen["probes"]:
                exported = deployment.api.get(f"/v1/probes/{probe}/export").content
                (target / "probes" / f"{probe}.safetensors").write_bytes(exported)
        compact = json.dumps(seen, separators=(",", ":"))
        (target / f"{'postgres' if postgres else 'sqlite'}.json").write_text(compact)
        dump(deployment, target)
        return empty_columns(deployment)


def record_unfinished(target, model, postgres):
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(model, Path(scratch) / "model")
        options = {"forked": True, **interrupting.SETTINGS}
        with Deployment(Path(scratch), ["model"], postgres, **options) as deployment:
            interrupting.interrupt(deployment)
        dump(deployment, target)
        return empty_columns(deployment)


def dump(deployment, target):
    if url := deployment.settings.get("database_url"):
        command = [find_program("pg_dump"), "--no-owner", "--file", target / "postgres.sql", url]
        subprocess.run(command, check=True)
    else:
        with closing(sqlite3.connect(deployment.folder / "data/probeserve.db")) as database:
            database.execute("VACUUM INTO ?", [str(target / "probeserve.db")])


def empty_columns(deployment):
    columns = [column for table in Base.metadata.sorted_tables for column in table.columns]
    with database_of(deployment) as database, database() as session:
        return {str(one) for one in columns if not session.scalar(select(func.count(one)))}


if __name__ == "__main__":
    folder = Path(__file__).with_name(version("probeserve"))
    unfinished = folder.with_name("unfinished") / folder.name
    (folder / "probes").mkdir(parents=True)
    unfinished.mkdir()
    save_tiny_model("llama", folder / "model")
    with Postgres() as server, fork_server(clean_environment()):
        for database in (None, server):
            empty = record(folder, database)
            empty &= record_unfinished(unfinished, folder / "model", database)
            assert not empty, f"extend `fill`, which leaves these empty: {sorted(empty)}"
