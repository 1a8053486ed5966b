"""In the API server: ties each of the engine's sequences to its reply, and ends those that must."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from contextvars import ContextVar
from copy import copy
from typing import Any

from transformers import AutoTokenizer
from vllm import SamplingParams
from vllm.exceptions import VLLMValidationError
from vllm.v1.engine import FinishReason

from probeserve.errors import InvalidInput, listed
from probeserve.vllm.exchanges import Exchange
from probeserve.vllm.faults import log, reported
from probeserve.vllm.probes import ServedProbes
from probeserve.vllm.replies import Ending, Reply, Scorer
from probeserve.vllm.settings import KEY
from probeserve.vllm.stamping import (
    CHAT,
    COMPLETIONS,
    App,
    Event,
    Receive,
    Send,
    Stamping,
    current_exchange,
)
from probeserve.vllm.trial import Step, Trial

_ENDINGS = {"probe": (FinishReason.STOP, "probe"), "length": (FinishReason.LENGTH, None)}
# Told the engine's id and the index of each sequence that the running call of `generate` starts.
_on_sequence = ContextVar[Callable[[str, int], None]]("on_sequence")


class _NoTokens(list[int]):
    """Some versions stream no chunk for a reply that ends before its first token."""

    def __bool__(self) -> bool:
        return True


def tokenizer_of(model: Any) -> Any:
    """As the service loads it. vLLM's own may be of another kind."""
    return AutoTokenizer.from_pretrained(
        model.tokenizer,
        revision=model.tokenizer_revision,
        trust_remote_code=model.trust_remote_code,
    )


class ProbingMiddleware:
    """vLLM makes it before it listens, and it is the first to learn of the engine."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._stamping: Stamping

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            return await self._stamping(scope, receive, send)
        try:
            await self._start(scope["app"].state.engine_client)
        except Exception as error:  # raised, it would be taken to mean that we have no lifespan
            refusal = reported(error)
            await receive()
            message = f"probeserve-vllm: {refusal.code}: {refusal}"
            return await send({"type": "lifespan.startup.failed", "message": message})
        return await self._app(scope, receive, send)

    async def _start(self, client: Any) -> None:
        settings = client.vllm_config.additional_config[KEY]["settings"]
        scorer = Scorer(ServedProbes(settings), tokenizer_of(client.model_config))
        engine, trial = _Engine(client, scorer), Trial(scorer)
        steps = [await engine.steps_of(list(window.ids)) for window in trial.windows]
        for warning in trial.check(steps, settings["allows_other_weights"]):
            log.warning(warning)
        self._stamping = Stamping(self._app, scorer)
        names, stoppers = listed(scorer.probes.by_name), listed(scorer.stoppers)
        log.info("Probes have been tried and are scoring: %s. Stopping on: %s.", names, stoppers)


class _Engine:
    """Wraps three methods of the engine's client."""

    def __init__(self, engine: Any, scorer: Scorer) -> None:
        self._scorer, outputs = scorer, engine.output_processor
        self._takers: dict[str, Callable[[bytes, list[int]], Ending | None]] = {}  # of rows
        self._generate, engine.generate = engine.generate, self.generate
        self._add_request, outputs.add_request = outputs.add_request, self.add_request
        self._process, outputs.process_outputs = outputs.process_outputs, self.process_outputs

    async def steps_of(self, ids: list[int]) -> list[Step]:
        """Of a short reply, since a GPU runs a prompt and a reply's tokens in different ways."""
        steps: list[Step] = []
        keys = []

        def follow(key: str, index: int) -> None:
            self._takers[key] = lambda rows, chosen: steps.append((rows, list(chosen)))
            keys.append(key)

        _on_sequence.set(follow)
        prompt = {"type": "token", "prompt_token_ids": ids}
        params = SamplingParams(max_tokens=3, temperature=0, ignore_eos=True)
        async for _ in self._generate(prompt, params, "probeserve-trial"):
            pass
        del self._takers[keys[0]]
        return steps

    def generate(self, prompt: Any, sampling_params: Any, *args: Any, **options: Any) -> Any:
        if not (exchange := current_exchange.get()):
            raise VLLMValidationError(f"probes follow only {CHAT} and {COMPLETIONS}; use those")
        try:
            first = exchange.add_prompt(sampling_params.n)
        except InvalidInput as error:
            raise VLLMValidationError(error.message) from None
        return self._scored(exchange, first, prompt, sampling_params, *args, **options)

    async def _scored(
        self, exchange: Exchange, first: int, prompt: Any, params: Any, *args: Any, **options: Any
    ) -> AsyncGenerator[Any]:
        ids, keys = list(prompt["prompt_token_ids"]), []
        readings = await asyncio.to_thread(self._scorer.read, ids, exchange.content)
        max_tokens, params = 0 if exchange.only_echoes else params.max_tokens, copy(params)
        if max_tokens is not None:
            params.max_tokens = max_tokens + 1

        def follow(key: str, index: int) -> None:
            reply = Reply(self._scorer, ids, readings, max_tokens)
            self._takers[key], exchange.replies[first + index] = reply.take, reply
            keys.append(key)

        _on_sequence.set(follow)
        try:
            async with aclosing(self._generate(prompt, params, *args, **options)) as outputs:
                async for output in outputs:
                    for choice in output.outputs:
                        if choice.finish_reason and not choice.token_ids:
                            choice.token_ids = _NoTokens()
                    yield output
        finally:
            for key in keys:
                del self._takers[key]

    def add_request(
        self, request: Any, prompt: Any, parent: Any = None, index: int = 0, queue: Any = None
    ) -> None:
        self._add_request(request, prompt, parent, index, queue)
        if follow := _on_sequence.get(None):
            follow(request.request_id, index)

    def process_outputs(self, outputs: list[Any], *args: Any, **options: Any) -> Any:
        """Before a token becomes text. vLLM ends a reply at a stop string in the same way."""
        to_abort = []
        for output in outputs:
            rows, output.kv_transfer_params = (output.kv_transfer_params or {}).get(KEY, b""), None
            take = self._takers.get(output.request_id)
            if take and output.new_token_ids and (ending := take(rows, output.new_token_ids)):
                if not output.finished:
                    to_abort.append(output.request_id)
                output.new_token_ids = []
                output.finish_reason, output.stop_reason = _ENDINGS[ending]
        processed = self._process(outputs, *args, **options)
        processed.reqs_to_abort += to_abort
        return processed
