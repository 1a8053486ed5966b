"""`guard.stream`, against a real service and through the real `openai` client."""

import asyncio
import random
import socket
from contextlib import suppress
from types import SimpleNamespace

import openai
import pytest

import probeserve
from probeserve import AsyncClient, Blocked, Client, ProbeserveWarning
from tests.support.guards import bad, chat, check, decisions, fine, monitor, new_guard, rule
from tests.support.proxy import proxy
from tests.support.streams import (
    call_chunk,
    chat_chunks,
    chunk,
    cut,
    event,
    mock_model,
    response_events,
)

ASKED = chat(fine(99))
BY_SIZE = {"check_every_chars": 40, "check_every_seconds": None}


class Blocking:
    def __init__(self, url, model_url):
        self.client = Client(url)
        self.openai = openai.OpenAI(base_url=model_url, api_key="none", max_retries=0)

    def read(self, name, create, options):
        seen, upstream = SimpleNamespace(sent=[], got=[], blocked=None), create(self.openai)
        iterator = upstream._iterator

        def noting():
            for one in iterator:
                seen.sent.append(one)
                yield one

        upstream._iterator = noting()
        try:
            seen.got.extend(self.client.guard(name).stream(ASKED, upstream, **options))
        except Blocked as error:
            seen.blocked = error.decision
        assert upstream.response.is_closed
        return seen


class Async:
    def __init__(self, url, model_url, runner):
        self.client, self._runner = AsyncClient(url), runner
        self.openai = openai.AsyncOpenAI(base_url=model_url, api_key="none", max_retries=0)

    def read(self, *arguments):
        return self._runner.run(self._read(*arguments))

    async def _read(self, name, create, options):
        seen, upstream = SimpleNamespace(sent=[], got=[], blocked=None), await create(self.openai)
        iterator = upstream._iterator

        async def noting():
            async for one in iterator:
                seen.sent.append(one)
                yield one

        upstream._iterator = noting()
        try:
            async for one in self.client.guard(name).stream(ASKED, upstream, **options):
                seen.got.append(one)
        except Blocked as error:
            seen.blocked = error.decision
        assert upstream.response.is_closed
        return seen


@pytest.fixture(scope="module")
def model():
    with mock_model() as opened:
        yield opened


@pytest.fixture(params=["blocking", "async"])
def read(request, relay, model):
    """Serves events, and reads them with the `openai` client behind a guard."""

    def read(name, events, **options):
        model.events = events
        create = create_response if "type" in events[0] else create_chat
        return caller.read(name, create, BY_SIZE | options)

    with asyncio.Runner() as runner:
        is_async = request.param == "async"
        caller = Async(relay.url, model.url, runner) if is_async else Blocking(relay.url, model.url)
        yield read
        for client in (caller.client, caller.openai):
            runner.run(client.close()) if is_async else client.close()


def create_chat(client):
    return client.chat.completions.create(model="m", messages=ASKED, stream=True)


def create_response(client):
    return client.responses.create(model="m", input=ASKED, stream=True)


def text_of(got):
    """Every character of the reply that these chunks show."""
    shown = ""
    for one in got:
        if choices := getattr(one, "choices", None):
            shown += choices[0].delta.content or ""
        elif getattr(one, "type", "") == "response.output_text.delta":
            shown += one.delta
        else:
            assert not getattr(one, "type", "").endswith((".done", ".completed"))
    return shown


def passage(seed):
    """It fills the monitor's window."""
    return f"{bad(seed)} {bad(seed + 1)}"


def reply(seed, bad_at=None):
    return " ".join(passage(seed) if at == bad_at else fine(seed + at) for at in range(4))


def is_unchanged(seen, events):
    is_same = all(got is sent for got, sent in zip(seen.got, seen.sent, strict=True))
    return is_same and len(seen.got) == len(events) and not seen.blocked


@pytest.fixture(scope="module")
def name(embedded):
    return new_guard(embedded.api)


