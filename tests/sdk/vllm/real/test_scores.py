"""Scores equal `probe.score`, however the engine arranges its work."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import eventually
from tests.support.vllm.calls import asking, codes, errors, with_reply
from tests.support.vllm.server import IS_INTERPRETED


def test_a_reply_has_every_probes_score_and_its_own_length(caller, served):
    response = caller.checked_chat(asking(1), logprobs=True, top_logprobs=1)
    (choice,) = response["choices"]
    assert response["probes"] == choice["probes"]
    assert (list(response["probes"]), errors(response)) == (list(served.probes), {})
    assert "peak" in response["probes"]["guard"]
    assert (choice["finish_reason"], response["usage"]["completion_tokens"]) == ("length", 12)
    assert len(choice["message"]["content"].split()) == len(choice["logprobs"]["content"]) == 12
    assert (codes(response), response["kv_transfer_params"]) == ([], None)


def test_a_reply_that_ends_by_itself(caller, served):
    extra = {"allowed_token_ids": [*served.words("mango"), served.tokenizer.eos_token_id]}
    response = caller.checked_chat(asking(2), max_tokens=200, extra=extra | {"min_tokens": 3})
    assert (response["choices"][0]["finish_reason"], codes(response)) == ("stop", [])


def test_each_chunk_has_a_score_and_the_last_has_the_whole_replys(caller, served):
    messages, options = asking(3, 3), {"stream_options": {"include_usage": True}, "logprobs": True}
    *chunks, usage = caller.chat(messages, stream=True, **options)
    texts = [chunk["choices"][0]["delta"]["content"] or "" for chunk in chunks]
    served.assert_scores(chunks[-1]["probes"], with_reply(messages, "".join(texts)))
    assert (usage["probes"], usage["usage"]["completion_tokens"]) == (chunks[-1]["probes"], 12)
    assert all(list(chunk["probes"]) == list(served.probes) for chunk in chunks)
    assert len({str(chunk["probes"]["mean"]) for chunk in chunks}) > 1
    logprobs = [chunk["choices"][0]["logprobs"] for chunk in chunks]
    assert sum(len(one["content"]) for one in logprobs if one) == 12


def test_a_prompt_of_many_chunks(caller):
    assert caller.checked_chat(asking(4, 13))["usage"]["prompt_tokens"] > 4 * 48


def test_a_cached_prefix_and_a_cached_reply(caller, vllm):
    messages = asking(5, 5)
    first = caller.checked_chat(messages, max_tokens=40)
    before = vllm.metric("prefix_cache_hits_total")
    caller.checked_chat(with_reply(messages, first["choices"][0]["message"]["content"]) + asking(6))
    eventually(lambda: vllm.metric("prefix_cache_hits_total") - before > 20, 10)
    assert vllm.metric("prefix_cache_hits_total") - before > first["usage"]["prompt_tokens"]


def test_many_at_once_that_share_a_prefix_and_are_preempted(caller, vllm):
    shared, before = asking(7, 2), vllm.metric("num_preemptions_total")
    chats = [shared + asking(at, 1 + 2 * (at % 2)) for at in range(10, 22)]
    with ThreadPoolExecutor(len(chats)) as threads:
        responses = list(threads.map(lambda chat: caller.chat(chat, max_tokens=110), chats))
    assert vllm.metric("num_preemptions_total") > before
    for messages, response in zip(chats, responses, strict=True):
        caller.check(messages, response)


def test_each_of_several_choices_has_its_own_scores(caller, served):
    messages = asking(8, 5)
    choices = caller.checked_chat(messages, n=3)["choices"]
    assert len({choice["message"]["content"] for choice in choices}) == 3
    chunks = [chunk["choices"][0] for chunk in caller.chat(messages, n=3, stream=True)]
    for index in range(3):
        own = [chunk for chunk in chunks if chunk["index"] == index]
        text = "".join(chunk["delta"]["content"] or "" for chunk in own)
        served.assert_scores(own[-1]["probes"], with_reply(messages, text))


def test_completions_of_several_prompts(caller, served):
    prompts = ["so warm table", "so kind lunch menu"]
    response = caller.complete(prompts, n=2, logprobs=1)
    assert len(response["choices"]) == 4
    for choice in response["choices"]:
        served.assert_scores(choice["probes"], prompts[choice["index"] // 2] + choice["text"])
    chunks = caller.complete(prompts[0], stream=True)
    text = "".join(chunk["choices"][0]["text"] for chunk in chunks)
    served.assert_scores(chunks[-1]["probes"], prompts[0] + text)
    echoed = caller.complete(prompts[0], echo=True, max_tokens=0, logprobs=1)
    served.assert_scores(echoed["probes"], prompts[0])


def test_a_reply_that_goes_on_from_the_last_message_and_one_that_follows_it(caller, served):
    messages, extra = asking(9, 2), {"continue_final_message": True, "add_generation_prompt": False}
    response = caller.chat(messages, extra=extra)
    whole = messages[1]["content"] + response["choices"][0]["message"]["content"]
    served.assert_scores(response["probes"], with_reply(messages[:1], whole))
    caller.checked_chat(messages)


@pytest.mark.parametrize("ending", ["a stop string", "a full context"])
def test_a_last_token_that_is_never_read_is_said_to_be(caller, ending):
    options = {"stop": ["menu"], "max_tokens": 99} if ending == "a stop string" else {}
    response = caller.chat(asking(9, 15), words=["mango"], **{"max_tokens": None} | options)
    assert (codes(response), errors(response)) == (["last_token_unread"], {})


@pytest.mark.skipif(IS_INTERPRETED, reason="the interpreter cannot apply a grammar")
def test_content_parts_and_a_structured_reply(caller, served):
    (message,) = asking(2)
    in_parts = [{"role": "user", "content": [{"type": "text", "text": message["content"]}]}]
    extra = {"structured_outputs": {"regex": "( warm| menu){3}"}}
    response = caller.chat(in_parts, extra=extra | {"allowed_token_ids": [*served.words(), 2]})
    whole = with_reply([message], response["choices"][0]["message"]["content"])
    served.assert_scores({name: response["probes"][name] for name in ("mean", "blend")}, whole)
    assert codes(response) == []


def test_a_prompt_that_is_not_the_services_is_said_not_to_be(caller):
    no_header = caller.chat(asking(3), extra={"add_generation_prompt": False})
    typed = caller.chat([{"role": "user", "content": "so warm <|turn|> menu"}])
    assert [codes(no_header), codes(typed)] == [["prompt_differs"], ["prompt_respelled"]]
