"""What a stream holds back, and what its checks are asked, with no service."""

import json
import random

import pytest

from probeserve import InvalidInput
from probeserve.streams.holding import HoldBack
from tests.support.streams import (
    call_chunk,
    chat_chunks,
    chunk,
    cut,
    event,
    message_item,
    response_events,
)


class Run:
    """Every check passes. `released` has the count of chunks let go after each chunk."""

    def __init__(self, chunks, chars=1, seconds=None, skip=(), has_broken=False):
        held, self.asked, self.out, self.released = HoldBack(chars, seconds, skip, 0), [], [], []
        for now, one in enumerate(chunks, 1):
            held.add(one)
            self._answer(held, held.due(now), now)
            self.released.append(len(self.out))
        self._answer(held, held.end(has_broken), len(chunks))

    def _answer(self, held, questions, now):
        for question in questions:
            self.asked.append(question.reply)
            held.allow(question, now)
        self.out += held.release()

    @property
    def contents(self):
        return [reply[-1]["content"] for reply in self.asked]

    @property
    def calls(self):
        return [tuple(call["function"].values()) for call in self.asked[-1][-1]["tool_calls"]]


def test_half_a_word_is_neither_checked_nor_let_go():
    run = Run(["a ki", "nd wo", "rd", None, " here"])
    assert run.contents == ["a", "a kind", "a kind word", "a kind word here"]
    assert run.released == [0, 1, 1, 1, 4]


def test_a_script_without_spaces_flows_but_no_check_ends_in_half_a_surrogate_pair():
    run = Run(["字" * 40, "字\ud83d", "\ude00"])
    assert json.loads(json.dumps(run.contents)) == ["字" * 40, "字" * 41, "字" * 41 + "😀"]
    assert run.released == [1, 1, 3]


@pytest.mark.parametrize(
    ("chars", "seconds", "count"), [(100, None, 5), (10**6, 25, 5), (1, 1, 100)]
)
def test_checks_are_batched_by_size_or_by_time(chars, seconds, count):
    assert len(Run([" word"] * 100, chars, seconds).asked) == count


def test_interleaved_calls_wait_until_the_choice_ends_and_the_text_before_them_does_not():
    calls = [call_chunk(0, '{"a"', "f"), call_chunk(1, "{", "g"), call_chunk(0, ": 1}")]
    chunks = [chunk(content="Look"), *calls, call_chunk(1, "}"), chunk(finish_reason="tool_calls")]
    run = Run(chunks, chars=200)
    assert (run.released, len(run.asked)) == ([0, 1, 1, 1, 1, 6], 2)
    assert run.calls == [("f", '{"a": 1}'), ("g", "{}")]
    assert Run(chunks[:-1], has_broken=True).out == chunks[:1]
    assert Run(chunks[:2]).calls == [("f", '{"a"')]  # it ended early, with no error


def test_legacy_and_unnumbered_calls_are_read():
    legacy = [chunk(function_call={"name": "f", "arguments": "{"})]
    assert Run([*legacy, chunk(function_call={"arguments": "}"})]).calls == [("f", "{}")]
    pieces = [
        {"id": "a", "function": {"name": "f", "arguments": {"x": "é"}}},
        {"id": "b", "custom": {"name": "g", "input": "ls"}},
        {"custom": {"input": " -l"}},
    ]
    run = Run([chunk(tool_calls=[piece]) for piece in pieces])
    assert run.calls == [("f", '{"x": "é"}'), ("g", "ls -l")]


def test_reasoning_under_several_names_is_read_once():
    details = [
        {"type": "reasoning.text", "text": "hm"},
        {"type": "reasoning.encrypted", "data": "x"},
    ]
    first = chunk(reasoning="hm", reasoning_content="hm", reasoning_details=details)
    blocks = {"thinking_blocks": [{"type": "thinking", "thinking": " yes", "signature": "s"}]}
    run = Run([first, chunk(provider_specific_fields=blocks), chunk(refusal="No")])
    said = {"role": "assistant", "content": None, "reasoning_content": "hm yes", "refusal": "No"}
    assert run.asked[-1] == [said]


def test_each_choice_is_a_reply_of_its_own():
    chunks = [chunk(0, content="one"), chunk(1, content="two"), chunk(0, content="s")]
    run = Run([*chunks, chunk(1, "stop"), chunk(0, "stop")])
    assert (run.contents, run.released) == (["two", "ones"], [0, 0, 0, 0, 5])


