"""The forward pass: residual streams at chosen layers, and no work past the deepest."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from schemas.errors import Unavailable
from schemas.models import ModelInfo
from workers.activations.batching import plan_batches
from workers.activations.encoding import Encoded, Encoder, Window
from workers.activations.turns import Turns

ByLayer = dict[int, Tensor]  # each [pooled tokens, width]

_NO_POSITION_LIMIT = 1 << 20


class _DeepEnough(Exception):
    """Raised from a hook to leave the model, whatever its architecture."""


class Transformer:
    def __init__(
        self, name: str, revision: str, network: Any, tokenizer: Any, batch_tokens: int | None
    ) -> None:
        # Models that also see images keep their text stack apart.
        self.network = getattr(network, "language_model", network).eval().requires_grad_(False)
        config = self.network.config
        if getattr(config, "is_encoder_decoder", False):
            raise ValueError(f"{name} is an encoder-decoder; only decoders and encoders are read")
        config.use_cache = False
        self.device: torch.device = self.network.device
        self.dtype: torch.dtype = self.network.dtype
        self.blocks = _find_blocks(self.network, config.num_hidden_layers)
        self.encoder = Encoder(tokenizer, _max_positions(self.network))
        self.info = ModelInfo(
            name=name,
            revision=revision,
            depth=len(self.blocks),
            width=config.hidden_size,
            max_tokens=self.encoder.max_tokens,
            dtype=str(self.dtype).removeprefix("torch."),
            chat_template=bool(tokenizer.chat_template),
        )
        on_gpu = self.device.type == "cuda"
        self._batch_tokens = batch_tokens or (32_768 if on_gpu else 1024)
        self._max_padding = 0.3 if on_gpu else 0.05
        self._turns = Turns()

    def stream(
        self, texts: Sequence[Encoded], layers: Collection[int], urgent: bool = False
    ) -> Iterator[tuple[int, ByLayer]]:
        """Yields each text's index and activations as they are ready, not in input order."""
        # A long text's windows all have one length but the last. Sorting that one with the
        # others finishes the text in one stretch, so few texts are half done at a time.
        owners = [index for index, text in enumerate(texts) for _ in text.windows]
        windows = [window for text in texts for window in text.windows]
        lengths = [max(len(w.ids) for w in texts[owner].windows) for owner in owners]
        parts: dict[int, list[ByLayer]] = {}
        for batch in plan_batches(lengths, self._batch_tokens, self._max_padding):
            outputs = self._forward_or_split([windows[i] for i in batch], layers, urgent)
            for owner, output in zip((owners[i] for i in batch), outputs, strict=True):
                parts.setdefault(owner, []).append(output)
                if len(parts[owner]) == len(texts[owner].windows):
                    done = parts.pop(owner)
                    yield owner, {k: torch.cat([part[k] for part in done]) for k in layers}

    def _forward_or_split(
        self, windows: list[Window], layers: Collection[int], urgent: bool
    ) -> list[ByLayer]:
        try:
            with self._turns.take(urgent):
                return self._forward(windows, layers)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        # Outside the except block, whose traceback would keep the failed batch's tensors alive.
        torch.cuda.empty_cache()
        if len(windows) == 1:
            reason = f"one text of {len(windows[0].ids)} tokens does not fit in the worker's memory"
            raise Unavailable("out_of_memory", reason)
        half = len(windows) // 2
        first = self._forward_or_split(windows[:half], layers, urgent)
        return first + self._forward_or_split(windows[half:], layers, urgent)

    @torch.no_grad()
    def _forward(self, windows: list[Window], layers: Collection[int]) -> list[ByLayer]:
        rows = [torch.frombuffer(window.ids, dtype=torch.int32).long() for window in windows]
        # Padding goes on the right, so positions do not shift, and repeats the start token,
        # whose embedding is trained; a pad token's may hold anything.
        ids = pad_sequence(rows, batch_first=True, padding_value=self.encoder.prefix[0])
        mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        pooled = torch.cat(
            [
                torch.frombuffer(window.pooled, dtype=torch.int32).long() + row * ids.shape[1]
                for row, window in enumerate(windows)
            ]
        ).to(self.device)
        counts = [len(window.pooled) for window in windows]
        seen: dict[int, Sequence[Tensor]] = {}

        def keep(layer: int, hidden: Tensor) -> None:  # [batch, positions, width]
            seen[layer] = hidden.flatten(0, 1)[pooled].split(counts)
            if len(seen) == len(layers):
                raise _DeepEnough

        with ExitStack() as hooks, suppress(_DeepEnough):
            for layer in layers:
                hooks.enter_context(self._hook(layer, partial(keep, layer)))
            self.network(input_ids=ids.to(self.device), attention_mask=mask.to(self.device))
        return [{layer: seen[layer][row] for layer in layers} for row in range(len(windows))]

    def _hook(self, layer: int, keep: Any) -> Any:
        if layer == 0:
            return self.blocks[0].register_forward_pre_hook(
                lambda _, args, kwargs: keep(args[0] if args else kwargs["hidden_states"]),
                with_kwargs=True,
            )
        return self.blocks[layer - 1].register_forward_hook(
            lambda _, __, output: keep(output[0] if isinstance(output, tuple) else output)
        )


def is_out_of_memory(error: BaseException) -> bool:
    # The CPU allocator raises a plain RuntimeError.
    kinds = (torch.OutOfMemoryError, MemoryError)
    return isinstance(error, kinds) or "can't allocate memory" in str(error)


def _find_blocks(network: nn.Module, depth: int) -> nn.ModuleList:
    for module in network.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise ValueError(f"{type(network).__name__} has no list of {depth} blocks to read from")


def _max_positions(network: Any) -> int:
    limit = getattr(network.config, "max_position_embeddings", None) or _NO_POSITION_LIMIT
    # RoBERTa and ESM start counting positions after the pad token's id.
    reserved = getattr(getattr(network, "embeddings", None), "padding_idx", None)
    return int(limit if reserved is None else limit - reserved - 1)
