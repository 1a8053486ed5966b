"""A model without its later blocks, or a tower for images, whose weights are then never read.

The configuration stays whole, since some architectures size or scale every block by the depth.
"""

from typing import Any

from torch import nn

from probeserve.models.network import find_blocks, text_stack


class Unloaded(nn.Module):
    """Stands where a part was."""


def trim(model: Any, max_layer: int | None) -> None:
    network = text_stack(model)
    if network is not model.base_model:
        for name, child in model.base_model.named_children():
            if network not in child.modules():
                setattr(model.base_model, name, Unloaded())
    blocks = find_blocks(network)
    for at in range(max_layer or len(blocks), len(blocks)):
        blocks[at] = Unloaded()


def trimmed_class(whole: type[Any], max_layer: int | None) -> type[Any]:
    """transformers makes a model without weights, and then reads those that the model has."""

    def construct(self: Any, *arguments: Any, **options: Any) -> None:
        whole.__init__(self, *arguments, **options)
        trim(self, max_layer)

    # It finds an architecture's renamings of weights by the class's name and module.
    return type(whole.__name__, (whole,), {"__init__": construct, "__module__": whole.__module__})


def loaded_blocks(network: Any) -> list[Any]:
    return [block for block in find_blocks(network) if not isinstance(block, Unloaded)]