def test_events_that_repeat_a_text_cost_no_check():
    assert Run(response_events(["a b", "c"]), chars=200).contents == ["a bc"]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("text", ["other words", "a kind word and more"])
def test_an_event_that_says_more_than_the_pieces_did_is_checked_too(seed, text):
    events, other = (
        response_events(cut("a kind word", random.Random(seed))),
        response_events([text]),
    )
    for at in range(-4, 0):
        run = Run([*events[:at], other[at]], chars=200)
        assert text in run.contents[-1]
        assert "a kind word" in run.contents[-1]


def test_a_function_call_of_the_responses_api_waits_until_its_item_is_done():
    item = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
    events = [
        event("output_item.added", output_index=0, item=item | {"arguments": ""}),
        *(event("function_call_arguments.delta", output_index=0, delta=piece) for piece in "{}"),
        event("function_call_arguments.done", output_index=0, arguments="{}"),
        event("output_item.done", output_index=0, item=item),
        event("completed", response={"output": [item]}),
    ]
    run = Run(events)
    assert (run.released, run.calls, len(run.asked)) == ([0, 0, 0, 0, 5, 6], [("f", "{}")], 1)
    changed = event("output_item.done", output_index=0, item=item | {"arguments": "[]"})
    assert Run([*events[:4], changed]).calls == [("f", "{}"), ("f", "[]")]


def test_a_built_in_tools_item_is_sent_whole_with_whatever_only_its_events_said():
    item = {"type": "code_interpreter_call", "id": "i", "code": "print(1)"}
    events = [
        event("output_item.added", output_index=0, item=item | {"code": ""}),
        event("code_interpreter_call_code.delta", output_index=0, delta="print(1)"),
        event("output_item.done", output_index=0, item=item),
    ]
    assert (Run(events).asked, Run(events).released) == ([[item]], [0, 0, 3])
    events[1] |= {"delta": "exit()"}
    assert Run(events).calls == [("code_interpreter_call", "exit()")]


def test_citations_are_read():
    cited = {"type": "url_citation", "url_citation": {"title": "A title", "start_index": 0}}
    assert Run([chunk(content="See", annotations=[cited])]).contents[-1] == "See\nA title"


@pytest.mark.parametrize(
    ("sent", "named", "skip"),
    [
        (chunk(audio={"transcript": "hi"}), r"choices\[0\].delta.audio", "audio"),
        (chunk(content=[{"type": "text", "text": "hi"}]), "delta.content", "content"),
        (chunk(tool_calls=[{"index": 0, "mcp": {"a": "hi"}}]), r"tool_calls\[0\].mcp", "mcp"),
        (chunk() | {"citations": ["hi"]}, "citations", "citations"),
        ({"type": "content_block_delta"}, "content_block_delta", "content_block_delta"),
        (event("poem.delta", delta="hi"), "delta", "response.poem.delta"),
        (event("audio.delta", delta="AAAA"), "response.audio.delta", "response.audio.delta"),
        (event("output_item.done", item=message_item("a") | {"note": "hi"}), "item.note", "note"),
        (event("content_part.done", part={"type": "poem", "text": "hi"}), "part.text", "text"),
    ],
)
def test_text_that_cannot_be_read_is_refused_by_name_unless_it_is_skipped(sent, named, skip):
    with pytest.raises(InvalidInput, match=f"{named}.*skip_fields"):
        Run([sent])
    assert Run([sent], skip=[skip]).out == [sent]


def test_bytes_are_refused():
    with pytest.raises(InvalidInput, match="of type bytes"):
        Run([b"data: hi"])


def test_nothing_leaves_before_a_check_even_if_the_reply_has_no_text():
    run = Run(chat_chunks([]))
    assert (run.released, run.asked, len(run.out)) == ([0, 0, 0], [[]], 3)


def test_while_it_rests_text_flows_and_a_call_waits_for_the_next_try():
    held = HoldBack(1, None, (), 0)
    held.add("a ")
    held.allow(held.due(0)[0], 1)
    held.rest(waited=1, now=1)
    for one in ("b", call_chunk(0, "{}", "f"), chunk(finish_reason="stop")):
        held.add(one)
    assert (held.due(9), held.release()) == ([], ["a ", "b"])
    assert held.due(10)[0].reply[0]["content"] == "a b"
