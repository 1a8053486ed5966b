"""Which call of `generate` a forward pass is part of, and what that call was asked to do.

A hook is not told, so this reads the call's variables from the stack. Wrapping `generate` would
miss a caller who took `model.generate` before the block began.
"""

import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

from torch import Tensor
from transformers import GenerationMixin

from probeserve.errors import InvalidInput

_GENERATE = inspect.unwrap(GenerationMixin.generate).__code__


class Call(NamedTuple):
    """Without a `config`, the passes come from a loop that the caller wrote."""

    config: Any = None  # `generate` makes a copy for each call, so this tells calls apart
    criteria: tuple[Any, ...] = ()
    prompt_width: int = 0
    mask: Tensor | None = None  # [B, prompt_width]
    repeats: int = 1  # sequences for each prompt
    unsupported: str | None = None
    is_inner: bool = False  # the pass is from a call within this one, as in token healing

    @property
    def is_by_hand(self) -> bool:
        return self.config is None


def refusal(what: str) -> InvalidInput:
    return InvalidInput("decoding_unsupported", f"a watch cannot follow {what}")


def current_call(model: Any) -> Call:
    """The outermost one on this model, in this thread."""
    found = list(_variables_of_calls(model))
    if not found or "model_kwargs" not in (variables := found[-1]):  # a `custom_generate` script
        return Call()
    config = variables["generation_config"]
    # With a cache, the ids may be only the new ones, while the mask covers them all.
    shaped = variables.get("input_ids"), variables["kwargs"].get("attention_mask")
    return Call(
        config=config,
        criteria=tuple(variables["stopping_criteria"] or ()),
        prompt_width=max((x.shape[-1] for x in shaped if x is not None), default=0),
        mask=variables["model_kwargs"].get("attention_mask"),
        repeats=config.num_return_sequences or 1,
        unsupported=_unsupported(variables["generation_mode"].value, config),
        is_inner=sum("input_ids" in one for one in found) > 1,  # the others only hand over
    )


def _variables_of_calls(model: Any) -> Iterator[dict[str, Any]]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code is _GENERATE and frame.f_locals["self"] is model:
            yield frame.f_locals


def _unsupported(mode: str, config: Any) -> str | None:
    if mode == "assisted_generation" or config.is_assistant:
        return "assisted decoding (assistant_model or prompt lookup), which takes tokens back"
    if (config.num_beams or 1) > 1:
        return "beam search (num_beams), which reorders its sequences"
    if mode not in ("greedy_search", "sample"):
        return mode.replace("_", " ")
    if config.guidance_scale not in (None, 1):
        return "guidance_scale, which runs the model on a second text"
    return None
