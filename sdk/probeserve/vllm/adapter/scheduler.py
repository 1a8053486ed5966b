"""In the engine: gives each request its rows, which go out with its tokens."""

from typing import Any

import numpy as np
from vllm.v1.core.sched.async_scheduler import AsyncScheduler
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager

from probeserve.vllm.adapter.refusals import refuse
from probeserve.vllm.faults import log, reported
from probeserve.vllm.ledger import Ledger, Span
from probeserve.vllm.probes import ROW_TYPE
from probeserve.vllm.settings import KEY


class _Probing(Scheduler):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._width = self.vllm_config.additional_config[KEY]["width"]
        self._plans: dict[int, dict[str, Span]] = {}  # of the steps in flight
        self._group, num_blocks, block_size = 0, 0, 1
        if self.cache_config.enable_prefix_caching:
            self._group, block_size = self._group_with_every_token()
            num_blocks = self.kv_cache_config.num_blocks
            size = num_blocks * block_size * self._width * ROW_TYPE().nbytes
            log.info("Probes keep %.0f MB on the host for the prefix cache.", size / 1e6)
        self._ledger = Ledger(self._width, num_blocks, block_size)

    def schedule(self, *args: Any, **options: Any) -> Any:
        step = super().schedule(*args, **options)
        try:
            for finished in step.finished_req_ids:
                self._ledger.close(finished)
            if counts := step.num_scheduled_tokens:
                self._plans[id(step)] = {key: self._plan(key, counts[key]) for key in counts}
        except Exception as error:
            reported(error)
        return step

    def update_from_output(self, step: Any, output: Any) -> Any:
        try:
            if step.num_scheduled_tokens:
                self._record(self._plans.pop(id(step)), output)
        except Exception as error:
            reported(error)
            self._ledger.lose_track()
        by_client = super().update_from_output(step, output)
        for one in (one for batch in by_client.values() for one in batch.outputs):
            # The field is free, since KV connectors are refused.
            one.kv_transfer_params = {KEY: self._ledger.take(one.request_id)}
        return by_client

    def _plan(self, key: str, count: int) -> Span:
        start = self.requests[key].num_computed_tokens - count
        blocks = self.kv_cache_manager.get_blocks(key).blocks[self._group]
        return self._ledger.plan(key, start, count, lambda at: blocks[at].block_id)

    def _record(self, plan: dict[str, Span], output: Any) -> None:
        rows = np.frombuffer(output.probe_rows, ROW_TYPE).reshape(-1, self._width)
        keys = output.req_ids  # in the order of the rows
        lengths = [self.requests[key].num_tokens if key in self.requests else 0 for key in keys]
        self._ledger.record([plan[key] for key in keys], rows, lengths)
        if spoiled := self._ledger.take_spoiled_blocks():
            self.kv_cache_manager.evict_blocks(spoiled)

    def _group_with_every_token(self) -> tuple[int, int]:
        """Its index among the KV cache's groups of layers, and its block size."""
        managers = self.kv_cache_manager.coordinator.single_type_managers
        full = [at for at, manager in enumerate(managers) if type(manager) is FullAttentionManager]
        if not full or managers[full[0]].block_size != self.hash_block_size:
            fact = "this model's prefix cache, where no layer keeps whole blocks of every token"
            refuse([f"{fact}; pass --no-enable-prefix-caching"])
        return full[0], self.hash_block_size


class _AsyncProbing(_Probing, AsyncScheduler):  # type: ignore[misc]
    pass


def probing_scheduler(**options: Any) -> Any:
    is_async = options["vllm_config"].scheduler_config.async_scheduling
    return (_AsyncProbing if is_async else _Probing)(**options)
