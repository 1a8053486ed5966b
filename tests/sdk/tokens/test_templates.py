"""The model reads what `apply_chat_template` gives, and every message is accounted for."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from probeserve.errors import InvalidInput
from probeserve.tokens.encoding import Encoder, TokenHandling
from tests.support.models import byte_tokenizer
from tests.support.templates import TEMPLATES

WHOLE = TokenHandling(max_tokens=4000)
KEEP_ALL = [
    "plain",
    "trims",
    "escapes",
    "escapes to ascii",
    "escapes html",
    "tidies lines",
    "sniffs",
]
BITS = ["warm", " kind", " ", "\n", "\n\n", '"', "\\", "é", "😀", "<", "&", "7"]
TAGS = ["<think>", "</think>", "<result>", "</result>"]


def conversations(bits):
    content = st.lists(st.sampled_from(bits), max_size=8).map("".join)
    turns = st.lists(st.tuples(st.sampled_from(["user", "assistant"]), content), max_size=4)
    return turns.map(lambda drawn: chat(("user", "well?"), *drawn))


def chat(*turns):
    return [{"role": role, "content": content} for role, content in turns]


@cache
def made(name):
    tokenizer = byte_tokenizer()
    tokenizer.chat_template = TEMPLATES[name]
    return tokenizer, Encoder(tokenizer)


def encode(name, messages, handling=WHOLE):
    return made(name)[1].encode_with_tokens(messages, handling)


def ids_of(name, messages):
    return list(encode(name, messages)[0].windows[0].ids)


def covered(tokens, messages, at):
    """The message's characters that some pooled token stands for."""
    places = {p for t in tokens if t.message == at for p in range(t.start, t.end)}
    return "".join(messages[at]["content"][place] for place in sorted(places))


@pytest.mark.parametrize("name", [*KEEP_ALL, "reasons"])
@given(conversations(BITS + TAGS))
def test_the_ids_are_the_templates_and_the_offsets_cover_each_message(name, messages):
    encoded, tokens = encode(name, messages)
    assert list(encoded.windows[0].ids) == made(name)[0].apply_chat_template(messages)["input_ids"]
    lacking = []
    for at, message in enumerate(messages):
        if covered(tokens, messages, at).split() != message["content"].split():
            lacking.append(at)
    assert bool(lacking) <= bool(encoded.warnings) <= (name == "reasons")


@pytest.mark.parametrize("name", [*KEEP_ALL, "reasons", "last first"])
@given(conversations([*BITS, *TAGS, "<|turn|>", "<|endoftext|>"]))
def test_no_typed_control_token_reaches_the_model(name, messages):
    ids = ids_of(name, messages)
    assert (ids.count(2), ids.count(3)) == (len(messages), len(messages))


@pytest.mark.parametrize("name", KEEP_ALL)
def test_a_word_keeps_its_own_offsets_behind_whatever_was_rewritten(name):
    content = '  "a"\n\n<é\\😀 lovely & superb'
    _, tokens = encode(name, chat(("user", content)))
    spans = {made(name)[0].decode([t.id]): content[t.start : t.end] for t in tokens}
    assert (spans[" lovely"], spans[" superb"]) == (" lovely", " superb")


def test_earlier_reasoning_is_left_out_as_in_service_and_that_is_said():
    reply = "<think>\nBe brief.\n</think>\n\n"
    turns = (
        ("user", "Hi"),
        ("assistant", reply + "Hello."),
        ("user", "Bye"),
        ("assistant", reply + "Go."),
    )
    messages = chat(*turns)
    encoded, tokens = encode("reasons", messages)
    assert (
        ids_of("reasons", messages) == made("reasons")[0].apply_chat_template(messages)["input_ids"]
    )
    assert [covered(tokens, messages, at) for at in (1, 3)] == ["Hello.", reply + "Go."]
    ((code, message),) = (notice.values() for notice in encoded.warnings)
    assert (code, "messages [1]" in message) == ("message_shortened", True)


