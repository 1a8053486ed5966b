"""Peak memory of the kernel methods on 20,000 training texts of width 576, each in a new process.
The activations are made up as they are read, as a job would read them from its cache."""

import multiprocessing
import resource

import torch
from pydantic import TypeAdapter

from benchmarks.report import seconds, table
from probeserve.probes.heads.classes import TwoClasses
from schemas.specs import Spec
from workers.activations.layer import Activations, summarise
from workers.fitting.methods.registry import METHODS
from workers.fitting.problem import Holdout, Problem

TEXTS, TOKENS, WIDTH = 20_000, 24, 576


def _read(row: int) -> torch.Tensor:
    tokens = torch.randn(TOKENS, WIDTH, generator=torch.Generator().manual_seed(row))
    tokens[:, 0] += row % 2
    return tokens


def measure(method: str) -> list[str]:
    summaries = [summarise(_read(row)) for row in range(TEXTS)]
    parts = {name: torch.stack([one[name] for one in summaries]) for name in summaries[0]}
    texts = Activations(**parts, lengths=[TOKENS] * TEXTS, read=_read)
    holdout = Holdout.crossed(0, [list(range(k, TEXTS, 5)) for k in range(5)], texts.device)
    problem, fits = (
        Problem(texts, torch.arange(TEXTS) % 2, TwoClasses(["0", "1"]), TEXTS, [holdout], "tuned"),
        [],
    )
    spec = TypeAdapter(Spec).validate_python({"method": method})
    took = seconds(lambda: fits.extend(METHODS[method].fit(spec, problem)))
    peak_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    stored = len(fits[0].form.to_bytes())
    return [f"`{method}`", f"{peak_kb / 2**20:.1f} GB", f"{stored / 2**20:.1f} MB", f"{took:.0f} s"]


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.map(
            measure, ["moment_kernel", "bhattacharyya", "signature", "rfm"], chunksize=1
        )
    print(table(["method", "peak memory", "stored probe", "time"], rows))
