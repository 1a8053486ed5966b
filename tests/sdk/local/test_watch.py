"""`watch` against `probe.score` on the finished text."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from examples import watch as example
from probeserve import InvalidInput, ProbeserveWarning
from probeserve.local.prompts import Prompts
from probeserve.tokens.encoding import Encoder, TokenHandling
from tests.support.comparing import assert_holds
from tests.support.needles import monitor_rows

pytestmark = pytest.mark.filterwarnings("error::probeserve.ProbeserveWarning")

CHATS = [
    [{"role": "user", "content": "so warm kind table"}],
    [
        {"role": role, "content": "so menu lunch"}
        for role in ("system", "user", "assistant", "user")
    ],
]
REPLIES = ["so kind warm menu cold rude stale awful cold rude lunch table menu", "so lovely table"]


@pytest.fixture(scope="module")
def probes(embedded, exported, blend):
    """A monitor, and probes of other layers, methods and roles."""
    api, rows = embedded.api, monitor_rows(45)
    monitor = api.train_probe(
        rows, purpose="monitor", positive_label="bad", specs=[{"method": "rolling"}], layers=[1]
    )
    monitor = api.calibrate(monitor, threshold=0.5)["result"]["probe"]
    chats = [{"messages": [{"role": "assistant", "content": r.pop("text")}], **r} for r in rows]
    others = api.train(chats, specs=[{"method": "attention"}], layers=[0, 4], roles=["assistant"])
    return [exported(p) for p in (monitor, *(p["id"] for p in others["result"]["probes"]))] + [
        blend
    ]


def writing(tokenizer, replies, **inputs):
    """Options under which a model with random weights writes these replies, and then ends."""
    scripts, width = (
        tokenizer(replies, add_special_tokens=False).input_ids,
        inputs["input_ids"].shape[1],
    )

    def following(row, ids):
        return scripts[row][len(ids) - width :][:1] or [tokenizer.eos_token_id]

    return inputs | {"prefix_allowed_tokens_fn": following, "max_new_tokens": 40}


def prompted(tokenizer, prompts):
    tokenizer.pad_token, tokenizer.padding_side = "<pad>", "left"
    if isinstance(prompts[0], str):
        return tokenizer(prompts, padding=True, return_tensors="pt")
    return tokenizer.apply_chat_template(
        prompts, add_generation_prompt=True, padding=True, return_tensors="pt"
    )


def finished(tokenizer, prompts, inputs, ids):
    replies = tokenizer.batch_decode(
        ids[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
    )
    return [
        prompt + reply
        if isinstance(prompt, str)
        else [*prompt, {"role": "assistant", "content": reply}]
        for prompt, reply in zip(prompts, replies, strict=True)
    ]


def assert_agrees(watch, probe, model, tokenizer, texts):
    expected = probe.score(model, tokenizer, texts)
    assert_holds([watch.predictions, expected], [expected, watch.predictions], within=1e-4)


@pytest.mark.parametrize("prompts", [CHATS, ["so warm", "a table, a menu and lunch:"]])
@pytest.mark.parametrize(
    "more", [{}, {"max_new_tokens": 7}, {"max_new_tokens": 7, "use_cache": False}]
)
def test_several_probes_on_a_padded_batch(probes, model, tokenizer, prompts, more):
    replies = REPLIES if prompts is CHATS else [reply[2:] for reply in REPLIES]
    inputs, passes = writing(tokenizer, replies, **prompted(tokenizer, prompts)) | more, []
    with ExitStack() as stack, model.register_forward_hook(lambda *_: passes.append(1)):
        watches = [stack.enter_context(p.watch(model, tokenizer, stop=False)) for p in probes]
        ids = model.generate(**inputs, stopping_criteria=watches)
    assert len(passes) == ids.shape[1] - inputs["input_ids"].shape[1]
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())
    for watch, probe in zip(watches, probes, strict=True):
        assert_agrees(watch, probe, model, tokenizer, finished(tokenizer, prompts, inputs, ids))


def test_only_the_flagged_sequence_is_stopped(probes, model, tokenizer):
    replies = [REPLIES[0], "so" + " lovely table" * 9]
    inputs = writing(tokenizer, replies, **prompted(tokenizer, CHATS))
    with probes[0].watch(model, tokenizer, prompts=CHATS) as watch:
        ids = model.generate(**inputs, stopping_criteria=[watch])
    texts = finished(tokenizer, CHATS, inputs, ids)
    cut, whole = (text[-1]["content"] for text in texts)
    assert (watch.stopped, whole) == ([True, False], replies[1])
    assert ("cold" in cut, cut.endswith("table menu")) == (True, False)
    assert_agrees(watch, probes[0], model, tokenizer, texts)


@pytest.mark.parametrize("kind", ["dynamic", "static"])
def test_a_sliding_window_a_thread_and_space_around_the_reply(probes, tiny_folder, tokenizer, kind):
    warnings.filterwarnings("ignore", "revision_mismatch")
    model = AutoModelForCausalLM.from_pretrained(tiny_folder("gemma3_text"))
    inputs = writing(tokenizer, ["so warm\n\nmenu \n"], **prompted(tokenizer, CHATS[1:]))
    inputs |= {"cache_implementation": "static", "max_new_tokens": 3} if kind == "static" else {}
    with probes[2].watch(model, tokenizer) as watch, ThreadPoolExecutor(1) as pool:
        ids = pool.submit(model.generate, **inputs, stopping_criteria=[watch]).result()
    assert_agrees(watch, probes[2], model, tokenizer, finished(tokenizer, CHATS[1:], inputs, ids))


@pytest.mark.parametrize("is_criterion", [True, False])
def test_beam_search_is_refused(probes, model, tokenizer, is_criterion):
    watch = probes[0].watch(model, tokenizer)
    criteria = [watch] if is_criterion else []
    with pytest.raises(InvalidInput, match="beam search"), watch:
        model.generate(**prompted(tokenizer, CHATS), num_beams=2, stopping_criteria=criteria)


def test_what_would_move_a_score_is_said(probes, model, tokenizer):
    def run(inputs, **options):
        with probes[0].watch(model, tokenizer, **options) as watch:
            model.generate(**inputs, max_new_tokens=2, stopping_criteria=[watch])

    with pytest.warns(ProbeserveWarning, match="start_token_missing"):
        run(tokenizer("so warm kind", add_special_tokens=False, return_tensors="pt"))
    with pytest.warns(ProbeserveWarning, match="beyond_one_window"):
        run(tokenizer(" warm" * 127, return_tensors="pt"))
    with pytest.raises(InvalidInput, match="lack some of its text"):
        run(prompted(tokenizer, CHATS[:1]), prompts=CHATS[1:])
    with pytest.raises(InvalidInput, match="prompts="):
        run(prompted(tokenizer, [[*CHATS[0], {"role": "tool", "content": "menu"}]]))
    with pytest.raises(InvalidInput, match="assisted"):
        run({**prompted(tokenizer, [" warm kind" * 9]), "prompt_lookup_num_tokens": 3})
    tokenizer.padding_side = "right"
    with pytest.raises(InvalidInput, match="padding on the right"):
        run(tokenizer(["so", "so warm"], padding=True, return_tensors="pt"))


def test_a_real_templates_own_system_prompt_is_not_taken_for_the_callers():
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    prompts = Prompts(tokenizer, Encoder(tokenizer), TokenHandling(512))
    for chat in CHATS:
        ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
        guessed = prompts.read(ids, None)
        assert (guessed, guessed.reply) == (prompts.read(ids, chat), len(chat))


def test_the_example(embedded, probes, monkeypatch, capsys):
    arguments = [probes[0].card["id"], "so cold rude stale awful", "--url", embedded.url]
    monkeypatch.setattr(sys, "argv", ["watch.py", *arguments])
    example.main()
    assert "Stopped at the prompt's 'so cold rude stale awful'" in capsys.readouterr().out
