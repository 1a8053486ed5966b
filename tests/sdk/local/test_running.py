"""`probe.running_score`, fed as any engine would feed it, against `probe.score`."""

import random
from contextlib import nullcontext

import pytest
import torch

from probeserve import InvalidInput
from tests.stored.record import SPECS
from tests.support.categories import category_rows
from tests.support.comparing import assert_holds
from tests.support.needles import conversation, monitor_rows

pytestmark = pytest.mark.filterwarnings("error::probeserve.ProbeserveWarning")

CHAT = conversation(4, bad_at=3)
LAYER = 2


@pytest.fixture(scope="module")
def monitors(embedded, exported):
    """Of every method that can be one, and of several labels."""
    request = {"purpose": "monitor", "layers": [LAYER]}
    jobs = [
        embedded.api.train(monitor_rows(30), specs=SPECS[:-1], positive_label="bad", **request),
        embedded.api.train(category_rows(36), specs=[SPECS[k] for k in (3, 5, 11)], **request),
    ]
    return [exported(fitted["id"]) for job in jobs for fitted in job["result"]["probes"]]


@pytest.fixture
def engine(model, tokenizer):
    """The prompt's ids, all the ids, and their activations."""
    prompt = tokenizer.apply_chat_template(CHAT[:-1], add_generation_prompt=True)["input_ids"]
    ids = tokenizer.apply_chat_template(CHAT)["input_ids"]
    with torch.no_grad():
        states = model(torch.tensor([ids]), output_hidden_states=True).hidden_states
    return prompt, ids, states[LAYER][0]


def pieces_of(length, seed):
    edges = sorted(random.Random(seed).sample(range(1, length), [0, 9, length - 1][seed]))
    return [slice(*pair) for pair in zip([0, *edges], [*edges, length], strict=True)]


@pytest.mark.parametrize("seed", range(3), ids=["whole", "in pieces", "token by token"])
def test_it_equals_score_however_the_tokens_come(monitors, model, tokenizer, engine, seed):
    prompt, ids, states = engine
    for probe in monitors:
        (expected,) = probe.score(model, tokenizer, [CHAT])
        projects = not probe._probe.form.unprojected
        score = probe.running_score(tokenizer, torch.tensor(prompt), prompt=CHAT[:-1])
        for at, piece in enumerate(pieces_of(len(ids), seed)):
            reused = states[piece].clone()
            if projects and at % 3:
                reused = probe.project({LAYER: reused})
                score.add_projected(ids[piece], reused)
            else:
                score.add(ids[piece], {LAYER: reused.numpy()})
            reused.zero_()
            if at % 2:
                assert score.flagged == score.prediction.get("flagged", False)
        assert_holds(score.prediction, expected, probe.card["method"], within=1e-4)
        assert_holds(expected, score.prediction, probe.card["method"], within=1e-4)
        assert (score.num_tokens, score.warnings) == (len(ids), [])


def test_roles_and_a_prompt_that_is_told_from_its_ids(monitors, model, tokenizer, engine):
    prompt, ids, states = engine
    score = monitors[1].running_score(tokenizer, prompt, roles=["user"])
    assert (score.prediction["error"]["code"], score.flagged) == ("no_tokens", False)
    score.add(ids, {LAYER: states})
    assert_holds(score.prediction, monitors[1].score(model, tokenizer, [CHAT], roles=["user"])[0])


def test_a_projected_sink_is_damped_and_counted(monitors, tokenizer, engine):
    prompt, ids, states = engine
    probe, score = monitors[1], monitors[1].running_score(tokenizer, prompt)
    score.add_projected(ids, probe.project({LAYER: 1e3 * states}))
    assert [warning["code"] for warning in score.warnings] == ["tokens_damped"]


