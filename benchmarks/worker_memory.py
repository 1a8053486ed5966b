"""How much a scoring worker's memory grows over many texts of different lengths.

A real deployment on loopback. Exits 1 if the worker grows by 100 MB beyond the prefix cache's cap.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import EXAMPLES
from benchmarks.report import table
from tests.support.api import ok
from tests.support.deployments import Deployment
from tests.support.models import PRETRAINED
from tests.support.processes import Postgres, peak_growths

MOST_WORDS, MOST_GROWTH_MB, NUM_PARTS = 800, 100, 5
WORDS = [word for row in EXAMPLES for word in row["text"].split()]


def requests(count: int, seed: int) -> Iterator[list[str]]:
    """Of one to four texts. Their lengths are log-uniform, since most real texts are short."""
    generator = random.Random(seed)
    while count:
        size = min(generator.randint(1, 4), count)
        lengths = [round(MOST_WORDS ** generator.random()) for _ in range(size)]
        yield [" ".join(generator.choices(WORDS, k=length)) for length in lengths]
        count -= size


def measure(deployment: Deployment, layer: int, count: int) -> int:
    """Prints the growth after each part of the texts, and gives its peak in MB."""
    api, worker = deployment.api, deployment.workers["score"].child
    specs = [{"method": "covariance"}]
    probe = api.train_probe(EXAMPLES, specs=specs, layers=[layer], overflow="window")
    deployment.workers["jobs"].stop()
    api.predict(probe, ["warm"])
    before, rows = worker.memory_info().rss, []

    def score() -> None:
        num_tokens, idle, started = 0, worker.cpu_times().user, time.perf_counter()
        for part in range(1, NUM_PARTS + 1):
            for texts in requests(count // NUM_PARTS, seed=part):
                num_tokens += ok(api.try_score(probe, texts))["usage"]["num_tokens"]
            growth = (worker.memory_info().rss - before) >> 20
            times = worker.cpu_times().user - idle, time.perf_counter() - started
            counts = f"{part * (count // NUM_PARTS):,}", f"{num_tokens:,}"
            rows.append([*counts, f"{growth} MB", *(f"{one:.0f} s" for one in times)])

    (peak,) = peak_growths([worker.pid], score)
    print(table(["texts", "tokens", "growth", "the worker's CPU time", "time"], rows))
    print(f"The worker began with {before >> 20} MB, and at its peak had {peak >> 20} MB more.")
    return peak >> 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=5000)
    parser.add_argument("--layer", type=int, default=2)
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--prefix-cache-mb", type=int, default=0)
    options = parser.parse_args()
    settings = {"precision": options.precision, "prefix_cache_mb": options.prefix_cache_mb}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Postgres() as postgres,
        Deployment(Path(scratch), [PRETRAINED], postgres, device="cpu", **settings) as deployment,
    ):
        growth = measure(deployment, options.layer, options.texts)
    sys.exit(growth - options.prefix_cache_mb >= MOST_GROWTH_MB)


if __name__ == "__main__":
    main()
