"""Where things are in a transformers model, whatever its architecture."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

_NO_POSITION_LIMIT = 1 << 20
_POSITION_LIMITS = ("max_position_embeddings", "max_seq_len")


def text_stack(model: Any) -> Any:
    """The part that reads tokens: without an output head, or a tower for images."""
    base = model.base_model
    network = getattr(base, "language_model", None) or getattr(base, "text_model", base)
    if getattr(network.config, "is_encoder_decoder", False):
        raise ValueError("this is an encoder-decoder; only decoders and encoders are read")
    return network


def max_positions(network: Any) -> int:
    stated = (getattr(network.config, name, None) for name in _POSITION_LIMITS)
    limit = next((one for one in stated if one and one > 0), _NO_POSITION_LIMIT)
    # RoBERTa and ESM start counting positions after the pad token's id.
    reserved = getattr(getattr(network, "embeddings", None), "padding_idx", None)
    return int(limit if reserved is None else limit - reserved - 1)


def is_said_to_be_causal(config: Any) -> bool:
    """An encoder's configuration may not say."""
    is_bidirectional = getattr(config, "use_bidirectional_attention", False)
    return bool(getattr(config, "is_causal", True)) and not is_bidirectional


def cache_keyword(model: Any) -> str:
    """It was renamed within the versions of transformers that we take."""
    return "cache" if "cache" in signature(model.forward).parameters else "past_key_values"


def rotary_switches(config: Any) -> set[int]:
    """With longrope, a batch whose longest text is past such a length is rotated another way."""
    rope = getattr(config, "rope_parameters", None) or {}
    kinds = [kind for kind in (rope, *rope.values()) if isinstance(kind, dict)]
    switching = [kind for kind in kinds if kind.get("rope_type") == "longrope"]
    return {kind["original_max_position_embeddings"] for kind in switching}


def find_blocks(network: Any) -> nn.ModuleList:
    depth = network.config.num_hidden_layers
    for module in network.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    fact = f"{type(network).__name__} has no list of {depth} blocks to read from"
    raise ValueError(f"{fact}; a model whose layers share one block is not supported")


def hook_layer(
    blocks: nn.ModuleList, layer: int, change: Callable[[Tensor], Tensor], first: bool = False
) -> RemovableHandle:
    """Passes the stream after that many blocks, [batch, positions, width], through `change`."""

    def before(_: object, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None) -> Any:
        if kwargs is None:  # torch's way with a hook that another thread is adding or removing
            return None
        if args:
            return (change(args[0]), *args[1:]), kwargs
        return args, kwargs | {"hidden_states": change(kwargs["hidden_states"])}

    def after(_: object, __: object, output: Any) -> Any:
        return (change(output[0]), *output[1:]) if isinstance(output, tuple) else change(output)

    if layer == 0:
        return blocks[0].register_forward_pre_hook(before, with_kwargs=True, prepend=first)
    return blocks[layer - 1].register_forward_hook(after, prepend=first)
