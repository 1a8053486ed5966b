"""Our forward pass beside the fastest other ways to run the same blocks on a CPU."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from transformers import AutoModel

from benchmarks.data import EXAMPLES
from benchmarks.report import Row, seconds
from probeserve.models.batching import plan_batches
from probeserve.tokens.encoding import Encoded, TokenHandling
from runtime.heap import keep_freed_memory
from tests.support.models import PRETRAINED
from workers.activations.loading import load_transformer
from workers.activations.model import Transformer

LAYER = 15
Peer = Callable[[np.ndarray], np.ndarray]  # ids [B, T] to activations [B, T, D]


class _Cut(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = AutoModel.from_pretrained(
            PRETRAINED, dtype=torch.float32, num_hidden_layers=LAYER
        )
        self.network.norm = torch.nn.Identity()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.network(ids, use_cache=False).last_hidden_state


def load_peers(folder: Path) -> dict[str, Peer]:
    sys.modules["openvino_telemetry"] = None  # or importing OpenVINO may report its use to Intel
    import onnxruntime
    import openvino
    from onnxruntime.quantization import quantize_dynamic

    cut, threads = _Cut().eval().requires_grad_(False), torch.get_num_threads()
    plain, quantised = folder / "cut.onnx", folder / "int8.onnx"
    free = {"ids": dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)}
    example = (torch.ones(2, 9, dtype=torch.long),)
    torch.onnx.export(cut, example, plain, dynamic_shapes=free, external_data=False, verbose=False)
    quantize_dynamic(plain, quantised, op_types_to_quantize=["MatMul"])

    def session(path: Path) -> Peer:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        opened = onnxruntime.InferenceSession(path, options)
        return lambda ids: opened.run(None, {"ids": ids})[0]

    # Left alone, it would use bf16 where the CPU has that.
    hints = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    compiled = openvino.compile_model(plain, "CPU", hints)
    return {
        "cut transformers": lambda ids: cut(torch.from_numpy(ids)).numpy(),
        "ONNX Runtime": session(plain),
        "OpenVINO": lambda ids: compiled(ids)[0],
        "ONNX Runtime int8": session(quantised),
    }


def _batches(texts: Sequence[Encoded], max_tokens: int) -> list[np.ndarray]:
    """Sorted and padded on the right, which a causal model needs no mask for."""
    ids = [list(text.windows[0].ids) for text in texts]
    planned = plan_batches(list(map(len, ids)), max_tokens, max_padding=0.02)
    return [
        np.array([ids[at] + [0] * (len(ids[b[0]]) - len(ids[at])) for at in b]) for b in planned
    ]


def _through(peer: Peer, batches: list[np.ndarray]) -> None:
    for ids in batches:
        peer(ids)


def _ours(model: Transformer, texts: Sequence[Encoded]) -> dict[int, torch.Tensor]:
    return {at: by_layer[LAYER] for at, by_layer in model.stream(texts, [LAYER])}


def _rates(ways: dict[str, list[Callable[[], object]]], count: int) -> dict[str, float]:
    """Tokens a second. Each takes its best way, and all take turns, to meet the same noise."""
    best = {name: min(own, key=lambda way: seconds(way)) for name, own in ways.items()}
    rounds = [{name: seconds(way) for name, way in best.items()} for _ in range(9)]
    return {name: count / median(one[name] for one in rounds) for name in best}


def _cosine(found: torch.Tensor, exact: torch.Tensor) -> float:
    return float(torch.cosine_similarity(found, exact).mean())


def against_peers(reviews: list[str]) -> Iterator[Row]:
    keep_freed_memory()  # as a worker does
    ours = {
        name: load_transformer(PRETRAINED, device="cpu", precision=name, max_layer=LAYER)
        for name in ("float32", "int8")
    }
    with tempfile.TemporaryDirectory() as folder:
        peers = load_peers(Path(folder))
    lines = [row["text"] for row in EXAMPLES] * 3
    for kind, contents in (("whole reviews", reviews), ("one-line texts", lines)):
        texts = [ours["int8"].encoder.encode(text, TokenHandling(2048)) for text in contents]
        ways = {name: [partial(_ours, model, texts)] for name, model in ours.items()}
        for name, peer in peers.items():
            sizes = (1, 1024) if kind == "whole reviews" else (256, 1024)
            ways[name] = [partial(_through, peer, _batches(texts, size)) for size in sizes]
        rates = _rates(ways, sum(text.num_tokens for text in texts))

        (window,), exact = texts[0].windows, _ours(ours["float32"], texts[:1])[0]
        ids, pooled = np.array([window.ids], np.int64), list(window.pooled)
        cosines = {n: _cosine(torch.tensor(p(ids)[0, pooled]), exact) for n, p in peers.items()}
        cosines["int8"] = _cosine(_ours(ours["int8"], texts[:1])[0], exact)
        exact_peers = [name for name in peers if "int8" not in name]
        assert min(cosines[name] for name in exact_peers) > 0.9999, cosines

        yield Row(
            f"fp32, {len(texts)} {kind}",
            f"{rates['float32']:,.0f} tokens/s",
            "; ".join(f"{name} {rates[name]:,.0f}" for name in exact_peers),
            f"{rates['float32'] / max(map(rates.get, exact_peers)):.2f}×",
            "1×",
        )
        rival = "ONNX Runtime int8"
        yield Row(
            "`int8`, the same",
            f"{rates['int8']:,.0f} tokens/s, cosine {cosines['int8']:.3f}",
            f"our fp32; {rival} {rates[rival]:,.0f}, cosine {cosines[rival]:.3f}",
            f"{rates['int8'] / rates['float32']:.2f}×; {rates['int8'] / rates[rival]:.2f}×",
            "2× with VNNI, else 1.3×; 1×",
        )
