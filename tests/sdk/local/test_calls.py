"""The ways of calling a model that a watch follows, and those that it refuses by name."""

import asyncio
import copy
import weakref
from functools import partial

import pytest
import torch
from transformers import CompileConfig, ContinuousBatchingConfig, DynamicCache, pipeline

from probeserve import InvalidInput
from tests.support.comparing import assert_holds
from tests.support.generating import CHATS, REPLIES, assert_agrees, finished, prompted, writing

pytestmark = pytest.mark.filterwarnings("error::probeserve.ProbeserveWarning")

TEXTS = ["so warm", "so cold rude stale awful cold rude", "a table, a menu and lunch:"]


def always(tokenizer, word, count=3):
    (token,) = tokenizer(word, add_special_tokens=False).input_ids
    return {"prefix_allowed_tokens_fn": lambda *_: [token], "max_new_tokens": count}


@pytest.mark.parametrize("prompts", [None, TEXTS])
@pytest.mark.parametrize(("batch_size", "repeats"), [(1, 1), (2, 1), (1, 3)])
def test_a_pipeline_gets_a_prediction_for_each_sequence(
    probes, model, tokenizer, prompts, batch_size, repeats
):
    tokenizer.pad_token, tokenizer.padding_side = "<pad>", "left"
    write = pipeline("text-generation", model, tokenizer=tokenizer, batch_size=batch_size)
    options = always(tokenizer, " kind") | {"num_return_sequences": repeats, "do_sample": True}
    with probes[0].watch(model, tokenizer, prompts=prompts) as watch:
        outputs = write(TEXTS, **options, stopping_criteria=[watch])
    texts = [one["generated_text"] for own in outputs for one in own]
    assert watch.stopped == [at == 1 for at in range(3) for _ in range(repeats)]
    assert [text.count("kind") for text in texts] == [1 if s else 3 for s in watch.stopped]
    assert_agrees(watch, probes[0], model, tokenizer, texts)


def test_a_prompt_may_be_sent_again_but_another_needs_its_own_entry(probes, model, tokenizer):
    generate = partial(model.generate, **always(tokenizer, " kind"))  # taken before the block
    watch = probes[0].watch(model, tokenizer, prompts=["so warm"])
    with pytest.raises(InvalidInput, match="1 prompts, and the model read 3"), watch:  # noqa: PT012
        for text in ("so warm", "so warm", "so warm cold rude"):
            generate(**prompted(tokenizer, [text]), stopping_criteria=[watch])
    assert ["error" in one for one in watch.predictions] == [False, False, True]
    with watch:
        generate(**prompted(tokenizer, ["so warm"]), stopping_criteria=[watch])
    assert_agrees(watch, probes[0], model, tokenizer, ["so warm kind kind kind"])


def test_the_cache_of_a_call_that_is_over_is_not_kept(probes, model, tokenizer):
    caches, inputs = [], prompted(tokenizer, TEXTS[:1]) | always(tokenizer, " kind")
    with probes[0].watch(model, tokenizer) as watch:
        for _ in range(3):
            output = model.generate(
                **inputs, stopping_criteria=[watch], return_dict_in_generate=True
            )
            caches.append(weakref.ref(output.cache))
        del output
        assert [cache() is not None for cache in caches] == [False, False, True]
    assert caches[-1]() is None


@pytest.mark.parametrize("last_chunk", [1, 2])
def test_a_prompt_in_chunks(probes, model, tokenizer, last_chunk):
    inputs = writing(tokenizer, REPLIES, **prompted(tokenizer, CHATS))
    size = inputs["input_ids"].shape[1] - last_chunk
    with probes[3].watch(model, tokenizer) as watch:
        ids = model.generate(**inputs, prefill_chunk_size=size, stopping_criteria=[watch])
    assert_agrees(watch, probes[3], model, tokenizer, finished(tokenizer, CHATS, inputs, ids))


