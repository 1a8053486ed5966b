"""Replies and their responses, with transformers' activations in place of an engine's."""

import asyncio
import json
from itertools import pairwise

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

from probeserve import InvalidInput
from probeserve.probes.pools import MeanPool
from probeserve.vllm.cli import parse
from probeserve.vllm.exchanges import Exchange
from probeserve.vllm.probes import ServedProbes
from probeserve.vllm.replies import Reply, Scorer
from probeserve.vllm.stamping import CHAT, Stamping, current_exchange
from tests.support.vllm.calls import asking, codes, errors, with_reply
from tests.support.vllm.served import rows_from

FINE, BAD = " warm menu kind lunch", " table" + " cold rude stale awful" * 3


def scorer_of(served, *flags):
    settings, _ = parse(["serve", *served.flags(), *flags])
    return Scorer(ServedProbes(settings), served.tokenizer)


@pytest.fixture(scope="module")
def scorer(served):
    return scorer_of(served, "--stop-on", "guard")


def steps_of(served, scorer, prompt, text):
    """What an engine sends at each step: the rows since the last, and the token that it chose."""
    ids = prompt + served.tokenizer.encode(text + "<|endoftext|>", add_special_tokens=False)
    rows = rows_from(served.model, scorer.probes, ids)
    edges = [0, *range(len(prompt), len(ids))]
    return [(rows[a:b].tobytes(), [ids[b]]) for a, b in pairwise(edges)]


def begun(served, scorer, messages, text, max_tokens=None, content=None):
    prompt = served.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    reply = Reply(scorer, prompt, scorer.read(prompt, content or messages), max_tokens)
    return reply, steps_of(served, scorer, prompt, text)


def endings(reply, steps):
    return [reply.take(*step) for step in steps]


def failures(reply):
    return errors({"probes": reply.predictions})


def test_at_every_step_the_scores_are_those_of_the_text_that_has_been_read(served, scorer):
    messages = asking(1, 3)
    reply, steps = begun(served, scorer, messages, FINE)
    for count, step in enumerate(steps):
        assert reply.take(*step) is None
        text = "".join(f" {word}" for word in FINE.split()[:count])
        served.assert_scores(reply.predictions, with_reply(messages, text))
        unread = [] if count == len(steps) - 1 else ["last_token_unread"]
        assert [warning["code"] for warning in reply.warnings] == unread


def test_a_peak_leaves_out_the_space_before_a_reply(served):
    scorer = scorer_of(served, "--probe-roles=moods=assistant")
    reply, steps = begun(served, scorer, asking(1), " rude warm")
    endings(reply, steps)
    assert reply.predictions["moods"]["peak"]["start"] == 1


def test_a_long_reply_is_scored_whole_though_nobody_asks_until_its_end(served, scorer):
    reply, steps = begun(served, scorer, asking(1), FINE * 70)
    assert (set(endings(reply, steps)), failures(reply)) == ({None}, {})
    served.assert_scores(reply.predictions, with_reply(asking(1), FINE * 70))


def test_peaks_that_take_a_search_come_only_at_the_end(served, monkeypatch):
    scorer = scorer_of(served)
    for card in (scorer.probes.by_name["mean"].probe.card, served.probes["mean"].card):
        monkeypatch.setitem(card, "purpose", "monitor")
    reply, steps = begun(served, scorer, asking(1), FINE)
    for step in steps:
        reply.take(*step)
        assert [name for name, own in reply.predictions_so_far.items() if "peak" in own] == [
            "guard",
            "moods",
        ]
    assert "peak" in reply.predictions["mean"]
    served.assert_scores(reply.predictions, with_reply(asking(1), FINE))


def test_roles_of_the_callers_choice(served):
    messages = asking(2, 3)
    reply, steps = begun(served, scorer_of(served, "--probe-roles=mean=user"), messages, FINE)
    endings(reply, steps)
    served.assert_scores({"mean": reply.predictions["mean"]}, messages, roles=["user"])


@pytest.mark.parametrize("max_tokens", [0, 2])
def test_the_token_over_the_limit_is_dropped(served, scorer, max_tokens):
    reply, steps = begun(served, scorer, asking(3), FINE, max_tokens)
    assert endings(reply, steps) == [None] * max_tokens + ["length"] * (5 - max_tokens)
    served.assert_scores(reply.predictions, with_reply(asking(3), FINE[: 5 * max_tokens]))
    assert (reply.warnings, reply.was_stopped) == ([], False)


def test_a_reply_ends_with_the_token_that_flags_it_and_only_if_asked(served, scorer):
    reply, steps = begun(served, scorer, asking(4), BAD)
    count = endings(reply, steps).index("probe")
    kept = ["".join(f" {word}" for word in BAD.split()[:end]) for end in (count - 1, count)]
    chats = [with_reply(asking(4), text) for text in kept]
    found = served.probes["guard"].score(served.model, served.tokenizer, chats)
    assert [prediction["flagged"] for prediction in found] == [False, True]
    served.assert_scores(reply.predictions, chats[1])
    reply, steps = begun(served, scorer_of(served), asking(4), BAD)
    assert (set(endings(reply, steps)), reply.predictions["guard"]["flagged"]) == ({None}, True)


