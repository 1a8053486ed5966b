"""`vllm serve`, with our worker, scheduler and middleware, once all has been checked."""

import os
from copy import deepcopy
from typing import Any

from vllm import AsyncEngineArgs, envs
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.logger import configure_logging_from_args
from vllm.model_executor.model_loader.utils import get_model_cls
from vllm.model_executor.models.interfaces import supports_eagle3
from vllm.platforms import current_platform
from vllm.usage.usage_lib import UsageContext
from vllm.utils.argparse_utils import FlexibleArgumentParser

from probeserve.vllm.adapter import refusals
from probeserve.vllm.adapter.frontend import tokenizer_of
from probeserve.vllm.checks import ServedModel, check_probes
from probeserve.vllm.faults import log
from probeserve.vllm.probes import ServedProbes
from probeserve.vllm.settings import KEY, Settings


def serve(settings: Settings, arguments: list[str]) -> None:
    probes = ServedProbes(settings)
    os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")  # as `vllm serve` does
    command, parser = ServeSubcommand(), FlexibleArgumentParser(prog="probeserve-vllm")
    command.subparser_init(parser.add_subparsers(dest="subparser"))
    args = parser.parse_args(["serve", *arguments])
    configure_logging_from_args(args)
    refusals.refuse(refusals.of_flags(args, envs))
    command.validate(args)

    args.model = args.model_tag or args.model
    engine_args = AsyncEngineArgs.from_cli_args(deepcopy(args))
    config = engine_args.create_engine_config(UsageContext.OPENAI_API_SERVER)
    refusals.refuse(refusals.of_config(config))
    _check_platform_and_model(config.model_config)
    for warning in check_probes(probes, _served(config)):
        log.warning(warning)

    # vLLM's cache of compiled models is keyed by this, so it must name the layers.
    ours = {"settings": settings, "layers": probes.layers, "width": probes.width}
    args.additional_config = {**(args.additional_config or {}), KEY: ours}
    args.worker_cls = f"{__package__}.worker.ProbingWorker"
    args.scheduler_cls = f"{__package__}.scheduler.probing_scheduler"
    args.middleware = [f"{__package__}.frontend.ProbingMiddleware", *args.middleware]
    command.cmd(args)


def _check_platform_and_model(model: Any) -> None:
    is_known = current_platform.is_cpu() or current_platform.is_cuda_alike()
    if not is_known:
        refusals.refuse([f"vLLM on {current_platform.device_name or 'this platform'}"])
    if not supports_eagle3(get_model_cls(model)):
        refusals.refuse([f"{model.architecture}, whose layers vLLM does not give out"])
    if model.architecture not in refusals.TESTED_ARCHITECTURES:
        advice = "compare a few scores with the service's"
        log.warning("architecture_untested: %s has not been tested; %s", model.architecture, advice)


def _served(config: Any) -> ServedModel:
    model, cache_dtype = config.model_config, config.cache_config.cache_dtype
    dtype = model.quantization or str(model.dtype).removeprefix("torch.")
    if cache_dtype not in ("auto", dtype):
        dtype += f" with a KV cache in {cache_dtype}"
    return ServedModel(
        model.model, model.revision, model.hf_text_config, tokenizer_of(model), dtype
    )
