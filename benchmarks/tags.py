"""Probes that tag: the default job on public data, and what tags cost. It starts its own service.

python -m benchmarks.tags DATA_FOLDER
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.accuracy import best
from benchmarks.data import read_rows
from benchmarks.report import seconds, table
from probeserve import Client, ProbeserveWarning
from schemas.settings import Settings
from tests.support.deployments import Deployment
from tests.support.models import PRETRAINED
from tests.support.processes import peak_growths

# The data set, the model, and what the job is asked beyond its defaults.
CASES = {
    "pii": ("pii", PRETRAINED, {}),
    "pii_recall": ("pii", PRETRAINED, {"target_recall": 0.97}),
    "toxic_spans": ("toxic_spans", PRETRAINED, {}),
    "wnut17": ("wnut17", PRETRAINED, {}),
    "wnut17_encoder": ("wnut17", "answerdotai/ModernBERT-base", {}),
    "ragtruth_qa": (
        "ragtruth_qa",
        f"{PRETRAINED}-Instruct",
        {"roles": ["assistant"], "max_tokens": 2048},
    ),
}
METRICS = ["char_f1_by_text", "char_f1", "char_precision", "char_recall", "exact_f1"]


@contextmanager
def service(model: str, cache: Path | None) -> Iterator[tuple[Deployment, Client]]:
    """With no prefix cache, so that every text is read."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"cache_dir": cache or Path(scratch) / "cache", "prefix_cache_mb": 0}
        with (
            Deployment(Path(scratch), [model], cache_mb=1 << 16, **settings) as deployment,
            Client(deployment.url, progress=False, timeout=600) as client,
        ):
            yield deployment, client


def upload(client: Client, data: Path, name: str, part: str) -> str:
    """A few of RAGTruth's tags overlap."""
    file = data / name / f"{part}.jsonl"
    return client.upload(file, tags_column="spans", tag_overlaps="merge")["id"]


def texts_of(data: Path, name: str, part: str, count: int = 1 << 30) -> list[str]:
    return [row["text"] for row in read_rows(data, name, part, count)]


def accuracy(data: Path, case: str, cache: Path | None) -> Iterator[str]:
    name, model, options = CASES[case]
    with service(model, cache) as (deployment, client):
        train, test = (upload(client, data, name, part) for part in ("train", "test"))
        client.score([_mean_probe(client, data, [1])], ["The model is loaded."])
        jobs, started = [], time.perf_counter()
        (growth,) = peak_growths(
            [deployment.server.popen.pid],
            lambda: jobs.append(client.train(train, test_dataset=test, **options)),
        )
        elapsed = time.perf_counter() - started
    (job,), limit = jobs, Settings().fit_memory_mb
    result, chosen = job["result"], best(job)
    tested = [(p["method"] + " (chosen)" * (p is chosen), p["test"]) for p in result["probes"]]
    tested += [(baseline["name"], baseline["test"]) for baseline in result["baselines"]]
    yield f"## {case}: layers {chosen['layers']}, threshold {chosen['tag_threshold']['value']:.3g}"
    yield table(["probe", *METRICS], [[title, *_cells(own)] for title, own in tested])
    yield " ".join(
        [result["recommendation"]["message"], *(v["message"] for v in result["verdicts"])]
    )
    yield f"Warnings: {[warning['code'] for warning in job['warnings']]}"
    after = elapsed - result["extraction"]["seconds"]
    yield f"{after:.0f} s after the forward pass. Memory grew by {growth >> 20} MB of {limit}."


def _cells(evaluation: dict) -> Iterator[str]:
    for metric in map(evaluation["metrics"].get, METRICS):
        yield (
            "{:.3f} ({:.3f} to {:.3f})".format(metric["value"], *metric["interval"])
            if metric
            else ""
        )


def _mean_probe(client: Client, data: Path, layers: list[int]) -> str:
    texts = texts_of(data, "pii", "train", 20)
    rows = [{"text": text, "label": at % 2} for at, text in enumerate(texts)]
    options = {"specs": [{"method": "mean"}], "layers": layers, "overflow": "window"}
    return best(client.train(client.upload(rows)["id"], **options))["id"]


def cost(data: Path, cache: Path | None) -> Iterator[str]:
    """The network is the dearest of the three, and pii has the most labels and the most tags."""
    comments = texts_of(data, "toxic_spans", "test", 200)
    sentences = texts_of(data, "pii", "test")
    loads = {
        "200 comments in one request": [comments],
        "333 sentences with personal data in one request": [sentences],
        "50 such sentences, one a request": [[text] for text in sentences[:50]],
        "all 333 as one text, in windows": [[" ".join(sentences)]],
    }
    with service(PRETRAINED, cache) as (_, client):
        dataset = upload(client, data, "pii", "train")
        tagger = best(client.train(dataset, specs=[{"method": "token_network"}]))
        probes = tagger["id"], _mean_probe(client, data, [max(tagger["layers"])])

        def send(probe: str, requests: list[list[str]]) -> None:
            for texts in requests:
                client.score([probe], texts)

        rows = []
        for title, requests in loads.items():
            runs = [partial(send, probe, requests) for probe in probes]
            pairs = [[seconds(run) for run in runs] for _ in range(8)][1:]  # in turns, once warm
            tags, mean = map(median, zip(*pairs, strict=True))
            ratio = median(a / b for a, b in pairs)
            rows.append([title, f"{tags:.2f} s", f"{mean:.2f} s", f"{ratio:.2f}×"])
    yield table(["scoring", "tags", "a mean probe", "ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds NAME/train.jsonl and NAME/test.jsonl")
    parser.add_argument("--only", nargs="+", choices=[*CASES, "cost"], default=[*CASES, "cost"])
    parser.add_argument("--cache", type=Path, help="keeps the activations between runs")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ProbeserveWarning)
    parts = {case: partial(accuracy, case=case) for case in CASES} | {"cost": cost}
    for part in options.only:
        for lines in parts[part](options.data, cache=options.cache):
            print(lines, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
