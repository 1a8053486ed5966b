import asyncio
from types import SimpleNamespace

import pytest

from probeserve.errors import Unavailable
from schemas.batches import BatchReply, ScoreItem, Work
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

    async def present(*_):
        return ["one"]

    async def score(model, batch, worker):
        if batch.items[0].content == "first":
            raise error
        return BatchReply(outcomes=[RESULT])

    async def call():
        workers = SimpleNamespace(workers=present, score=score)
        batcher = Batcher(workers, "model", Settings(), Metrics())
        items = [ScoreItem(probes=[], content=text) for text in ("first", "second")]
        calls = [batcher.score([item], [1], "texts") for item in items]
        return await asyncio.gather(*calls, return_exceptions=True)

    assert asyncio.run(call()) == [error, error if spreads else ([RESULT], 0)]


@pytest.mark.parametrize(("seconds_per_token", "waits"), [(5, True), (0, False)])
def test_a_text_waits_for_its_busy_worker_only_if_reading_it_again_takes_longer(
    seconds_per_token, waits
):
    sent_to = []

    async def present(*_):
        return ["one", "two"]

    async def score(model, batch, worker):
        sent_to.append(worker)
        await asyncio.sleep(0.3 if len(sent_to) == 2 else 0)
        work = Work(num_tokens=1, tokenizer_seconds=0, model_seconds=seconds_per_token)
        return BatchReply(outcomes=[RESULT], work=work)

    async def call():
        batcher = Batcher(SimpleNamespace(workers=present, score=score), "", Settings(), Metrics())

        def send(end):
            return batcher.score([ScoreItem(probes=[], content="a" * 64 + end)], [8], "texts")

        await send("")
        await asyncio.gather(send("b"), send("c"))

    asyncio.run(call())
    assert (sent_to[1] == sent_to[0], sent_to[2] == sent_to[0]) == (True, waits)
