"""Where the batcher sends texts when there are several workers."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest

from schemas.batches import BatchReply, ScoreItem, Work
from schemas.scoring import TextResult
from schemas.settings import Settings
from service.dispatch import affinity
from service.dispatch.batcher import Batcher
from service.http.metrics import Metrics

WORKERS = ["one", "two", "three", "four"]
RESULT = TextResult(num_tokens=1, truncated=False, predictions={})
TEMPLATE = "Say whether the following message from a customer breaks any of our rules. "
EXAMPLE = [{"role": "user", "content": TEMPLATE}, {"role": "assistant", "content": "No."}]
WRAPPERS = {
    "a template": lambda text: TEMPLATE + text,
    "a long template": lambda text: TEMPLATE * 40 + text,
    "an example turn": lambda text: [*EXAMPLE, {"role": "user", "content": text}],
    "a text part": lambda text: [{"role": "user", "content": [{"type": "text", "text": text}]}],
}


def workers_of(*rounds):
    """Of each text. Those of one round are sent at once, by as many callers."""
    sent_to = {}

    async def present(*_):
        return WORKERS

    async def score(model, batch, worker):
        sent_to.update((id(item), worker) for item in batch.items)
        work = Work(num_tokens=1, tokenizer_seconds=0, model_seconds=5)  # so worth a wait
        return BatchReply(outcomes=[RESULT] * len(batch.items), work=work)

    async def call():
        batcher = Batcher(SimpleNamespace(workers=present, score=score), "", Settings(), Metrics())
        for own in items:
            await asyncio.gather(*(batcher.score([item], [8], "texts") for item in own))

    items = [[ScoreItem(probes=[], content=content) for content in own] for own in rounds]
    asyncio.run(call())
    return [[sent_to[id(item)] for item in own] for own in items]


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_texts_that_open_alike_spread_and_each_keeps_its_worker_as_it_grows(wrap):
    def texts(words):
        return [wrap(f"Customer {at} says" + " more" * words) for at in range(12)]

    _, first, *later = workers_of([wrap("Hello")], *map(texts, (0, 1, 2, 9, 9, 30, 31, 200)))
    assert set(first) == set(WORKERS)
    assert later == [first] * len(later)


def test_a_template_that_was_scored_alone_does_not_hold_all_that_follow():
    _, found = workers_of([TEMPLATE], [f"{TEMPLATE}{at:02}" for at in range(24)])
    assert max(Counter(found).values()) <= 10


def test_a_conversation_keeps_its_worker_when_a_reply_is_written_again():
    replies = ([*EXAMPLE[:1], {"role": "assistant", "content": text}] for text in "abc")
    assert len({worker for (worker,) in workers_of([EXAMPLE[:1]], *([r] for r in replies))}) == 1


def test_api_processes_agree_on_a_conversation_that_each_sees_in_part():
    chats = [[{"role": "user", "content": f"Question {at}"}] for at in range(8)]
    firsts = workers_of(*([chat] for chat in chats))
    assert workers_of(*([chat + EXAMPLE[1:]] for chat in reversed(chats))) == firsts[::-1]


def test_only_so_many_texts_are_remembered(monkeypatch):
    monkeypatch.setattr(affinity, "_MOST_TEXTS", 100)
    router = affinity.AffinityRouter(seconds=60)
    for at in range(500):
        for content in (f"{TEMPLATE}{at}", f"{at} {TEMPLATE}"):
            router.route(ScoreItem(probes=[], content=content), WORKERS)
    assert max(len(router._openings), sum(map(len, router._texts.values()))) <= 100