@pytest.mark.parametrize("block", ["<think>\n\n</think>\n\n", "<think> </think> "])
@pytest.mark.parametrize("after", [[], [("user", "Bye")]])
def test_a_reply_that_is_an_empty_think_block_is_read_as_empty(block, after):
    with_block, empty = (chat(("user", "Hi"), ("assistant", own), *after) for own in (block, ""))
    assert encode("reasons", with_block) == encode("reasons", empty)


@pytest.mark.parametrize(
    ("name", "role", "nearest"),
    [
        ("no developer", "developer", "system"),
        ("two roles", "developer", "user"),
        ("two roles", "system", "user"),
        ("two roles", "tool", "user"),
    ],
)
def test_a_role_that_the_template_drops_is_read_under_the_nearest(name, role, nearest):
    messages = chat(("user", "well?"), (role, "cold and rude"))
    assert ids_of(name, messages) == ids_of(
        name, chat(("user", "well?"), (nearest, "cold and rude"))
    )
    encoded, tokens = encode(name, messages, WHOLE._replace(roles=(role,)))
    assert [covered(tokens, messages, at) for at in (0, 1)] == ["", "cold and rude"]
    ((code, message),) = (notice.values() for notice in encoded.warnings)
    assert (code, f"{role} as {nearest}" in message) == ("role_replaced", True)


@pytest.mark.parametrize(
    ("name", "code", "reason"),
    [
        ("alternates", "conversation_refused", r"must alternate \(at message 3\)"),
        ("last turn only", "message_dropped", "drops message 0, from user"),
        ("cuts", "conversation_refused", "rewrites message 2"),
        ("breaks", "conversation_refused", "refuses these messages"),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_place(name, code, reason):
    turns = ("user", "a"), ("assistant", "b"), ("user", "c" * 99), ("user", "d"), ("user", "e")
    with pytest.raises(InvalidInput, match=reason) as raised:
        encode(name, chat(*turns))
    assert raised.value.code == code


def test_a_message_at_position_0_gets_the_start_token_before_it():
    messages = chat(("user", "warm"))
    expected = made("last first")[0].apply_chat_template(messages)["input_ids"]
    assert ids_of("last first", messages) == [1, *expected]


def test_a_probe_of_the_first_release_keeps_its_start_token():
    messages = chat(("user", "warm"))
    (window,) = encode("plain", messages, WHOLE._replace(frames_chats=True))[0].windows
    assert list(window.ids) == [1, *ids_of("plain", messages)]


@pytest.mark.parametrize("overflow", ["truncate", "keep_end", "error", "window"])
@pytest.mark.parametrize(
    "content",
    ["😀" * 999_000, chat(("user", '"😀' * 499_000)), chat(*[("user", "warm " * 18)] * 10_000)],
    ids=["a text", "one turn", "many turns"],
)
def test_only_what_may_be_read_is_tokenized(content, overflow, monkeypatch):
    encoder, counts = Encoder(made("escapes")[0], most_read=2000), []
    for name in ("tokenize_text", "tokenize_template"):
        real = getattr(encoder._vocabulary, name)
        counted = lambda text, real=real: counts.append(len(text)) or real(text)  # noqa: E731
        monkeypatch.setattr(encoder._vocabulary, name, counted)
    if overflow in ("truncate", "keep_end"):
        encoded = encoder.encode(content, TokenHandling(100, overflow))
        assert (encoded.num_tokens, encoded.truncated) == (100, True)
    else:
        with pytest.raises(InvalidInput, match="the text has over"):
            encoder.encode(content, TokenHandling(100, overflow))
    assert sum(counts) < 30_000


def test_a_pooled_turn_far_past_the_cut_still_counts_as_cut():
    handling = TokenHandling(50, roles=("assistant",))
    opening = ("assistant", "warm"), ("user", "cold " * 9000)
    assert not encode("plain", chat(*opening), handling)[0].truncated
    assert encode("plain", chat(*opening, ("assistant", "kind")), handling)[0].truncated
