"""A worker's peak memory with every block, and with half of them. Each in a new process."""

import multiprocessing
import resource

from transformers import AutoModel

from benchmarks.report import Row
from probeserve.tokens.encoding import TokenHandling
from tests.support.models import PRETRAINED
from workers.activations.loading import load_transformer

HALF = 15


def _peak_bytes(max_layer: int | None) -> int:
    model = load_transformer(PRETRAINED, device="cpu", max_layer=max_layer)
    list(model.stream([model.encoder.encode("A lovely meal.", TokenHandling(512))], [HALF]))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


def half_the_blocks() -> Row:
    # A process that is spawned would start with this one's peak as its own.
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        whole, half = pool.map(_peak_bytes, [None, HALF], chunksize=1)
    later = AutoModel.from_pretrained(PRETRAINED).layers[HALF:]
    weights = 4 * sum(weight.numel() for weight in later.parameters())
    return Row(
        f"Peak memory with `MAX_LAYER={HALF}`",
        f"{half >> 20:,} MB",
        f"all 30 blocks, {whole >> 20:,} MB",
        f"less by {(whole - half) / weights:.0%} of those blocks' {weights >> 20} MB",
        "80%",
    )
