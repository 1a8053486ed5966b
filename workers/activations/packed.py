"""The fast forward pass, for Llama, Qwen and Gemma 3: texts end to end, with no padding.

It takes over the network's weights, so the network cannot run afterwards.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import rms_norm

from probeserve.models.network import is_said_to_be_causal
from probeserve.models.transfer import to_device
from probeserve.tokens.encoding import Window
from workers.activations.packed_attention import Layout
from workers.activations.projections import Projection, fuse
from workers.activations.resuming import ResumingPass, Resumption, Stretch
from workers.activations.trimming import loaded_blocks

_FAMILIES = {"llama", "qwen2", "qwen3", "gemma3_text"}


def can_pack(config: Any) -> bool:
    return (
        config.model_type in _FAMILIES
        and is_said_to_be_causal(config)
        and not getattr(config, "attn_logit_softcapping", None)
    )


class _Block:
    def __init__(self, block: Any, config: Any, int8: bool) -> None:
        attention, mlp = block.self_attn, block.mlp
        is_gemma = config.model_type == "gemma3_text"

        def norm(owner: Any, name: str) -> Projection:
            if not hasattr(owner, name):
                return lambda x: x
            gain, epsilon = getattr(owner, name).weight, config.rms_norm_eps
            if is_gemma:  # it stores the gain less one, and bf16 would round the sum
                gain = gain.float() + 1
            return lambda x: rms_norm(x.to(gain), gain.shape, gain, epsilon).to(x)

        self.device: torch.device = attention.o_proj.weight.device
        self.before_attention = norm(block, "input_layernorm")
        self.qkv = fuse(attention.q_proj, attention.k_proj, attention.v_proj, int8=int8)
        self.query_norm, self.key_norm = norm(attention, "q_norm"), norm(attention, "k_norm")
        self.normalises_heads = hasattr(attention, "q_norm")
        self.mix = fuse(attention.o_proj, int8=int8)
        self.after_attention = norm(block if is_gemma else None, "post_attention_layernorm")
        before = "pre_feedforward_layernorm" if is_gemma else "post_attention_layernorm"
        self.before_mlp = norm(block, before)
        self.gate_up = fuse(mlp.gate_proj, mlp.up_proj, int8=int8)
        self.activation, self.down = mlp.act_fn, fuse(mlp.down_proj, int8=int8)
        self.after_mlp = norm(block, "post_feedforward_layernorm")

        self.heads, self.shared_heads = config.num_attention_heads, config.num_key_value_heads
        self.head_dim, self.scaling = attention.head_dim, attention.scaling
        self.window: int | None = getattr(attention, "sliding_window", None)
        self.rotary_kind = (attention.layer_type,) if is_gemma else ()

    def __call__(self, x: Tensor, cos: Tensor, sin: Tensor, layout: Layout, at: int) -> Tensor:
        qkv = self.qkv(self.before_attention(x)).view(len(x), -1, self.head_dim)
        rotated = qkv[:, : self.heads + self.shared_heads]  # queries and keys, changed in place
        if self.normalises_heads:
            rotated[:, : self.heads] = self.query_norm(rotated[:, : self.heads])
            rotated[:, self.heads :] = self.key_norm(rotated[:, self.heads :])
        swapped = rotated.roll(self.head_dim // 2, -1)
        rotated.mul_(cos).addcmul_(swapped, sin)
        attended = layout.attend(qkv, self.heads, self.scaling, self.window, at)
        x = self.after_attention(self.mix(attended)).add_(x)
        gate, up = self.gate_up(self.before_mlp(x)).chunk(2, -1)
        return self.after_mlp(self.down(self.activation(gate).mul_(up))).add_(x)


class PackedPass(ResumingPass):
    def __init__(self, network: Any, int8: bool = False) -> None:
        super().__init__(network.config)
        self._embed, self._rotary = network.embed_tokens, network.rotary_emb
        self._device: torch.device = network.device
        self._blocks = []
        for _ in range(len(loaded_blocks(network))):  # so that memory never holds two copies
            self._blocks.append(_Block(network.layers.pop(0), network.config, int8))
            torch.cuda.empty_cache()  # what was freed is too small for the next fused weights

    def _run(self, windows: Sequence[Window], layers: Collection[int]) -> dict[int, Tensor]:
        layout = Layout([len(window.ids) for window in windows], self._device)
        ids = to_device([window.ids for window in windows], self._device)
        pooled = [w.pooled_from(start) for w, start in zip(windows, layout.starts, strict=True)]
        keep = to_device(pooled, self._device)
        return {k: x.index_select(0, keep) for k, x in self._walk(ids, layout, layers)}

    def _resume(self, items: Sequence[Resumption], layers: Collection[int]) -> list[Stretch]:
        sizes = [item.size for item in items]
        layout = Layout(sizes, self._device, items, max(layers))
        ids = to_device([item.window.ids[item.start :] for item in items], self._device)
        by_layer = {k: x.split(sizes) for k, x in self._walk(ids, layout, layers)}
        return [
            Stretch({k: parts[row] for k, parts in by_layer.items()}, past)
            for row, past in enumerate(layout.kept)
        ]

    def _walk(
        self, ids: Tensor, layout: Layout, layers: Collection[int]
    ) -> Iterator[tuple[int, Tensor]]:
        x, blocks = self._embed(ids), self._blocks[: max(layers)]
        kinds = {block.rotary_kind for block in blocks}
        rotations = {kind: self._rotation(x, layout, kind) for kind in kinds}
        if 0 in layers:
            yield 0, x
        for at, block in enumerate(blocks):
            if block.device != x.device:
                x, device = x.to(block.device), block.device
                rotations = {
                    k: (cos.to(device), sin.to(device)) for k, (cos, sin) in rotations.items()
                }
            x = block(x, *rotations[block.rotary_kind], layout, at)
            if at + 1 in layers:
                yield at + 1, x.to(self._device)

    def _rotation(self, x: Tensor, layout: Layout, kind: tuple[str, ...]) -> tuple[Tensor, Tensor]:
        """The rotary cosines and sines, [tokens, 1, head_dim]; the sines carry the swap's sign."""
        cos, sin = (part[0, :, None] for part in self._rotary(x, layout.positions[None], *kind))
        sin[..., : sin.shape[-1] // 2] *= -1
        return cos, sin
