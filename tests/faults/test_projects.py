"""A project whose worker dies while it reads, and whose labellers use two API replicas."""

from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support import gate
from tests.support.api import Api, ok
from tests.support.processes import eventually, free_port
from tests.support.projects import Project, make_pool, try_project


def test_a_kill_while_reading_costs_one_try_and_replicas_share_the_labelling(cluster, sql):
    api, rows, port = cluster.api, make_pool(300), free_port()
    replica = cluster.start_api(port)
    with gate.closed(cluster, "evaluating") as wait:  # the features are stored by then
        made = ok(try_project(api, rows), 201)
        wait()
        cluster.workers["jobs"].child.kill()
    ours = Project(api, rows, made["id"])
    assert api.job(made["job"])["attempts"] == 2
    stages = "SELECT DISTINCT stage FROM project_vectors WHERE project_id = %s"
    assert sql.execute(stages, [ours.id]).fetchall() == [("features",)]

    with Api(f"http://127.0.0.1:{port}") as other, ThreadPoolExecutor(2) as threads:
        eventually(lambda: other.get("/readyz").is_success, ignoring=[httpx.TransportError])
        theirs = Project(other, rows, ours.id)

        def label(project):
            answered = []
            for _ in range(5):
                answered += (batch := project.next(8))
                project.answer(batch)
            return [one["row"] for one in answered]

        first, second = threads.map(label, [ours, theirs])
        replica.kill()
    found = ours.get()
    assert found["counts"]["num_labelled"] == len({*first, *second}) == len(first + second) > 60
    assert found["is_current"]
