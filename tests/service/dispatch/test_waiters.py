import asyncio

import pytest
from sqlalchemy import event

from probeserve.errors import NotFound, Overloaded
from schemas.training import TrainRequest
from service.dispatch.waiters import Waiters
from store import jobs
from store.database import engine_of
from store.tables import DatasetRecord


def test_a_thousand_waiters_share_one_poll_and_each_hears_of_its_own_job(database):
    with database.begin() as session:
        session.add(DatasetRecord(id="ds", num_rows=1, labels={}, warnings=[]))
        ending, lasting = (
            jobs.submit_training(session, TrainRequest(dataset="ds")).id for _ in "ab"
        )
    statements = []
    event.listen(engine_of(database), "before_cursor_execute", lambda *_: statements.append(1))

    async def call():
        waiters = Waiters(database, most=1001)
        with pytest.raises(NotFound):
            await waiters.wait("job_none", 60)
        assert (await waiters.wait(lasting, 0.05)).status == "queued"
        calls = [asyncio.create_task(waiters.wait(j, 60)) for j in [lasting] + [ending] * 1000]
        await asyncio.sleep(0.3)
        with pytest.raises(Overloaded):
            await waiters.wait(ending, 60)
        with database.begin() as session:
            jobs.cancel(session, ending)
        assert {job.status for job in await asyncio.gather(*calls[1:])} == {"cancelled"}
        assert (calls[0].done(), len(waiters)) == (False, 1)

    asyncio.run(call())
    assert len(statements) < 100
