"""The hooks on one model, which record the calls of all its open watches."""

import asyncio
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import torch
from torch import Tensor

from probeserve.local.calls import Call, current_call
from probeserve.local.compiling import uncompiled
from probeserve.local.ownership import Block
from probeserve.local.recording import CapturedPass, Choice, Inputs, Recording, cache_among
from probeserve.local.switches import unwatched
from probeserve.models.hooked import DeepEnough
from probeserve.models.network import find_blocks, hook_layer, text_stack


class _Recorded(NamedTuple):
    recording: Recording
    blocks: WeakSet[Block]  # those that it is recorded for; for none, it is left alone
    owners: WeakSet[Block]


class _ThreadState(threading.local):
    under_way: tuple[Recording, CapturedPass] | None = None
    running: tuple[Recording, Inputs] | None = None  # until the whole pass has ended
    is_reading_last = False

    def __init__(self) -> None:
        self._by_task = WeakKeyDictionary[Any, _Recorded]()

    @property
    def latest(self) -> _Recorded | None:
        return self._by_task.get(_task_or_thread())

    @latest.setter
    def latest(self, recorded: _Recorded) -> None:
        self._by_task[_task_or_thread()] = recorded


def _task_or_thread() -> Any:
    """Loops that callers write may take turns in one thread, as asyncio tasks."""
    with suppress(RuntimeError):  # there is no event loop
        if task := asyncio.current_task():
            return task
    return threading.current_thread()