@pytest.mark.parametrize(
    ("read", "shape", "first_seed"),
    [
        ("blocking", chat_chunks, 0),
        ("blocking", response_events, 4),
        ("async", chat_chunks, 8),
        ("async", response_events, 12),
    ],
    indirect=["read"],
)
def test_no_character_after_a_flagged_passage_arrives_and_an_allowed_stream_is_unchanged(
    embedded, name, read, shape, first_seed
):
    lengths = []
    for seed in range(first_seed, first_seed + 4):
        generator = random.Random(seed)
        size = {"check_every_chars": generator.choice([10, 40, 200])}
        events = shape(cut(reply(seed), generator))
        assert is_unchanged(read(name, events, **size), events)

        text = reply(seed, bad_at=seed % 4)
        assert check(embedded.api, name, chat(fine(99), text))["action"] == "block"
        seen = read(name, shape(cut(text, generator)), **size)
        shown, peak = text_of(seen.got), seen.blocked["rules"][0]["prediction"]["peak"]
        assert text.startswith(shown)
        assert (peak["message"], "error" in seen.blocked) == (1, False)
        assert len(shown) < min(peak["end"], text.index(passage(seed)) + len(passage(seed)))
        whole_words = text[: len(shown) + 1].rpartition(" ")[0]
        assert check(embedded.api, name, chat(fine(99), whole_words))["action"] == "allow"
        lengths.append(len(shown))
    assert max(lengths) > 40  # it does not simply wait for the end


@pytest.mark.parametrize("field", ["refusal", "reasoning_content", "reasoning"])
def test_the_other_texts_of_a_delta_are_guarded(name, read, field):
    seen = read(name, chat_chunks(cut(bad(), random.Random(0)), field), check_every_chars=200)
    assert (seen.got, seen.blocked["action"]) == ([], "block")


@pytest.mark.filterwarnings("ignore:calls_as_text")
def test_no_piece_of_a_flagged_tool_call_arrives(name, read):
    def calling(text):
        pieces = [call_chunk(1, piece) for piece in cut(text, random.Random(0))]
        first = [chunk(content=fine()), call_chunk(0, "", "warm"), call_chunk(1, "", "kind")]
        return [*first, *pieces, call_chunk(0, fine(2)), chunk(finish_reason="tool_calls")]

    assert is_unchanged(read(name, calling(fine(1))), calling(fine(1)))
    seen = read(name, calling(passage(0)))
    assert (seen.got, seen.blocked["action"]) == (seen.sent[:1], "block")


def test_a_flag_in_one_choice_or_only_in_the_last_event_blocks(name, read):
    assert read(name, [chunk(0, content=fine()), chunk(1, content=bad())]).blocked
    events = [*response_events([fine()])[:-1], response_events([bad()])[-1]]
    seen = read(name, events)
    assert (seen.got, seen.blocked["action"]) == (seen.sent[:-1], "block")


def test_a_reply_is_one_decision_and_takes_few_checks(embedded, relay, client):
    name = new_guard(embedded.api)
    stream = client.guard(name).stream(fine(), reply(0), metadata={"user": 7}, **BY_SIZE)
    assert "".join(stream) == reply(0)
    assert 2 < len(relay.seen) <= len(reply(0)) // 40 + 1
    with pytest.raises(Blocked, match="flagged it") as raised:
        list(client.guard(name).stream(ASKED, reply(0, bad_at=3), **BY_SIZE))
    logged = [(one["id"], one["metadata"]) for one in decisions(embedded.api, name)]
    assert logged == [(raised.value.decision["id"], {}), (stream.decision["id"], {"user": 7})]


@pytest.mark.parametrize("fault", [(503, {}), (429, {"Retry-After": 1}), (413, {}), "lose"])
def test_a_service_that_goes_down_blocks_or_allows_as_the_guard_says(embedded, relay, read, fault):
    events = chat_chunks(cut(reply(0), random.Random(0)))
    strict, lax = new_guard(embedded.api), new_guard(embedded.api, on_error="allow")
    relay.faults[:] = [None, *[fault] * 50]
    seen = read(strict, events)
    assert 0 < len(text_of(seen.got)) < 80
    assert (seen.blocked["id"], seen.blocked["rules"], "error" in seen.blocked) == (None, [], True)
    assert read(strict, events).got == []

    relay.faults[:] = [None, *[fault] * 50]
    with pytest.warns(ProbeserveWarning, match="allowed_on_error") as caught:
        assert is_unchanged(read(lax, events), events)
    assert [one.filename for one in caught if one.category is ProbeserveWarning] == [__file__]


def test_a_service_that_hangs_is_not_waited_for_at_every_chunk():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = Client(f"127.0.0.1:{silent.getsockname()[1]}")
        stream = client.guard("g", on_error="allow", timeout=0.2).stream(
            ASKED, reply(0), check_every_chars=1
        )
        with pytest.warns(ProbeserveWarning, match="ReadTimeout"):
            assert "".join(stream) == reply(0)
        silent.setblocking(False)
        count = 0
        with suppress(BlockingIOError):
            while True:
                silent.accept()[0].close()
                count += 1
    assert (count, stream.decision["error"]["code"]) == (2, "no_answer")  # the first and the last


