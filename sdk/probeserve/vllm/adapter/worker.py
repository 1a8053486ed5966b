"""Beside the model: projects each step's tokens, and sends the rows with the step's output."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import torch
from torch import Tensor
from vllm.platforms import current_platform
from vllm.v1.outputs import AsyncModelRunnerOutput, ModelRunnerOutput

from probeserve.vllm.faults import reported
from probeserve.vllm.probes import ServedProbes
from probeserve.vllm.settings import KEY

if current_platform.is_cpu():
    from vllm.v1.worker.cpu_worker import CPUWorker as Worker
else:
    from vllm.v1.worker.gpu_worker import Worker


@dataclass
class _OutputWithRows(ModelRunnerOutput):  # type: ignore[misc]
    probe_rows: bytes = b""


@AsyncModelRunnerOutput.register
class _LaterOutput:
    def __init__(self, inner: Any, add_rows: Callable[[Any], Any]) -> None:
        self._inner, self._add_rows = inner, add_rows

    def get_output(self) -> Any:
        return self._add_rows(self._inner.get_output())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class ProbingWorker(Worker):  # type: ignore[misc]
    def load_model(self, *args: Any, **options: Any) -> None:
        super().load_model(*args, **options)  # it is compiled and its graphs captured later
        config, model = self.vllm_config, self.get_model()
        self._probes = ServedProbes(config.additional_config[KEY]["settings"], self.device)
        # A CUDA graph runs no hook, but repeats its writes to the same addresses.
        shape = config.scheduler_config.max_num_batched_tokens, self._probes.width
        self._rows = torch.full(shape, torch.nan, dtype=torch.float32, device=self.device)
        self._num_rows = 0
        model.set_aux_hidden_state_layers(tuple(self._probes.layers))
        model.register_forward_hook(self._project, with_kwargs=True)

    def execute_model(self, scheduler_output: Any) -> Any:
        self._num_rows = scheduler_output.total_num_scheduled_tokens
        return super().execute_model(scheduler_output)

    def sample_tokens(self, grammar_output: Any) -> Any:
        add_rows = partial(_with_rows, self._start_copy())
        output = super().sample_tokens(grammar_output)
        if isinstance(output, AsyncModelRunnerOutput):
            return _LaterOutput(output, add_rows)
        return add_rows(output)

    def _project(self, model: Any, args: Any, inputs: dict[str, Any], output: Any) -> Tensor:
        """Outside the compiled part. The runner gets only the output that it expects."""
        hidden, streams = output if isinstance(output, tuple) else (output, [])
        try:
            by_layer = dict(zip(self._probes.layers, streams, strict=True))
            rows = self._rows[: len(hidden)]
            self._probes.write(rows, inputs["input_ids"], inputs["positions"], by_layer)
        except Exception as error:
            reported(error)
            self._rows.fill_(torch.nan)
        return hidden

    def _start_copy(self) -> Callable[[], bytes]:
        """The result waits for it."""
        rows = self._rows[: self._num_rows].to("cpu", copy=True, non_blocking=True)
        copied = torch.cuda.current_stream().record_event() if self._rows.is_cuda else None

        def finish() -> bytes:
            if copied:
                copied.synchronize()
            return rows.numpy().tobytes()

        return finish


def _with_rows(rows: Callable[[], bytes], output: Any) -> Any:
    try:
        own = {field.name: getattr(output, field.name) for field in fields(output)}
        return _OutputWithRows(**own, probe_rows=rows())
    except Exception as error:
        reported(error)
        return output
