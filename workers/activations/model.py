"""The forward pass: residual streams at chosen layers, and no work past the deepest."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from schemas.errors import Unavailable
from schemas.models import ModelInfo
from workers.activations.batching import plan_batches
from workers.activations.encoding import Encoded, Encoder, Window
from workers.activations.hooked import HookedPass
from workers.activations.packed import PackedPass, can_pack
from workers.activations.transfer import to_host
from workers.activations.turns import Turns

ByLayer = dict[int, Tensor]  # each [pooled tokens, width]

_NO_POSITION_LIMIT = 1 << 20


class Transformer:
    def __init__(
        self,
        name: str,
        revision: str,
        network: Any,
        tokenizer: Any,
        batch_tokens: int | None = None,
        packed: bool = True,
        int8: bool = False,
    ) -> None:
        # Models that also see images keep their text stack apart.
        network = getattr(network, "language_model", network).eval().requires_grad_(False)
        config = network.config
        if getattr(config, "is_encoder_decoder", False):
            raise ValueError(f"{name} is an encoder-decoder; only decoders and encoders are read")
        packed = packed and can_pack(config)
        if int8 and not (packed and network.device.type == "cpu"):
            raise ValueError("int8 needs the packed pass (Llama, Qwen or Gemma 3) on a CPU")
        config.use_cache = False
        self.device: torch.device = network.device
        self.dtype: torch.dtype = network.dtype
        self.encoder = Encoder(tokenizer, _max_positions(network))
        self.info = ModelInfo(
            name=name,
            revision=revision,
            depth=config.num_hidden_layers,
            width=config.hidden_size,
            max_tokens=self.encoder.max_tokens,
            dtype="int8" if int8 else str(self.dtype).removeprefix("torch."),
            chat_template=bool(tokenizer.chat_template),
        )
        self.forward = PackedPass(network, int8) if packed else HookedPass(network)
        self._batch_tokens = batch_tokens or (32_768 if self.device.type == "cuda" else 1024)
        self._turns = Turns()

    def stream(
        self,
        texts: Sequence[Encoded],
        layers: Collection[int],
        urgent: bool = False,
        on_host: bool = False,
    ) -> Iterator[tuple[int, ByLayer]]:
        """Yields each text's index and activations as they are ready, not in input order."""
        # A long text's windows all have one length but the last. Sorting that one with the
        # others finishes the text in one stretch, so few texts are half done at a time.
        owners = [index for index, text in enumerate(texts) for _ in text.windows]
        windows = [window for text in texts for window in text.windows]
        longest = [max(len(window.ids) for window in text.windows) for text in texts]
        lengths = [longest[owner] for owner in owners]
        parts: dict[int, list[ByLayer]] = {}
        for batch in plan_batches(lengths, self._batch_tokens, self.forward.max_padding):
            joined = self._forward_or_split([windows[i] for i in batch], layers, urgent)
            counts = [len(windows[i].pooled) for i in batch]
            outputs = {k: (to_host(x) if on_host else x).split(counts) for k, x in joined.items()}
            for row, owner in enumerate(owners[i] for i in batch):
                parts.setdefault(owner, []).append({k: outputs[k][row] for k in layers})
                if len(parts[owner]) == len(texts[owner].windows):
                    yield owner, _join(parts.pop(owner))

    def _forward_or_split(
        self, windows: list[Window], layers: Collection[int], urgent: bool
    ) -> ByLayer:
        try:
            with self._turns.take(urgent), torch.no_grad():
                return self.forward(windows, layers)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        # Outside the except block, whose traceback would keep the failed batch's tensors alive.
        torch.cuda.empty_cache()
        if len(windows) == 1:
            reason = f"one text of {len(windows[0].ids)} tokens does not fit in the worker's memory"
            raise Unavailable("out_of_memory", reason)
        halves = windows[: len(windows) // 2], windows[len(windows) // 2 :]
        return _join([self._forward_or_split(half, layers, urgent) for half in halves])


def _join(parts: list[ByLayer]) -> ByLayer:
    return parts[0] if len(parts) == 1 else {k: torch.cat([p[k] for p in parts]) for k in parts[0]}


def is_out_of_memory(error: BaseException) -> bool:
    # The CPU allocator raises a plain RuntimeError.
    kinds = (torch.OutOfMemoryError, MemoryError)
    return isinstance(error, kinds) or "can't allocate memory" in str(error)


def _max_positions(network: Any) -> int:
    limit = getattr(network.config, "max_position_embeddings", None) or _NO_POSITION_LIMIT
    # RoBERTa and ESM start counting positions after the pad token's id.
    reserved = getattr(getattr(network, "embeddings", None), "padding_idx", None)
    return int(limit if reserved is None else limit - reserved - 1)