@pytest.mark.parametrize("most", [2, 40], ids=["cut short", "ended"])
def test_a_cache_that_is_kept_from_turn_to_turn(probes, model, tokenizer, most):
    cache, chat, texts = DynamicCache(config=model.config), [], []
    with probes[3].watch(model, tokenizer) as blend, probes[2].watch(model, tokenizer) as replies:
        for question in ("so warm", "so menu lunch", "so cold"):
            chat = [*chat, {"role": "user", "content": question}]
            inputs = writing(tokenizer, REPLIES[1:], **prompted(tokenizer, [chat]))
            inputs |= {"max_new_tokens": most, "cache": cache}
            ids = model.generate(**inputs, stopping_criteria=[blend, replies])
            (chat,) = finished(tokenizer, [chat], inputs, ids)
            texts.append(chat)
    assert_agrees(blend, probes[3], model, tokenizer, texts)
    assert_agrees(replies, probes[2], model, tokenizer, texts)
    inputs = prompted(tokenizer, [[*chat, *CHATS[0]]])
    with pytest.raises(InvalidInput, match="cache that was filled outside the block"), blend:
        model.generate(**inputs, cache=cache, max_new_tokens=1)


def test_an_earlier_reply_is_read_in_the_tokens_that_the_model_chose(probes, model, tokenizer):
    parts = "so warm", " k", "i", "n", "d", " menu"
    ids = [1, *(i for own in tokenizer(parts, add_special_tokens=False).input_ids for i in own)]
    assert ids != tokenizer("".join(parts)).input_ids
    probe, cache = probes[3], DynamicCache(config=model.config)
    with probe.watch(model, tokenizer) as watch:
        for end in (3, len(ids)):
            script = {"prefix_allowed_tokens_fn": lambda _, own: ids[len(own) :][:1] or [2]}
            model.generate(torch.tensor([ids[:end]]), **script, max_new_tokens=4, cache=cache)
    states = model(torch.tensor([ids]), output_hidden_states=True).hidden_states
    expected = probe.score_activations({k: states[k][0, 1:] for k in probe.card["layers"]})
    assert_holds(watch.predictions[1], expected, within=1e-4)


@torch.no_grad()
def test_a_loop_of_the_callers_own_and_a_prefix_that_it_copies(probes, model, tokenizer):
    ids = tokenizer("so warm kind menu table", return_tensors="pt").input_ids
    with probes[3].watch(model, tokenizer) as watch:
        cache = model(ids[:, :3]).cache
        for at in range(3, ids.shape[1]):
            model(ids[:, at : at + 1], cache=cache)
        probes[3].score(model, tokenizer, TEXTS)
        copy.deepcopy(model)(ids)
        prefix = copy.deepcopy(model(ids[:, :3]).cache)
        options = always(tokenizer, " cold", 1) | {"cache": prefix}
        model.generate(ids, **options, stopping_criteria=[watch])
    texts = ["so warm kind menu table", "so warm kind menu table cold"]
    assert_agrees(watch, probes[3], model, tokenizer, texts)


def test_a_loop_of_the_callers_own_may_not_reorder_its_sequences(probes, model, tokenizer):
    ids = tokenizer(["so warm kind", "so cold rude"], return_tensors="pt").input_ids
    with probes[3].watch(model, tokenizer):
        cache = model(ids[:, :-2]).cache
        model(ids[:, -2:-1], cache=cache)
        cache.reorder_cache(torch.tensor([1, 1]))
        with pytest.raises(InvalidInput, match="or reordered"):
            model(ids[:, -1:], cache=cache)


def test_a_cache_from_outside_is_not_taken_for_one_of_the_same_length(probes, model, tokenizer):
    first, second = tokenizer(["so warm kind", "so cold rude"], return_tensors="pt").input_ids
    cache = model(first[None, :-1]).cache
    with probes[3].watch(model, tokenizer):
        model(second[None, :-1])
        with pytest.raises(InvalidInput, match="outside the block"):
            model.generate(first[None], cache=cache, max_new_tokens=1)


