"""Leaves a forked service dead, with a job of each kind unfinished."""

from sqlalchemy import update

from store.tables import TaskRecord
from tests.support import candidates, gate
from tests.support.api import make_rows, ok
from tests.support.guards import database_of
from tests.support.projects import make_pool, try_project
from tests.support.tags import SMALL_NETWORK, make_tagged_rows

SETTINGS = {"chunk_rows": 8}


def interrupt(deployment):
    """Kills it mid-fit. A reading and a comparison have some of their chunks, and others wait."""
    api, request = deployment.api, {"positive_label": "zebra", "layers": [0]}
    trained = api.train_probe(make_rows(30), target_fpr=0.2, **request)
    api.calibrate(trained, threshold=1e-9, alias="tone")
    assert api.job(api.start_job(make_rows(20), max_tokens=4, overflow="error"), wait=60)["error"]
    parts = [api.upload(make_rows(20, seed=seed)) for seed in (1, 2)]
    specs = [{"method": name} for name in ("mean", "last", "mass_mean")]
    with gate.closed(deployment, "fitting") as fitting:
        # The first chunk of each job goes before the later chunks of others.
        with gate.closed(deployment, "scoring") as scoring:
            ok(try_project(api, make_pool(24), probe=trained), 201)
            scoring()
            rows = make_rows(6, seed=3), make_rows(4, seed=4)
            ok(candidates.submit(api, trained, "tone", *rows, alias="tone"), 202)
            api.start_job(dataset=None, datasets=parts, specs=specs, alias="new", **request)
        fitting()
        api.start_job(make_tagged_rows(20), specs=SMALL_NETWORK, layers=[0])
        api.start_bulk([trained], make_rows(4, seed=5))
        rate = {"dataset": api.upload(make_rows(10, seed=6)), "target_fpr": 0.2}
        ok(api.post("/v1/jobs/calibrate", json={"probe": trained, **rate}), 202)
        ok(api.post(f"/v1/jobs/{api.start_job(dataset=parts[0])}/cancel"))
        statuses = [job["status"] for job in api.all_of("/v1/jobs")]
        assert statuses[:7] == ["cancelled"] + ["queued"] * 3 + ["running"] * 3, statuses
        for process in deployment.processes:
            process.kill()

    with database_of(deployment) as database, database.begin() as session:
        is_held = TaskRecord.claim_token.is_not(None)
        session.execute(update(TaskRecord).where(is_held).values(lease_ends=0))  # over by any clock
