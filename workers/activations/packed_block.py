"""One block of the packed pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import rms_norm

from workers.activations import int8, projections, rotary
from workers.activations.packed_attention import PackedBatch
from workers.activations.projections import Projection, stacked


class PackedBlock:
    def __init__(self, block: Any, config: Any, in_int8: bool) -> None:
        attention, is_gemma = block.self_attn, config.model_type == "gemma3_text"
        linear = int8.linear if in_int8 else projections.linear
        gated_mlp = int8.gated_mlp if in_int8 else projections.gated_mlp

        def norm(owner: Any, name: str) -> Projection:
            if not hasattr(owner, name):
                return lambda x: x
            gain = getattr(owner, name).weight
            # Gemma stores the gain less one, and bf16 would round the sum.
            return _rms_norm(gain.float() + 1 if is_gemma else gain, config.rms_norm_eps)

        for name, weight in attention.named_parameters():
            if name.startswith(("q_", "k_")):
                weight.data = rotary.pair_up(weight.data, attention.head_dim)

        self.device: torch.device = attention.o_proj.weight.device
        self.before_attention = norm(block, "input_layernorm")
        self.qkv = linear(*stacked(attention.q_proj, attention.k_proj, attention.v_proj))
        self.query_norm, self.key_norm = norm(attention, "q_norm"), norm(attention, "k_norm")
        self.normalises_heads = hasattr(attention, "q_norm")
        self.output = linear(*stacked(attention.o_proj))
        self.after_attention = norm(block if is_gemma else None, "post_attention_layernorm")
        before = "pre_feedforward_layernorm" if is_gemma else "post_attention_layernorm"
        self.before_mlp, self.mlp = norm(block, before), gated_mlp(block.mlp)
        self.after_mlp = norm(block, "post_feedforward_layernorm")

        self.heads, self.shared_heads = config.num_attention_heads, config.num_key_value_heads
        self.head_dim, self.scaling = attention.head_dim, attention.scaling
        self.sliding_window: int | None = getattr(attention, "sliding_window", None)
        self.rotary_kind = (attention.layer_type,) if is_gemma else ()

    def __call__(self, x: Tensor, rotation: Tensor, batch: PackedBatch, at: int) -> Tensor:
        qkv = self.qkv(self.before_attention(x)).view(len(x), -1, self.head_dim)
        rotated = qkv[:, : self.heads + self.shared_heads]  # queries and keys, changed in place
        if self.normalises_heads:
            rotated[:, : self.heads] = self.query_norm(rotated[:, : self.heads])
            rotated[:, self.heads :] = self.key_norm(rotated[:, self.heads :])
        rotary.rotate(rotated, rotation)
        attended = batch.attend(qkv, self.heads, self.scaling, self.sliding_window, at)
        x = self.after_attention(self.output(attended)).add_(x)
        return self.after_mlp(self.mlp(self.before_mlp(x))).add_(x)


def _rms_norm(gain: Tensor, epsilon: float) -> Projection:
    def in_three_passes(x: Tensor) -> Tensor:
        norms = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
        return (x * norms.square_().div_(len(gain)).add_(epsilon).rsqrt_()).mul_(gain)

    def fused(x: Tensor) -> Tensor:
        return rms_norm(x.to(gain), gain.shape, gain, epsilon).to(x)

    # Torch fuses it only on a GPU.
    return lambda x: in_three_passes(x) if x.is_cpu and x.dtype == torch.float32 else fused(x)
