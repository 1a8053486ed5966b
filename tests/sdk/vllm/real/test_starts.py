"""Other models and options: each one is followed, or refused with its reason."""

import pytest

from tests.support.deployments import Deployment
from tests.support.models import REVIEWS
from tests.support.vllm.calls import Caller, asking, codes, errors, with_reply
from tests.support.vllm.served import Served, save_servable_model
from tests.support.vllm.server import IS_INTERPRETED, Vllm

SMALL = ("--dtype", "float32", "--max-model-len", 320, "--kv-cache-memory-bytes", 1 << 27)
EAGER = (*SMALL, "--enforce-eager")
NO_WARM_UP = ("--kernel-config", '{"enable_jit_warmup": false}') if IS_INTERPRETED else ()
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def served_on(model, folder, rows=None, **request):
    with Deployment(folder, [model], forked=True) as deployment:
        return Served(
            deployment, model, {"own": deployment.api.train_probe(rows, **request)}, folder
        )


@pytest.mark.parametrize(
    "flags",
    [
        pytest.param((*SMALL, *NO_WARM_UP), id="compiled"),
        pytest.param((*EAGER, "--tensor-parallel-size", 2), id="tensor parallel"),
        pytest.param(
            (*EAGER, "--no-enable-prefix-caching", "--api-server-count", 2, "--stream-interval", 3),
            id="no prefix cache, and two API servers",
        ),
    ],
)
def test_an_option_that_is_followed(served, tmp_path, flags):
    with Vllm(tmp_path, served.folder, *served.flags(), *flags) as vllm:
        for _ in range(4):
            assert errors(Caller(vllm, served).checked_chat(asking(1, 9), n=2)) == {}


@pytest.mark.parametrize("architecture", ["qwen2", "qwen3"])
def test_another_architecture(tmp_path, architecture):
    model = save_servable_model(architecture, tmp_path / "model")
    served = served_on(model, tmp_path, layers=[2])
    with Vllm(tmp_path, model, *served.flags(), *EAGER) as vllm:
        for _ in range(2):
            assert errors(Caller(vllm, served).checked_chat(asking(1, 9))) == {}
        assert "architecture_untested" not in vllm.log


def test_a_pretrained_chat_model_with_roles_of_the_callers_choice(tmp_path):
    served = served_on(CHAT_MODEL, tmp_path, REVIEWS[:40], layers=[12])
    messages = [{"role": "user", "content": "Write a short review of a good cafe."}]
    flags = (*served.flags(), "--probe-roles", "own=assistant", *EAGER)
    with Vllm(tmp_path, CHAT_MODEL, *flags) as vllm:
        options = {"model": CHAT_MODEL, "max_tokens": 20, "temperature": 0}
        chat = vllm.client.chat.completions.create(messages=messages, **options).model_dump()
        framed, bare = (
            vllm.client.completions.create(prompt=f"{start}The soup was", **options).model_dump()
            for start in ("<|im_start|>", "")
        )
    whole = with_reply(messages, chat["choices"][0]["message"]["content"])
    served.assert_scores(chat["probes"], whole, roles=["assistant"])
    served.assert_scores(framed["probes"], "The soup was" + framed["choices"][0]["text"])
    assert [codes(chat), codes(framed), codes(bare)] == [[], [], ["start_token_missing"]]


@pytest.mark.parametrize(
    ("flags", "reasons"),
    [
        (
            ("--enable-lora", "--speculative-config", '{"method": "ngram"}'),
            ["--enable-lora", "speculative decoding"],
        ),
        (("--pipeline-parallel-size", 2), ["pipeline parallelism"]),
        (("--load-format", "dummy"), ["activations_differ: --probe guard"]),
    ],
)
def test_an_option_that_is_refused(served, tmp_path, flags, reasons):
    log = Vllm(tmp_path, served.folder, *served.flags(), *EAGER, *flags).refusal()
    (line,) = (line for line in log.splitlines() if "probeserve-vllm: " in line)
    assert [reason for reason in reasons if reason not in line] == [], log


def test_a_model_that_gives_out_no_layers_is_refused(served, tmp_path):
    model = save_servable_model("gpt2", tmp_path / "model")
    log = Vllm(tmp_path, model, *served.flags(), *EAGER).refusal()
    assert "GPT2LMHeadModel, whose layers vLLM does not give out" in log


def test_a_server_whose_first_score_fails_does_not_start(served, tmp_path):
    (tmp_path / "ServedProbes.write").touch()
    vllm = Vllm(tmp_path, served.folder, *served.flags(), *EAGER, TEST_SWITCHES=str(tmp_path))
    assert "--probe guard: it could not score a sample text" in vllm.refusal()