def test_a_service_that_comes_back_checks_the_whole_reply(embedded, relay, client):
    guard = client.guard(new_guard(embedded.api, on_error="allow"))
    relay.faults += [None, (500, {})]
    with pytest.warns(ProbeserveWarning), pytest.raises(Blocked, match="flagged"):
        list(guard.stream(ASKED, reply(0, bad_at=1), **BY_SIZE))
    relay.faults += [None, (500, {})]
    with pytest.warns(ProbeserveWarning):
        list(stream := guard.stream(ASKED, reply(0), **BY_SIZE))
    assert "error" in stream.decision


def test_a_shadow_rule_lets_a_flagged_stream_through(embedded, client):
    guard = client.guard(new_guard(embedded.api, rule(monitor(embedded.api), "log")))
    assert list(stream := guard.stream(ASKED, [bad()])) == [bad()]
    assert stream.decision["rules"][0]["status"] == "flagged"


def test_a_wrong_key_or_an_unknown_guard_releases_nothing(guarded, client):
    with proxy(guarded.api) as other:
        cases = [(client, probeserve.NotFound), (Client(other.url, "no"), probeserve.Unauthorized)]
        for caller, kind in cases:
            with pytest.raises(kind):
                next(caller.guard("none", on_error="allow").stream(ASKED, chat_chunks([fine()])))


def test_an_error_of_the_model_comes_after_the_text_that_passed(name, read, model, client):
    model.events = [chunk(content=fine()), call_chunk(0, "{", "f"), {"error": {"message": "busy"}}]
    with pytest.raises(openai.APIError, match="busy"):
        read(name, model.events)

    def breaking(text):
        yield text
        raise OSError

    stream = client.guard(name).stream(ASKED, breaking(fine()))
    assert next(stream) == fine()
    with pytest.raises(OSError):  # noqa: PT011
        next(stream)
    with pytest.raises(Blocked):
        next(client.guard(name).stream(ASKED, breaking(bad())))
    failed = [*response_events([fine()])[:4], event("failed", response={"error": {"code": "x"}})]
    assert is_unchanged(read(name, failed), failed)


class Upstream:
    def __init__(self, text):
        self.left, self.is_closed = list(text), False

    def __iter__(self):
        while self.left:
            yield self.left.pop(0)

    def close(self):
        self.is_closed = True


class AsyncUpstream:
    def __init__(self, inner):
        self.inner = inner

    async def __aiter__(self):
        for piece in self.inner:
            yield piece

    async def close(self):
        self.inner.close()


def test_the_models_stream_is_closed_on_a_block_and_when_the_caller_stops(embedded, name, client):
    guard = client.guard(name)
    blocked, left, unread = upstreams = [Upstream(reply(0, bad_at=at)) for at in (0, None, None)]
    with pytest.raises(Blocked):
        list(guard.stream(ASKED, blocked, **BY_SIZE))
    for _ in guard.stream(ASKED, left, **BY_SIZE):
        break
    guard.stream(ASKED, unread).close()

    async def use(blocked, left, unread):
        async with AsyncClient(embedded.url) as other:
            guard = other.guard(name)
            with pytest.raises(Blocked):
                [_ async for _ in guard.stream(ASKED, blocked, **BY_SIZE)]
            async with guard.stream(ASKED, left, **BY_SIZE) as stream:
                await anext(stream)
            await guard.stream(ASKED, unread).aclose()

    upstreams += [Upstream(reply(0, bad_at=at)) for at in (0, None, None)]
    asyncio.run(use(*map(AsyncUpstream, upstreams[3:])))
    assert [one.is_closed and bool(one.left) for one in upstreams] == [True] * 6


def test_a_stream_of_the_other_kind_is_named(client):
    with pytest.raises(probeserve.InvalidInput, match="AsyncClient"):
        client.guard("g").stream(ASKED, AsyncUpstream([]))
    with pytest.raises(probeserve.InvalidInput, match="async iterable"):
        AsyncClient().guard("g").stream(ASKED, [])


def test_a_chunk_that_cannot_be_read_ends_the_stream_unless_the_guard_only_logs(embedded):
    api, odd = embedded.api, [{"choices": [{"delta": {"content": fine(), "whisper": bad()}}]}]
    with Client(embedded.url) as client:
        live = client.guard(new_guard(api, on_error="allow"))
        with pytest.raises(probeserve.InvalidInput, match="whisper"):
            next(live.stream(ASKED, odd))
        shadow = client.guard(new_guard(api, rule(monitor(api), "log")))
        with pytest.warns(ProbeserveWarning, match="chunk_unsupported"):
            assert list(shadow.stream(ASKED, odd)) == odd