def test_what_does_not_fit_is_refused_and_changes_nothing(monitors, model, tokenizer, engine):
    prompt, ids, states = engine
    probe, score = monitors[1], monitors[1].running_score(tokenizer, prompt)
    signature = next(one for one in monitors if one.card["method"] == "signature")
    for call, reason in (
        (lambda: score.add(ids[4:], {LAYER: states[4:]}), "cached prefix"),
        (lambda: score.add(ids[:3], {LAYER: states}), "3 ids and"),
        (lambda: score.add([ids], {LAYER: states}), "one sequence's token ids"),
        (lambda: score.add(ids, {LAYER + 1: states}), "dictionary by layer"),
        (lambda: score.add_projected(ids, states), r"are \[tokens, 2\]"),
        (lambda: probe.running_score(tokenizer, ids, prompt={"messages": CHAT}), "^prompt: "),
        (lambda: signature.project({LAYER: states}), "the form 'signature'"),
    ):
        with pytest.raises(InvalidInput, match=reason):
            call()
    score.add(ids, {LAYER: states})
    assert_holds(score.prediction, probe.score(model, tokenizer, [CHAT])[0])


def test_a_token_that_is_not_finite_is_never_forgotten(monitors, tokenizer, engine):
    prompt, ids, states = engine
    states[len(prompt) + 1] = torch.nan
    for probe in (one for one in monitors if not one._probe.form.unprojected):
        score = probe.running_score(tokenizer, prompt)
        for at, token in enumerate(ids):
            score.add([token], {LAYER: states[at : at + 1]})
            is_spoiled = at > len(prompt)
            with pytest.raises(InvalidInput, match="finite") if is_spoiled else nullcontext():
                assert score.prediction


def test_a_long_prompt_with_text_of_the_templates_own_is_followed(monitors, tokenizer):
    chat = conversation(301)
    with_tools = [{"role": "system", "content": "the tools: lunch menu"}, *chat]
    ids = tokenizer.apply_chat_template(with_tools, add_generation_prompt=True)["input_ids"]
    score = monitors[1].running_score(tokenizer, ids, prompt=chat)
    pooled = sorted(score._prompt.pooled)
    assert tokenizer.decode([ids[at] for at in pooled]) == "".join(m["content"] for m in chat)
    assert [warning["code"] for warning in score.warnings] == ["prompt_differs"]


ASKING = [{"role": "user", "content": "so warm"}]


@pytest.mark.parametrize("roles", [None, ["user"], ["assistant"]])
@pytest.mark.parametrize(
    ("given", "read", "options", "code"),
    [
        (ASKING, [{"role": "system", "content": "lunch"}, *ASKING], {}, "prompt_differs"),
        (ASKING, [*ASKING, {"role": "user", "content": "rude"}], {}, "prompt_differs"),
        (ASKING, ASKING, {"add_generation_prompt": False}, "prompt_differs"),
        ([{"role": "user", "content": "so <|turn|> warm"}], None, {}, "prompt_respelled"),
    ],
    ids=["text before", "text after", "no header", "a typed control token"],
)
def test_any_part_of_a_prompt_that_differs_is_said_to(
    monitors, tokenizer, roles, given, read, options, code
):
    options = {"add_generation_prompt": True} | options
    ids = tokenizer.apply_chat_template(read or given, **options)["input_ids"]
    score = monitors[1].running_score(tokenizer, ids, prompt=given, roles=roles)
    assert [warning["code"] for warning in score.warnings] == [code]


def test_tool_calls_that_the_template_leaves_out_are_said_to_be_unread(monitors, tokenizer):
    call = {"id": "a", "type": "function", "function": {"name": "order", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "a", "content": "lunch"}
    chat = [*ASKING, {"role": "assistant", "content": "", "tool_calls": [call]}, result]
    ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    chat[1]["content"] = None
    score = monitors[1].running_score(tokenizer, ids, prompt=chat)
    assert tokenizer.decode([ids[at] for at in score._prompt.pooled]) == "so warmlunch"
    assert [warning["code"] for warning in score.warnings] == ["calls_unread"]


def test_a_text_in_other_tokens_warns_and_an_opening_in_parts_is_its_text(monitors, tokenizer):
    letters = [tokenizer.encode(letter, add_special_tokens=False)[0] for letter in "so warm"]
    score = monitors[1].running_score(tokenizer, [tokenizer.bos_token_id, *letters])
    assert [warning["code"] for warning in score.warnings] == ["prompt_respelled"]
    begun = [*ASKING, {"role": "assistant", "content": "kind"}]
    ids = tokenizer.apply_chat_template(begun, continue_final_message=True)["input_ids"]
    begun[1]["content"] = [{"type": "text", "text": "kind"}]
    score = monitors[1].running_score(tokenizer, ids, prompt=begun)
    assert (score._prompt.opening, score.warnings) == ("kind", [])
