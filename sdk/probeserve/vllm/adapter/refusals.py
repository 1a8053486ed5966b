"""The options and models under which rows could be wrong, or replies could leave unscored."""

from collections.abc import Iterable, Iterator
from typing import Any

from probeserve.errors import InvalidInput

TESTED_ARCHITECTURES = ("LlamaForCausalLM", "Qwen2ForCausalLM", "Qwen3ForCausalLM")
_SPECULATION = "speculative decoding, which chooses several tokens a step"


def refuse(reasons: Iterable[str]) -> None:
    if found := list(reasons):
        raise InvalidInput("vllm_unsupported", f"probes cannot follow {'; or '.join(found)}")


def of_flags(args: Any, environment: Any) -> Iterator[str]:
    """`args` are those of `vllm serve`, and `environment` has vLLM's variables."""
    uses_rust = environment.VLLM_USE_RUST_FRONTEND is not False
    shares_ids = getattr(environment, "VLLM_DISABLE_REQUEST_ID_RANDOMIZATION", False)
    is_headless = args.headless or args.api_server_count == 0
    yield from _those_in_use(
        (uses_rust, "VLLM_USE_RUST_FRONTEND, since scores are added in the Python server"),
        (shares_ids, "VLLM_DISABLE_REQUEST_ID_RANDOMIZATION, since each sequence needs its own id"),
        (args.grpc, "--grpc, since scores are added to HTTP replies"),
        (is_headless, "--headless, since scores are added to HTTP replies"),
        (args.worker_cls != "auto", "--worker-cls, since they need a worker of their own"),
        (args.scheduler_cls, "--scheduler-cls, since they need a scheduler of their own"),
        (args.speculative_config, _SPECULATION),
        (args.enable_lora, "--enable-lora, since an adapter changes the activations"),
        (args.enable_prompt_embeds, "--enable-prompt-embeds, since such a prompt has no tokens"),
    )


def of_config(config: Any) -> Iterator[str]:
    """`config` is the engine's, with its defaults worked out."""
    model, cache, parallel = config.model_config, config.cache_config, config.parallel_config
    name = model.architecture
    has_connector = config.kv_transfer_config and config.kv_transfer_config.kv_connector
    context_size = parallel.decode_context_parallel_size * parallel.prefill_context_parallel_size
    is_split_by_token = context_size > 1 or parallel.enable_hc_sp
    starts_asleep = getattr(model, "checkpoint_prepare_on_startup", False)  # from 0.34
    keeps_state = model.is_hybrid or model.is_attention_free
    yield from _those_in_use(
        (model.runner_type != "generate", f"{name} as a pooling model, which writes no replies"),
        (
            model.skip_tokenizer_init,
            "a server with no tokenizer, since they must find the messages",
        ),
        (config.weight_transfer_config, "--weight-transfer-config, which changes the weights"),
        (starts_asleep, "--checkpoint-prepare-on-startup, since they try the model at start"),
        (model.is_multimodal_model, f"{name}, which reads more than text"),
        (config.scheduler_config.scheduler_cls, f"{name}, which needs a scheduler of its own"),
        (config.speculative_config, _SPECULATION),
        (
            has_connector or cache.kv_offloading_size,
            "a KV connector or offloading, since the model never reads a prefix that is loaded",
        ),
        (cache.kv_sharing_fast_prefill, "--kv-sharing-fast-prefill, which skips prompts' tokens"),
        (
            keeps_state and cache.enable_prefix_caching,
            f"the prefix cache of {name}, which keeps states; pass --no-enable-prefix-caching",
        ),
        (parallel.pipeline_parallel_size > 1, "pipeline parallelism, which divides the layers"),
        (parallel.data_parallel_size > 1, "data parallelism; start a server for each copy"),
        (is_split_by_token, "context or sequence parallelism, which divides the tokens"),
        (parallel.use_ubatching, "microbatches, which divide the tokens"),
    )


def _those_in_use(*options: tuple[object, str]) -> Iterator[str]:
    return (reason for is_in_use, reason in options if is_in_use)