class Tap:
    _lock: ClassVar = threading.RLock()
    _by_model: ClassVar[dict[Any, "Tap"]] = {}

    def __init__(self, model: Any) -> None:
        self._model, self._modules = model, find_blocks(text_stack(model))
        self._blocks: tuple[Block, ...] = ()
        self._layers = set[int]()
        self._thread = _ThreadState()
        self._by_cache = WeakKeyDictionary[Any, _Recorded]()  # the call that last wrote to each
        self._hooks = hooks = ExitStack()
        hooks.enter_context(uncompiled())
        hooks.enter_context(model.register_forward_pre_hook(self._before, with_kwargs=True))
        hooks.enter_context(model.register_forward_hook(self._after, always_call=True))

    def __deepcopy__(self, _: object) -> "Tap":
        """A copy of the model takes the hooks with it, and there they do nothing."""
        return self

    @classmethod
    @contextmanager
    def serving(cls, model: Any, block: Block) -> Iterator["Tap"]:
        with cls._lock:
            tap = cls._by_model[model] = cls._by_model.get(model) or cls(model)
            for layer in set(block.layers) - tap._layers:
                hook = hook_layer(tap._modules, layer, partial(tap._at_layer, layer))
                tap._hooks.enter_context(hook)
                tap._layers.add(layer)
            tap._blocks += (block,)
        try:
            yield tap
        finally:
            with cls._lock:
                tap._blocks = tuple(other for other in tap._blocks if other is not block)
                if not tap._blocks:
                    cls._by_model.pop(model)._hooks.close()

    def claim(self, block: Block) -> Recording | None:
        """The call that this thread is in, which is asking the block's watch whether to stop."""
        latest = self._thread.latest
        if not latest or block not in latest.blocks:
            return None
        recording = latest.recording
        if recording.call.config is not current_call(self._model).config:
            return None
        if recording.error:
            raise recording.error
        if block not in latest.owners:
            latest.owners.add(block)
            block.unowned, block.num_unowned = None, block.num_unowned - 1
            block.follow(recording)
        return recording

    def read_last(self, recording: Recording, choice: Choice) -> CapturedPass:
        """One more pass, as deep as the call's watches read, which they all share."""
        if known := recording.last_step.get(choice.position):
            return known
        thread, captured = self._thread, CapturedPass([[token] for token in choice.tokens], {})
        thread.under_way, thread.is_reading_last = (recording, captured), True
        try:
            with torch.no_grad(), unwatched(), suppress(DeepEnough):
                self._model(**recording.inputs_for(choice, self._model))
        finally:
            thread.under_way, thread.is_reading_last = None, False
        recording.last_step[choice.position] = captured
        return captured

    def _before(
        self, model: object, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None
    ) -> None:
        # Torch gives no kwargs to a hook that another thread is just adding or removing.
        if kwargs is None or model is not self._model or unwatched.is_on:
            return
        if any("continuous_batching" in type(value).__module__ for value in kwargs.values()):
            for block in self._blocks:  # it runs in a thread of its own, so no owner can be told
                block.saw_continuous_batching = True
            return
        call, inputs = current_call(self._model), Inputs.of(args, kwargs)
        if call.is_inner:  # an error here can leave the outer call's changes on the model
            return
        latest = self._thread.latest
        if not (latest and latest.recording.goes_on(call, inputs)):
            latest = self._thread.latest = self._begin(call, inputs, latest)
        recording = latest.recording
        if inputs.cache is not None:
            self._by_cache[inputs.cache] = latest
        if not recording.error and any(block.is_open for block in latest.blocks):
            with _failing_alone(latest):
                self._thread.under_way = recording, recording.expect(inputs)
                self._thread.running = recording, inputs

    def _begin(self, call: Call, inputs: Inputs, previous: _Recorded | None) -> _Recorded:
        if previous:
            previous.recording.is_superseded = True
        owners = [block for block in self._blocks if block.owns(call)]
        guessers = self._guessers(call, inputs, owners)
        blocks = owners + guessers
        recording = Recording(call, {layer for block in blocks for layer in block.layers})
        recorded = _Recorded(recording, WeakSet(blocks), WeakSet(owners))
        for block in guessers:
            block.unowned = recording
        if blocks:
            with _failing_alone(recorded):
                recording.begin(inputs, self._filler(inputs, previous, blocks))
        for block in owners:
            block.follow(recording)
        return recorded

    def _guessers(self, call: Call, inputs: Inputs, owners: list[Block]) -> list[Block]:
        """The blocks that keep this call in case it is theirs."""
        began_earlier = not call.is_by_hand and inputs.end > call.prompt_width
        if began_earlier or (owners and inputs.num_cached):  # they did not see its start
            return []
        with self._lock:
            blocks = [one for one in self._blocks if one not in owners and one.may_own(owners)]
            for block in blocks:
                block.num_unowned += 1
            return [block for block in blocks if block.num_unowned == 1]

    def _filler(
        self, inputs: Inputs, previous: _Recorded | None, blocks: list[Block]
    ) -> Recording | None:
        """The call that filled the cache, if all these blocks saw it."""
        filler = self._by_cache.get(inputs.cache) if inputs.num_cached else None
        if not filler and previous and previous.recording.is_prefill(inputs):
            filler = previous  # the model made the cache, or the caller has copied it
        return filler.recording if filler and filler.blocks.issuperset(blocks) else None

    def _at_layer(self, layer: int, hidden: Tensor) -> Tensor:
        if not self._thread.under_way:
            return hidden
        recording, captured = self._thread.under_way
        if layer in recording.layers:
            captured.by_layer[layer] = hidden.detach()[:, -len(captured.ids[0]) :].clone()
        if len(captured.by_layer) == len(recording.layers):
            self._thread.under_way = None
            if self._thread.is_reading_last:
                raise DeepEnough
            recording.add(captured)
        return hidden

    def _after(self, model: object, args: object, output: object) -> None:
        """Also after a pass that failed."""
        running, self._thread.running, self._thread.under_way = self._thread.running, None, None
        if running:
            recording, inputs = running
            made = cache_among(output.values()) if isinstance(output, Mapping) else None
            recording.note_cache(made if inputs.cache is None else inputs.cache)


@contextmanager
def _failing_alone(recorded: _Recorded) -> Iterator[None]:
    """An error ends the recording. It ends the call too only if that is a watch's own."""
    try:
        yield
    except Exception as error:
        recorded.recording.error = error
        if any(block.is_open for block in recorded.owners):
            raise
        error.with_traceback(None)  # which would keep the call's tensors
