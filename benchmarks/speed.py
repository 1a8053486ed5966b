"""The table of docs/speed.md, on the CPU. Each row times us and its baseline in the same run."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch

from benchmarks import fitting, live, loading, peers, serving, training
from benchmarks.data import reviews
from benchmarks.report import Row, table
from tests.support.deployments import Deployment
from tests.support.models import PRETRAINED, save_tiny_model
from tests.support.processes import Postgres

PARTS = (
    "memory",
    "peers",
    "throughput",
    "latency",
    "fits",
    "default",
    "shared",
    "scaling",
    "prefixes",
    "workers",
    "watch",
)


def measure(
    parts: list[str], data: Path | None, scratch: Path, postgres: Postgres
) -> Iterator[Row]:
    def deploy(model: str, on: Postgres | None, **settings: object) -> Deployment:
        return Deployment(
            Path(tempfile.mkdtemp(dir=scratch)), [model], on, device="cpu", **settings
        )

    pretrained = partial(deploy, PRETRAINED, prefix_cache_mb=0)  # these send texts again
    chatting, texts_to_send = partial(deploy, live.MODEL), live.Texts(data)
    if "memory" in parts:
        yield loading.half_the_blocks()
    if "peers" in parts:
        yield from peers.against_peers([row["text"] for row in reviews(data, "test", 24)])
    if "throughput" in parts:
        with pretrained(postgres) as service:
            probes = serving.train_probes(service.api, 16)
            texts = [row["text"] for row in reviews(data, "test", 48)]
            yield serving.throughput(service.api, probes[0], texts)
            yield serving.many_probes(service.api, probes, texts[:8])
    for on in (postgres, None) if "latency" in parts else ():
        with pretrained(on) as service:
            (probe,) = serving.train_probes(service.api, 1)
            if on:
                yield serving.many_callers(service, probe)
            yield serving.overhead(service, probe)
    if "fits" in parts:
        yield fitting.fixed_fit(576, torch.device("cpu"))
        yield fitting.gram_matrix(576, torch.device("cpu"))
    if "default" in parts:
        with pretrained(postgres) as service:
            yield from training.default_job(service, data)
    if "shared" in parts:
        with patch.dict(os.environ, OMP_NUM_THREADS="1"), pretrained(postgres) as service:
            yield training.two_workers(service, data)
    if "scaling" in parts:
        tiny = save_tiny_model("llama", scratch / "tiny")
        with deploy(tiny, postgres, fit_memory_mb=1024) as service:
            yield training.ten_times_the_rows(service, data)
    if "prefixes" in parts:
        with chatting(postgres) as on, chatting(postgres, prefix_cache_mb=0) as off:
            yield from live.cache_on_and_off(on, off, texts_to_send)
    if "workers" in parts:
        with chatting(postgres) as service:
            yield live.two_workers(service, texts_to_send)
    if "watch" in parts:
        with chatting(None) as service:
            yield from live.watching(service)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds imdb/train.jsonl and imdb/test.jsonl")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options, rows = parser.parse_args(), []
    os.environ["OMP_NUM_THREADS"] = str(torch.get_num_threads())  # the same for both sides
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        for row in measure(options.only, options.data, Path(scratch), postgres):
            print(*row, sep=" | ", file=sys.stderr, flush=True)
            rows.append(row)
    print(table(Row._fields, rows))


if __name__ == "__main__":
    main()
