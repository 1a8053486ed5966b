"""Where things are in a transformers model, whatever its architecture."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

_NO_POSITION_LIMIT = 1 << 20


def text_stack(model: Any) -> Any:
    """The part that reads tokens: without an output head, or a tower for images."""
    network = getattr(model.base_model, "language_model", model.base_model)
    if getattr(network.config, "is_encoder_decoder", False):
        raise ValueError("this is an encoder-decoder; only decoders and encoders are read")
    return network


def max_positions(network: Any) -> int:
    limit = getattr(network.config, "max_position_embeddings", None) or _NO_POSITION_LIMIT
    # RoBERTa and ESM start counting positions after the pad token's id.
    reserved = getattr(getattr(network, "embeddings", None), "padding_idx", None)
    return int(limit if reserved is None else limit - reserved - 1)


def find_blocks(network: Any) -> nn.ModuleList:
    depth = network.config.num_hidden_layers
    for module in network.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise ValueError(f"{type(network).__name__} has no list of {depth} blocks to read from")


def hook_layer(blocks: nn.ModuleList, layer: int, see: Callable[[Tensor], None]) -> RemovableHandle:
    """Shows `see` the residual stream after that many blocks, [batch, positions, width]."""
    if layer == 0:
        return blocks[0].register_forward_pre_hook(
            lambda _, args, kwargs: see(args[0] if args else kwargs["hidden_states"]),
            with_kwargs=True,
        )
    return blocks[layer - 1].register_forward_hook(
        lambda _, __, output: see(output[0] if isinstance(output, tuple) else output)
    )
