import asyncio
from types import SimpleNamespace

import pytest

from probeserve.errors import Unavailable
from schemas.batches import BatchReply, ScoreItem
from schemas.scoring import TextResult
from schemas.settings import Settings
from service.dispatch.batcher import Batcher
from service.http.metrics import Metrics

RESULT = TextResult(num_tokens=1, truncated=False, predictions={})


@pytest.mark.parametrize(
    ("code", "spreads"),
    [("score_timeout", False), ("worker_lost", False), ("no_worker", True)],
)
def test_a_failed_batch_takes_waiting_callers_along_only_in_an_outage(code, spreads):
    error = Unavailable(code, "")

    async def count_workers(*_):
        return 1

    async def score(model, batch):
        if batch.items[0].content == "first":
            raise error
        return BatchReply(outcomes=[RESULT])

    async def call():
        workers = SimpleNamespace(count_workers=count_workers, score=score)
        batcher = Batcher(workers, "model", Settings(), Metrics())
        items = [ScoreItem(probes=[], content=text) for text in ("first", "second")]
        calls = [batcher.score([item], [1], "texts") for item in items]
        return await asyncio.gather(*calls, return_exceptions=True)

    assert asyncio.run(call()) == [error, error if spreads else [RESULT]]
