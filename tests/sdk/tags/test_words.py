"""Where words begin and end, and how their scores become tags."""

import json
import time
from itertools import pairwise, product

import numpy as np
import pytest

from probeserve.tags.boundaries import count_words
from probeserve.tags.decoding import WordScores, find_tags, tag_scores
from probeserve.tags.strings import strings_in
from probeserve.tags.words import words_of
from probeserve.tokens.vocabulary import Token
from tests.support.transcripts import call

FAMILY = "👨‍👩‍👧"


def words_in(content):
    """With a token for each character."""
    strings = strings_in(content)
    tokens = [
        Token(0, at, at + 1, place.message, True, place.field)
        for place, string in strings.items()
        for at in range(len(string.text))
    ]
    return [
        strings[words.place].text[start:end]
        for words in words_of(content, tokens)
        for start, end in zip(words.starts, words.ends, strict=True)
    ]


@pytest.mark.parametrize(
    "words",
    [
        ["Ann", "'", "s", ",", "b_2", "@", "x"],
        ["Jose\u0301", "-", "Иван", ".", "서울에서", "!", "हिन्दी"],
        ["東", "京", "Tower", "タ", "ワ", "ー", "x", "ｰ", "y", "が", "か\u3099"],
        ["ที่", "นี่"],
        ["a", FAMILY, "👍🏽", "🇫🇷", "🇩🇪", "b"],
        ["C", ":", "\\", "new"],
    ],
)
def test_words_end_where_the_script_lets_them(words):
    assert words_in("".join(words)) == words
    assert words_in(" \r\n".join(words)) == words
    assert (count_words(" ".join(words), 99), count_words(" ".join(words), 1)) == (len(words), 1)


def test_a_long_row_of_flags_is_counted_quickly():
    started = time.process_time()
    assert count_words("🇫🇷" * 30_000, 10**6) == 30_000
    assert time.process_time() - started < 2


def test_json_is_read_through_its_escapes_and_a_tools_name_has_no_words():
    value = f'x\nMary Jose\u0301 é"東京😀{FAMILY}\\n'
    text = json.dumps([value])
    calling = {"role": "assistant", "content": None, "tool_calls": [call("Ann", text, "c")]}
    for message in (calling, {"role": "tool", "content": text}):
        found = words_in([message])
        assert found[:2] + found[-2:] == ["[", '"', '"', "]"]
        assert [json.loads(f'"{word}"') for word in found[2:-2]] == words_in(value)


def test_a_backslash_in_what_is_no_json_escapes_nothing():
    custom = {"type": "custom", "custom": {"name": "sh", "input": r"cd \nora"}}
    assert words_in([{"role": "assistant", "tool_calls": [custom]}]) == ["cd", "\\", "nora"]


def test_a_word_has_the_mean_of_the_tokens_that_touch_it():
    edges = [(0, 1), (1, 2), (2, 3), (3, 6), (6, 7), (6, 7)]
    (words,) = words_of("ab c, 😀 unread", [Token(0, *pair) for pair in edges])
    values = np.array([[1.0], [2], [99], [5], [6], [8]])
    assert words.average(values)[:, 0].tolist() == [1.5, 5, 5, 7]
    assert words.first_tokens.tolist() == [0, 3, 3, 4]


def scored(by_token):
    """Words of one letter, with a token each. A row has each label's chance, and then `begins`."""
    tokens = [Token(0, 2 * at, 2 * at + 1) for at in range(len(by_token))]
    (words,) = words_of("a " * len(tokens), tokens)
    return [WordScores.of(words, np.array(by_token))]


def as_words(tags):
    return [(tag["start"] // 2, tag["end"] // 2, tag["label"]) for tag in tags]


def test_neighbours_of_one_label_stay_apart_where_a_tag_begins():
    strings = scored([[0.9, 0.9], [0.7, 0.1], [0.9, 0.9], [0.2, 0.9], [0.6, 0.1]])
    tags = find_tags(strings, ["A"], 0.5)
    assert as_words(tags) == [(0, 1, "A"), (2, 2, "A"), (4, 4, "A")]
    assert [tag["score"] for tag in tags] == pytest.approx([0.8, 0.9, 0.6])


def test_a_word_is_tagged_when_only_its_label_is_in_doubt():
    scores = tag_scores(scored([[0.3, 0.4, 1], [0.1, 0.1, 1]]), ["A", "B"], 0.5)
    assert (as_words(scores["tags"]), scores["labels"]) == ([(0, 0, "B")], ["B"])
    assert scores["probabilities"] == pytest.approx({"A": 0.3, "B": 0.4})


def test_a_run_is_divided_as_trying_every_way_would():
    generator = np.random.default_rng(0)
    for count in [*range(1, 7)] * 15:
        chances, begins = generator.dirichlet([1, 1, 1], count), generator.random(count)
        ways = {}
        for cuts in product([False, True], repeat=count - 1):
            edges = list(pairwise([0, *(np.flatnonzero(cuts) + 1).tolist(), count]))
            by_tag = [chances[start:stop].prod(0) for start, stop in edges]
            chance = np.where(cuts, begins[1:], 1 - begins[1:]).prod() * np.max(by_tag, 1).prod()
            labels = ("ABC"[own.argmax()] for own in by_tag)
            ways[chance] = [(a, b - 1, label) for (a, b), label in zip(edges, labels, strict=True)]
        found = find_tags(scored(np.column_stack([chances, begins])), "ABC", 0.5)
        assert as_words(found) == ways[max(ways)]
