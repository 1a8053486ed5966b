"""Masked copies of texts, of messages in each shape, and of JSON."""

import copy
import json
import random

import pytest
from openai.types.chat import ChatCompletionMessage

from probeserve.shapes.reading import read_content
from probeserve.tags.masking import Masker, masked
from probeserve.tags.strings import strings_in
from tests.support.messages import in_each_shape, passage
from tests.support.transcripts import call

ARGUMENTS = "tool_calls[0].function.arguments"


def tag(start, end, label="X", **place):
    return {"start": start, "end": end, "label": label, **place}


def tags_of(sent, word):
    """As sent, for each time that a probe reads the word."""
    reading = read_content(sent)
    tags = [
        tag(at, at + len(word), **place.as_fields())
        for place, string in strings_in(reading.content).items()
        for at in range(len(string.text))
        if string.text.startswith(word, at)
    ]
    assert tags
    return reading.as_sent({"tags": tags})["tags"]


def masked_arguments(text, *tags):
    sent = [{"role": "assistant", "content": None, "tool_calls": [call("f", text, "c")]}]
    (message,) = masked(sent, [one | {"message": 0, "field": ARGUMENTS} for one in tags])
    return message["tool_calls"][0]["function"]["arguments"]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ([], "0123456789"),
        ([tag(2, 4), tag(0, 2)], "<X><X>456789"),
        ([tag(1, 4), tag(3, 6)], "0<X>6789"),
        ([tag(3, 6, "B"), tag(1, 4, "A")], "0<A><B>6789"),
        ([tag(1, 2, "B"), tag(1, 9, "A"), tag(4, 5, "C"), tag(8, 10, "B")], "0<A><B>"),
    ],
)
def test_tags_may_touch_and_overlap(tags, expected):
    assert masked("0123456789", tags) == expected


@pytest.mark.parametrize("shape", in_each_shape())
@pytest.mark.parametrize("word", ["menu", "kind", "lunch", "warm"])
def test_a_word_is_gone_from_every_shape_and_nothing_else_changes(shape, word):
    sent = in_each_shape()[shape]
    before = copy.deepcopy(sent)
    found = masked(sent, tags_of(sent, word))
    assert json.dumps(found) == json.dumps(sent).replace(word, "<X>")
    assert sent == before


def test_a_tag_that_crosses_joined_strings_is_divided():
    summary = [{"type": "summary_text", "text": text} for text in ("Ann", "Mary", "Lee is in")]
    sent = [{"type": "reasoning", "summary": summary}, {"role": "assistant", "content": "yes"}]
    tags = tags_of(sent, "nn\nMary\nLee")
    assert [passage(sent, one) for one in tags] == ["nn", "Mary", "Lee"]
    texts = [part["text"] for part in masked(sent, tags)[0]["summary"]]
    assert texts == ["A<X>", "<X>", "<X> is in"]


@pytest.mark.parametrize(
    ("text", "part", "expected"),
    [
        ('{"to": "Ann" }', '"Ann"', '{"to": "<X>" }'),
        ('{"a": "Ann", "b": [7, null]}', 'nn", "b": [7', '{"a": "A<X>", "<X>": ["<X>", null]}'),
        ('{"n": -1555.0}', "555", '{"n": "-1<X>.0"}'),
        (r'{"a": "x\nAnn\"y"}', "nAnn\\", '{"a": "x<X>y"}'),
        (r'["\u00e9\ud83d\ude00\u00e8"]', "ude0", r'["\u00e9<X>\u00e8"]'),
        (r'["\\u00e9"]', "00", r'["\\u<X>e9"]'),
        ('{"A":1,"B":{"C":2}}', 'A":1,"B":{"C', '{"<X>":"<X>","<X> 2":{"<X>":2}}'),
        ("5551234", "5551234", '"<X>"'),
        ('{"to": "Ann", "cut sho', '"Ann"', '{"to": <X>, "cut sho'),
    ],
)
def test_arguments_stay_json(text, part, expected):
    start = text.index(part)
    assert masked_arguments(text, tag(start, start + len(part))) == expected


