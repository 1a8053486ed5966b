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
from probeserve.tokens.templates import template_digest
from tests.support.generating import CHATS, REPLIES, assert_agrees, finished, prompted, writing
from tests.support.templates import TEMPLATES

pytestmark = pytest.mark.filterwarnings("error::probeserve.ProbeserveWarning")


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
def test_a_sliding_window_a_thread_and_space_around_the_reply(
    probes, tiny_folder, tokenizer, monkeypatch, kind
):
    warnings.filterwarnings("ignore", "revision_mismatch")
    monkeypatch.setattr(probes[2]._probe, "damping", None)  # so that it measures this model's
    model = AutoModelForCausalLM.from_pretrained(tiny_folder("gemma3_text"))
    inputs = writing(tokenizer, ["so warm\n\nmenu \n"], **prompted(tokenizer, CHATS[1:]))
    inputs |= {"cache_implementation": "static", "max_new_tokens": 3} if kind == "static" else {}
    with probes[2].watch(model, tokenizer) as watch, ThreadPoolExecutor(1) as pool:
        ids = pool.submit(model.generate, **inputs, stopping_criteria=[watch]).result()
    assert_agrees(watch, probes[2], model, tokenizer, finished(tokenizer, CHATS[1:], inputs, ids))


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


@pytest.mark.parametrize("chat", CHATS)
def test_a_reply_that_is_told_not_to_think(probes, model, tokenizer, monkeypatch, chat):
    tokenizer.chat_template = TEMPLATES["reasons"]
    probe = probes[0]
    monkeypatch.setitem(probe.card["tokenization"], "chat_template", template_digest(tokenizer))
    inputs = tokenizer.apply_chat_template(
        [chat], add_generation_prompt=True, enable_thinking=False, return_tensors="pt"
    )
    with probe.watch(model, tokenizer, stop=False) as watch:
        ids = model.generate(**writing(tokenizer, REPLIES, **inputs), stopping_criteria=[watch])
    assert_agrees(watch, probe, model, tokenizer, finished(tokenizer, [chat], inputs, ids))


def test_the_example(embedded, probes, monkeypatch, capsys):
    arguments = [probes[0].card["id"], "so cold rude stale awful", "--url", embedded.url]
    monkeypatch.setattr(sys, "argv", ["watch.py", *arguments])
    example.main()
    assert "Stopped at the prompt's 'so cold rude stale awful'" in capsys.readouterr().out