def test_loops_that_take_turns_in_one_thread_keep_their_own_tokens(probes, model, tokenizer):
    async def loop(text):
        ids = tokenizer(text, return_tensors="pt").input_ids
        with probes[3].watch(model, tokenizer) as watch:
            cache = model(ids[:, :2]).cache
            for at in range(2, ids.shape[1]):
                await asyncio.sleep(0)
                model(ids[:, at : at + 1], cache=cache)
        assert_agrees(watch, probes[3], model, tokenizer, [text])

    async def both():
        await asyncio.gather(loop("so warm kind"), loop("so cold rude"))

    asyncio.run(both())


@pytest.mark.parametrize("how", ["by generate", "forward", "each block"])
def test_a_compiled_model_is_followed_and_not_compiled_again(probes, model, tokenizer, how):
    graphs, prompts = [], ["so warm kind", "so menu lunch"]
    inputs = prompted(tokenizer, prompts) | always(tokenizer, " kind")

    def backend(graph, _):
        graphs.append(graph)
        return graph

    if how == "by generate":
        config = CompileConfig(backend=backend, mode=None, fullgraph=True)
        config._compile_all_devices = True  # otherwise only on a GPU
        inputs |= {"cache_implementation": "static", "compile_config": config}
    elif how == "forward":
        model.forward = torch.compile(model.forward, backend=backend)
    else:
        for block in model.model.layers:
            block.compile(backend=backend)
    with probes[3].watch(model, tokenizer) as watch:
        model.generate(**inputs, stopping_criteria=[watch])
    assert_agrees(watch, probes[3], model, tokenizer, [text + " kind" * 3 for text in prompts])
    assert not graphs


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (lambda _: {"num_beams": 2}, "beam search"),
        (lambda _: {"prompt_lookup_num_tokens": 3}, "prompt lookup"),
        (lambda model: {"assistant_model": copy.deepcopy(model)}, "assistant_model"),
        (lambda _: {"assistant_early_exit": 2}, "assisted decoding"),
        (lambda _: {"guidance_scale": 2.0}, "guidance_scale"),
        (lambda _: {"cache_implementation": "static"}, "padded batch with a static cache"),
    ],
)
def test_a_refusal_names_the_cause(probes, model, tokenizer, options, cause, is_listed):
    inputs = prompted(tokenizer, CHATS if "batch" in cause else CHATS[:1]) | options(model)
    watch = probes[0].watch(model, tokenizer)
    with pytest.raises(InvalidInput, match=cause) as raised, watch:
        model.generate(**inputs, max_new_tokens=3, stopping_criteria=[watch] * is_listed)
    assert (raised.value.code, watch.predictions) == ("decoding_unsupported", [])
    assert len(model.model.layers) == model.config.num_hidden_layers


def test_continuous_batching_runs_and_is_then_refused(probes, model, tokenizer):
    small = ContinuousBatchingConfig(num_blocks=4, page_size=16, max_batch_tokens=16)
    options = {"continuous_batching_config": small, "max_new_tokens": 2, "progress_bar": False}
    with (
        pytest.raises(InvalidInput, match="continuous batching"),
        probes[0].watch(model, tokenizer),
    ):
        outputs = model.generate_batch(tokenizer(TEXTS[:2]).input_ids, **options)
    assert [len(one.generated_tokens) for one in outputs.values()] == [2, 2]


def test_an_error_in_the_block_leaves_nothing_behind(probes, model, tokenizer):
    cache, before = DynamicCache(config=model.config), set(vars(model))
    inputs = prompted(tokenizer, TEXTS[:1]) | always(tokenizer, " kind")
    watch = probes[3].watch(model, tokenizer)
    failing = model.model.layers[1].register_forward_hook(lambda *_: 1 / 0)
    with failing, pytest.raises(ZeroDivisionError), probes[3].steer(model, 1), watch:
        model.generate(**inputs, cache=cache, stopping_criteria=[watch])
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())
    assert (set(vars(model)), watch.predictions) == (before, [])
    with pytest.raises(InvalidInput, match="inside its `with` block"):
        model.generate(**inputs, stopping_criteria=[watch])
    with watch, pytest.raises(InvalidInput, match="already open"), watch:
        pass