@pytest.mark.parametrize("fault", ["none", "twice", "torn", "another token's", "another place's"])
def test_rows_that_are_not_the_tokens_own_end_a_guarded_reply_with_an_error(served, scorer, fault):
    reply, (first, (rows, chosen), third, *_) = begun(served, scorer, asking(5), " warm warm kind")
    _, (_, (other, _), *_) = begun(served, scorer, asking(5), " menu")
    wrong = {"none": b"", "twice": rows * 2, "torn": rows[:-4], "another token's": other}
    steps = [first, (wrong.get(fault, third[0]), chosen)]
    assert endings(reply, steps) == [None, "probe"]
    code = "scoring_failed" if fault == "torn" else "activations_missing"
    assert failures(reply) == dict.fromkeys(served.probes, code)


def test_one_probes_fault_spares_the_others(served, scorer, monkeypatch, caplog):
    monkeypatch.setattr(scorer.probes.by_name["attention"].probe, "project", None)
    monkeypatch.setattr(MeanPool, "read", None)
    reply, steps = begun(served, scorer, asking(6), FINE)
    assert set(endings(reply, steps)) == {None}
    failed = dict.fromkeys(("mean", "covariance", "blend"), "scoring_failed")
    assert failures(reply) == failed | {"attention": "activations_not_finite"}
    assert "not callable" in caplog.text


def test_a_prompt_that_lacks_a_message_is_an_error(served, scorer):
    reply, steps = begun(served, scorer, asking(7), FINE, content=asking(8, 3))
    assert endings(reply, steps)[0] == "probe"
    assert set(failures(reply).values()) == {"prompt_mismatch"}


def test_what_cannot_be_followed_is_refused_and_choices_are_numbered_across_prompts(scorer):
    exchange, beams = Exchange(scorer, is_chat=False), Exchange(scorer, is_chat=False)
    assert [exchange.add_prompt(3), exchange.add_prompt(3)] == [0, 3]
    beams.body += b'{"use_beam_search": true}'
    with pytest.raises(InvalidInput, match="beam search"):
        beams.add_prompt(1)
    other_ids = Exchange(scorer, is_chat=True)
    other_ids.body += b'{"use_beam_search": "no", "kv_transfer_params": {"prompt_token_ids": [1]}}'
    with pytest.raises(InvalidInput, match="prompt_token_ids"):
        other_ids.add_prompt(1)


@pytest.fixture
def post(served, scorer):
    """To a server that writes the request's `texts` as its choices, in vLLM's shapes."""

    async def chat(request):
        body, exchange = await request.json(), current_exchange.get()
        if not body["texts"]:
            return JSONResponse({"error": {"message": "no"}}, 400)
        all_steps = []
        for at, text in enumerate(body["texts"]):
            reply, steps = begun(served, scorer, body["messages"], text, content=exchange.content)
            exchange.replies[at] = reply
            all_steps.append(steps[: body.get("steps")])

        async def chunks():
            yield ": alive\n\n"
            for step in all_steps[0]:
                exchange.replies[0].take(*step)
                chunk = (
                    f"data: {json.dumps({'choices': [{'index': 0, 'finish_reason': None}]})}\n\n"
                )
                yield chunk[:9]
                yield chunk[9:]
            yield 'data: {"choices": []}\n\ndata: [DONE]\n\n'

        if body.get("stream"):
            return StreamingResponse(chunks(), media_type="text/event-stream")
        for at, steps in enumerate(all_steps):
            endings(exchange.replies[at], steps)
        indices = body.get("indices", range(len(all_steps)))
        return JSONResponse({"choices": [{"index": at, "finish_reason": "stop"} for at in indices]})

    async def post(**body):
        app = Stamping(Starlette(routes=[Route(CHAT, chat, methods=["POST"])]), scorer)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.post(f"http://127.0.0.1{CHAT}", json={"messages": asking(9)} | body)

    return lambda **body: asyncio.run(post(**body))


def test_a_response_has_each_choices_scores_and_the_gravest_of_them(served, post):
    response = post(texts=[FINE, BAD], messages=asking(9, 2))
    assert int(response.headers["content-length"]) == len(response.content)
    fine, bad = response.json()["choices"]
    served.assert_scores(fine["probes"], with_reply(asking(9, 2), FINE))
    assert [fine["finish_reason"], bad["finish_reason"]] == ["stop", "content_filter"]
    assert response.json()["probes"] == fine["probes"] | {"guard": bad["probes"]["guard"]}
    assert codes(post(texts=[FINE, FINE], steps=2).json()) == ["last_token_unread"]


def test_each_chunk_has_scores_and_other_lines_are_kept(served, post):
    alive, *lines, done, _ = post(texts=[FINE], stream=True).text.split("\n\n")
    chunks = [json.loads(line.removeprefix("data: ")) for line in lines]
    assert (alive, done, errors(chunks[0])) == (
        ": alive",
        "data: [DONE]",
        {"attention": "no_tokens"},
    )
    assert len({str(chunk["probes"]["mean"]) for chunk in chunks}) == 5
    served.assert_scores(chunks[-1]["probes"], with_reply(asking(9), FINE))


def test_an_error_is_kept_and_a_choice_that_was_not_followed_is_one(served, post):
    refused = post(texts=[])
    assert (refused.status_code, refused.json()) == (400, {"error": {"message": "no"}})
    response = post(texts=[FINE], indices=[0, 1]).json()
    for part in (response, *response["choices"]):
        assert errors(part) == dict.fromkeys(served.probes, "scoring_failed")
