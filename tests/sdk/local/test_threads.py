"""A watch follows its own call, and disturbs no other."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import torch
from transformers import TextIteratorStreamer

from probeserve import ProbeserveWarning
from tests.support.generating import CHATS, REPLIES, assert_agrees, finished, prompted, writing

pytestmark = pytest.mark.filterwarnings("error::probeserve.ProbeserveWarning")


def elsewhere(function, *args, **kwargs):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args, **kwargs).result()


def in_step(barrier):
    """A stopping criterion under which threads write their tokens in turn."""
    return lambda *_, **__: barrier.wait(60) is None


@pytest.fixture
def calls(tokenizer):
    """The options of a harmful generation and of a harmless one, which are equally long."""
    scripted = (
        writing(tokenizer, [reply], **prompted(tokenizer, [chat]))
        for chat, reply in zip(CHATS, ("so cold rude stale", "so lovely table"), strict=True)
    )
    return [inputs | {"max_new_tokens": 3} for inputs in scripted]


@pytest.fixture
def check(probes, model, tokenizer, calls):
    def check(watch, at, ids, probe=probes[3]):
        texts = finished(tokenizer, [CHATS[at]], calls[at], ids)
        assert_agrees(watch, probe, model, tokenizer, texts)

    return check


def test_a_watch_opened_during_another_threads_call(probes, model, tokenizer, calls, check):
    expected, barrier = model.generate(**calls[0]), threading.Barrier(2)
    with ThreadPoolExecutor(1) as pool:
        pauses = [in_step(barrier), in_step(barrier)]
        other = pool.submit(model.generate, **calls[0], stopping_criteria=pauses)
        other.add_done_callback(lambda _: barrier.abort())
        barrier.wait(60)  # it has chosen its first token
        with probes[3].watch(model, tokenizer) as watch:
            with suppress(threading.BrokenBarrierError):
                for _ in range(5):
                    barrier.wait(60)
            assert torch.equal(other.result(), expected)
            assert watch.predictions == []
            ids = model.generate(**calls[1], stopping_criteria=[watch])
    check(watch, 1, ids)


@pytest.mark.parametrize("more", [{}, {"num_beams": 2}, {"guidance_scale": 2.0}], ids=str)
@pytest.mark.parametrize("is_listed", [True, False])
def test_another_thread_that_calls_first_is_left_alone(
    probes, model, tokenizer, calls, check, more, is_listed
):
    expected = model.generate(**calls[0], **more)
    calls[1]["max_new_tokens"] = 9  # it ends, so an unlisted watch needs no last token
    with probes[3].watch(model, tokenizer) as watch:
        assert torch.equal(elsewhere(model.generate, **calls[0], **more), expected)
        ids = model.generate(**calls[1], stopping_criteria=[watch] * is_listed)
        elsewhere(model.generate, **calls[0], **more)
    check(watch, 1, ids)


@pytest.mark.parametrize("run", [lambda f, **options: f(**options), elsewhere])
def test_two_watches_in_two_threads(probes, model, tokenizer, calls, check, run):
    barrier = threading.Barrier(2)

    def generate(at):
        with probes[at * 3].watch(model, tokenizer, stop=False) as watch:
            barrier.wait(60)
            ids = run(model.generate, **calls[at], stopping_criteria=[in_step(barrier), watch])
        return watch, at, ids, probes[at * 3]

    with ThreadPoolExecutor(2) as pool:
        for result in list(pool.map(generate, (0, 1))):
            check(*result)
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())


def test_two_tasks_in_one_thread(probes, model, tokenizer, calls, check):
    async def generate(at, barrier):
        with probes[3].watch(model, tokenizer) as watch:
            await barrier.wait()
            ids = await asyncio.to_thread(model.generate, **calls[at] | {"max_new_tokens": 9})
            await barrier.wait()
        return watch, at, ids

    async def both():
        barrier = asyncio.Barrier(2)
        return await asyncio.gather(generate(0, barrier), generate(1, barrier))

    for result in elsewhere(asyncio.run, both()):
        check(*result)


def test_other_blocks_come_and_go_in_the_middle_of_a_pass(probes, model, tokenizer, calls, check):
    probe, own_thread = probes[3], threading.get_ident()
    expected = probe.score(model, tokenizer, REPLIES)

    def others():
        assert probe.score(model, tokenizer, REPLIES) == expected
        with probe.watch(model, tokenizer), probe.steer(model, 2):
            model.generate(**calls[0])

    def interrupt(*_):
        if threading.get_ident() == own_thread:
            elsewhere(others)

    interrupting = model.model.layers[1].register_forward_hook(interrupt)
    with interrupting, probe.watch(model, tokenizer) as watch:
        ids = model.generate(**calls[1], stopping_criteria=[watch])
    check(watch, 1, ids)


@pytest.mark.parametrize("kind", ["watch", "steer"])
def test_a_block_that_ends_as_another_thread_reaches_its_hook(probes, model, tokenizer, kind):
    """Torch lists a module's hooks before it calls them."""
    block = probes[3].watch(model, tokenizer)
    if kind == "steer":
        block = probes[3].steer(model, 1, layer=0)
    block.__enter__()
    module = model if kind == "watch" else model.model.layers[0]
    ending = lambda *_: block.__exit__(None, None, None) or None  # noqa: E731
    ids = torch.tensor([[1, 50, 60]])
    with module.register_forward_pre_hook(ending, prepend=True):
        found = elsewhere(model, ids).logits
    assert torch.equal(found, model(ids).logits)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_streamers_thread(probes, model, tokenizer, calls, check, is_wrapped):
    streamer = TextIteratorStreamer(tokenizer, timeout=60)
    with ThreadPoolExecutor(1) as pool, probes[3].watch(model, tokenizer) as watch:
        criterion = (lambda *args: watch(*args)) if is_wrapped else watch
        call = pool.submit(
            model.generate, **calls[1], streamer=streamer, stopping_criteria=[criterion]
        )
        assert "lovely" in "".join(streamer)
    check(watch, 1, call.result())


def test_a_thread_that_does_not_list_the_watch_is_a_guess(probes, model, tokenizer, calls, check):
    calls[1]["max_new_tokens"] = 9
    with probes[3].watch(model, tokenizer) as watch:
        ids = elsewhere(model.generate, **calls[1])
    with pytest.warns(ProbeserveWarning, match="call_guessed.*stopping_criteria"):
        check(watch, 1, ids)

    for others, why in (([{}, {}], "any of several"), ([{"num_beams": 2}], "beam search")):
        with watch:
            for more in others:
                elsewhere(model.generate, **calls[0], **more)
        with pytest.warns(ProbeserveWarning, match=f"call_unknown.*{why}"):
            assert watch.predictions == []


def test_another_watchs_call_is_never_guessed(probes, model, tokenizer, calls):
    def generate():
        with probes[0].watch(model, tokenizer):
            model.generate(**calls[0])

    with probes[3].watch(model, tokenizer) as watch:
        elsewhere(generate)
    assert watch.predictions == []
