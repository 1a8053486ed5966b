"""Keeping attention on CUDA's fused kernels. The fallback's memory is quadratic in the length."""

from typing import Any

from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode


def fused_attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, **options: Any
) -> Tensor:
    """Those kernels take shared heads only in 16 bits, and with no mask."""
    takes_shared = query.is_cpu or (query.dtype.itemsize == 2 and attn_mask is None)
    if (copies := query.shape[1] // key.shape[1]) > 1 and not takes_shared:
        key, value = key.repeat_interleave(copies, 1), value.repeat_interleave(copies, 1)
    options["enable_gqa"] = key.shape[1] < query.shape[1]
    return scaled_dot_product_attention(query, key, value, attn_mask, **options)


class WithFusedAttention(TorchFunctionMode):
    """For transformers' own code, which passes shared heads in fp32 too."""

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        shares_heads = func is scaled_dot_product_attention and (kwargs or {}).get("enable_gqa")
        return (fused_attention if shares_heads else func)(*args, **kwargs or {})
