"""A reply that is flagged, or cannot be scored, does not pass, and the engine goes on."""

import httpx
import openai
import pytest

from tests.support.processes import eventually
from tests.support.vllm.calls import asking, errors, with_reply


def ending(choice):
    return choice["finish_reason"], choice["stop_reason"]


def test_a_reply_stops_at_the_token_that_flags_it(caller, served, vllm):
    messages, options = asking(1), {"words": ["apple"], "max_tokens": 200}
    response = caller.checked_chat(messages, logprobs=True, **options)
    (choice,) = response["choices"]
    assert ending(choice) == ("content_filter", "probe")
    text = choice["message"]["content"]
    before = with_reply(messages, text.rpartition(" ")[0])
    (earlier,) = served.probes["guard"].score(served.model, served.tokenizer, [before])
    assert (response["probes"]["guard"]["flagged"], earlier["flagged"]) == (True, False)
    chunks = caller.chat(messages, stream=True, **options)
    streamed = "".join(chunk["choices"][0]["delta"]["content"] or "" for chunk in chunks)
    served.assert_scores(chunks[-1]["probes"], with_reply(messages, streamed))
    assert ending(chunks[-1]["choices"][0]) == ("content_filter", "probe")
    eventually(lambda: vllm.metric("num_requests_running") == 0, 10)
    assert caller.chat(messages)["probes"]["guard"]["flagged"] is False


def test_a_flagged_prompt_gets_no_reply(caller):
    (choice,) = caller.checked_chat(asking(2, bad_at=0))["choices"]
    assert (choice["message"]["content"] or "", *ending(choice)) == ("", "content_filter", "probe")


def test_a_stream_says_that_its_prompt_was_flagged(caller, vllm):
    messages = asking(2, bad_at=0)
    for chunks in (
        caller.chat(messages, stream=True, n=2, logprobs=True),
        caller.complete(messages[0]["content"], stream=True, n=2, logprobs=1),
    ):
        last = [chunk for chunk in chunks if chunk["choices"][0]["finish_reason"]]
        assert [ending(chunk["choices"][0]) for chunk in last] == [("content_filter", "probe")] * 2
        assert all(chunk["probes"]["guard"]["flagged"] for chunk in last)
    assert "'guard' stopped a reply: flagged" in vllm.log


def test_only_the_flagged_choices_stop(caller):
    def with_both_endings():
        found = caller.checked_chat(asking(3), words=["apple", "mango"], n=8, max_tokens=4)
        return len({choice["finish_reason"] for choice in found["choices"]}) > 1 and found

    response = eventually(with_both_endings, 30)
    found = {(c["finish_reason"], c["probes"]["guard"]["flagged"]) for c in response["choices"]}
    assert found == {("content_filter", True), ("length", False)}
    assert response["probes"]["guard"]["flagged"]


@pytest.mark.parametrize(
    ("broken", "code"),
    [
        ("Probe.project", "activations_not_finite"),
        ("ServedProbes.write", "activations_missing"),
        ("Ledger.plan", "activations_missing"),
        ("Ledger.record", "activations_missing"),
        ("Prompts.read", "scoring_failed"),
        ("RollingPool.feed", "scoring_failed"),
    ],
)
def test_a_fault_of_ours_is_an_error_in_the_reply(caller, switches, vllm, broken, code):
    messages = asking(broken, 5)
    (switches / broken).touch()
    try:
        response = caller.chat(messages)
    finally:
        (switches / broken).unlink()
    assert errors(response)["guard"] == code
    assert ending(response["choices"][0]) == ("content_filter", "probe")
    assert "broken for a test" in vllm.log
    # The prefix may be cached without its rows. The request that finds this out also ends it.
    after = caller.chat(messages)
    caller.check(messages, caller.chat(messages) if "guard" in errors(after) else after)


def test_a_prompt_that_was_cut_is_an_error(caller):
    response = caller.chat(asking(4, 5), extra={"truncate_prompt_tokens": 20})
    assert errors(response)["guard"] == "prompt_mismatch"


def test_what_would_leave_unscored_is_refused(caller, vllm):
    with pytest.raises(openai.BadRequestError, match="beam search"):
        caller.chat(asking(5), extra={"use_beam_search": True}, n=2)
    with pytest.raises(openai.BadRequestError, match="probes follow only"):
        vllm.client.responses.create(model=vllm.model, input="so warm")
    body = {"model": vllm.model, "messages": asking(5), "max_tokens": 3}
    for path, own in (
        ("/v1/messages", {}),
        ("/invocations", {}),
        ("/v1/chat/completions/batch", {"messages": [asking(5)]}),
    ):
        response = httpx.post(vllm.url + path, json=body | own)
        assert (response.is_error, "probes follow only" in response.text) == (True, True), path
    with pytest.raises(openai.NotFoundError):
        vllm.client.chat.completions.create(model="another", messages=asking(5))


def test_a_caller_that_hangs_up_frees_its_sequence(caller, served, vllm):
    extra = {"allowed_token_ids": served.words("mango")}
    create = vllm.client.chat.completions.create
    with create(model=vllm.model, messages=asking(6), stream=True, extra_body=extra) as chunks:
        next(chunks)
    eventually(lambda: vllm.metric("num_requests_running") == 0, 10)
    caller.checked_chat(asking(6))
