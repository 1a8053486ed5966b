"""The prefix cache changes no tag."""

import random

import pytest

from schemas.batches import RulesItem, ScoreBatch, ScoreItem
from schemas.settings import Settings
from tests.support.comparing import assert_holds
from tests.support.models import WIDTH
from tests.support.probes import as_tagger, random_network
from tests.support.tags import PLAIN
from workers.scoring.scorer import Scorer

TAGGER = as_tagger(random_network(2 * WIDTH), id="tags", layers=[1, 3], max_tokens=24)


def scorers(model):
    for megabytes in (64, 0):
        scorer = Scorer(Settings(prefix_cache_mb=megabytes), None, model)
        scorer.probes = {"tags": TAGGER}
        yield scorer


def compared(pair, item):
    found, expected = (scorer.score(ScoreBatch(items=[item])) for scorer in pair)
    outcomes = [reply.model_dump()["outcomes"] for reply in (found, expected)]
    assert_holds(*outcomes, within=1e-4)
    return found


@pytest.mark.parametrize("architecture", ["llama", "bert"])
def test_a_growing_text_is_not_read_again(tiny, architecture):
    pair, words = list(scorers(tiny(architecture))), random.Random(0).choices(PLAIN, k=120)
    for count in range(10, 121, 11):
        reply = compared(pair, ScoreItem(probes=["tags"], content=" ".join(words[:count])))
    assert reply.work.num_tokens - reply.work.num_cached_tokens < 40
    assert reply.outcomes[0].predictions["tags"].tags[0].start < 50  # from a restored window


def test_a_rule_tags_only_its_roles_as_a_conversation_grows(tiny):
    pair, generator, chat = list(scorers(tiny("llama"))), random.Random(0), []
    for role, size in zip(["user", "assistant"] * 4, [3, 60, 9, 2, 30, 30, 1, 5], strict=True):
        chat = [*chat, {"role": role, "content": " ".join(generator.choices(PLAIN, k=size))}]
        item = RulesItem(probes=["tags"] * 2, roles_by_probe=[None, ["user"]], content=chat)
        reply = compared(pair, item)
    every, of_users = (reply.outcomes[0].predictions[key].tags for key in "01")
    assert reply.work.num_cached_tokens > 0.8 * reply.work.num_tokens
    assert {tag.message % 2 for tag in every} == {0, 1}
    assert [(tag.message, tag.start) for tag in of_users] == [
        (tag.message, tag.start) for tag in every if tag.message % 2 == 0
    ]