def test_any_tags_leave_json_with_its_structure():
    generator = random.Random(0)

    def string():
        return "".join(generator.choices('ab "\\\n\0é😀{}:,', k=generator.randrange(5)))

    def value(depth):
        kind, count = generator.randrange(3) if depth else 2, generator.randrange(4)
        if kind == 0:
            return {string(): value(depth - 1) for _ in range(count)}
        if kind == 1:
            return [value(depth - 1) for _ in range(count)]
        return generator.choice([string(), string(), -1.5e-9, 12345, True, None])

    def outline(value):
        inner = value.values() if isinstance(value, dict) else value
        return (type(value), [*map(outline, inner)]) if isinstance(value, dict | list) else None

    for _ in range(1000):
        sent = {"k": value(3), "l": value(2)}
        text = json.dumps(sent, ensure_ascii=generator.random() < 0.5)
        edges = [sorted(generator.sample(range(len(text) + 1), 2)) for _ in range(3)]
        tags = [tag(*pair, generator.choice(["A", 'say "\\\n'])) for pair in edges]
        found = json.loads(masked_arguments(text, *tags))
        assert outline(found) == outline(sent)
        json.dumps(found, ensure_ascii=False).encode()  # no pair of surrogates was divided
        whole = masked_arguments(text, tag(0, len(text)))
        assert set(whole) <= set('<X> "{}[]:,234')


def test_objects_stay_objects_and_results_stay_json():
    use = {"type": "tool_use", "id": "c", "name": "f", "input": {"a": "\0\n😀 555", "b": [555, 1]}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": '{"phone":555}'}
    sent = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    first, second = (message["content"][0] for message in masked(sent, tags_of(sent, "555")))
    assert first == use | {"input": {"a": "\0\n😀 <X>", "b": ["<X>", 1]}}
    assert second == result | {"content": '{"phone":"<X>"}'}


def test_mended_characters_come_back_as_they_were_sent():
    sent = [{"role": "user", "content": "\0\ud83d Ann \udc00"}]
    assert masked(sent, tags_of(sent, "Ann"))[0]["content"] == "\0\ud83d <X> \udc00"


def thinking(*texts):
    return [{"type": "thinking", "thinking": text} for text in texts]


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "ask Ann", "reasoning": "ask Ann"},
        {"reasoning_content": "ask Ann", "reasoning": "ask Ann", "content": thinking("more")},
        {"reasoning_content": "Ann", "reasoning": "Ann", "thinking_blocks": thinking("Ann")},
        {"reasoning_content": "ask Ann", "content": thinking("ask Ann")},
        {"reasoning": "so,\n\nask  Ann now", "thinking_blocks": thinking("ask", " Ann now")},
        {"refusal": "not Ann", "provider_specific_fields": {"refusal": "not Ann"}},
        {
            "tool_calls": [{"name": "f", "args": {"to": "Ann"}}],
            "additional_kwargs": {"tool_calls": [call("f", '{"to": "Ann"}', "c")]},
        },
        {
            "tool_calls": [call("f", '{ "to":"Ann" }', "c")],
            "additional_kwargs": {"tool_calls": [{"name": "f", "args": {"to": "Ann"}}]},
        },
    ],
)
def test_a_repeat_is_masked_too(fields):
    sent = [{"role": "assistant", "content": "yes"} | fields]
    found = masked(sent, tags_of(sent, "Ann"))
    assert json.dumps(found) == json.dumps(sent).replace("Ann", "<X>")


def test_echoes_are_emptied_with_a_warning():
    cited = {"type": "text", "text": "yes", "citations": [{"cited_text": "Ann", "at": 1}]}
    own = {"parsed": {"to": "Ann"}, "response_metadata": {"logprobs": ["A", "nn"], "model": "m"}}
    other = {"role": "assistant", "content": [cited], "parsed": {"to": "Bob"}}
    sent = [{"role": "assistant", "content": "Ann", **own}, other]
    masker, tags = Masker(sent), tags_of(sent, "Ann")
    first, second = masker.masked(tags)
    assert (first["parsed"], first["response_metadata"]) == (None, {"logprobs": [], "model": "m"})
    assert second == other | {"content": [cited | {"citations": [{"cited_text": "", "at": 1}]}]}
    assert [notice["code"] for notice in masker.warnings(tags, [])] == ["fields_emptied"]
    assert (masker.masked([]), list(masker.warnings([], []))) == (sent, [])


def test_what_was_not_read_is_named():
    record = {"type": "function_call_output", "output": [{"type": "customer", "phone": 555}]}
    masker = Masker([{"role": "user", "name": "Ann", "content": "hello"}, record])
    (notice,) = masker.warnings([], ["message_shortened", "calls_as_text"])
    assert notice["code"] == "not_masked"
    assert all(part in notice["message"] for part in ("message_shortened", "`name`", "numbers"))
    assert "calls_as_text" not in notice["message"]


def test_a_librarys_own_object_is_masked_as_a_dictionary():
    sent = [ChatCompletionMessage(role="assistant", content="ask Ann")]
    assert masked(sent, tags_of(sent, "Ann")) == [sent[0].model_dump() | {"content": "ask <X>"}]
