"""One multi-label job against a job for each category, and how its cost grows. Through a service.

python -m benchmarks.categories DATA_FOLDER --url http://127.0.0.1:8000
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.accuracy import best
from benchmarks.data import read_rows
from benchmarks.report import table
from probeserve import Client, ProbeserveWarning


def timed_job(client: Client, train: list[dict], test: list[dict]) -> tuple[dict, float]:
    """The default job's best probe, and its seconds. The activations must be cached."""
    datasets = [client.upload(rows)["id"] for rows in (train, test)]
    started = time.perf_counter()
    job = client.train(datasets[0], test_dataset=datasets[1])
    seconds, extraction = time.perf_counter() - started, job["result"]["extraction"]
    if extraction["num_cached_tokens"] < extraction["num_tokens"]:
        return timed_job(client, train, test)
    return best(job), seconds


def against_separate_jobs(client: Client, train: list[dict], test: list[dict]) -> Iterator[str]:
    joint, joint_seconds = timed_job(client, train, test)
    rows = []
    for category, own in joint["test"]["by_label"].items():
        parts = (
            [{"text": row["text"], "label": category in row["labels"]} for row in part]
            for part in (train, test)
        )
        alone, seconds = timed_job(client, *parts)
        areas = (one["metrics"]["auroc"]["value"] for one in (own, alone["test"]))
        rows.append([category, *areas, seconds])
    _, together, apart, seconds = zip(*rows, strict=True)
    rows.append(["average, and total", mean(together), mean(apart), sum(seconds)])
    cells = [[name, f"{a:.3f}", f"{b:.3f}", f"{s:.0f}"] for name, a, b, s in rows]
    yield table(["category", "AUROC, one job", "AUROC, its own job", "its seconds"], cells)
    yield f"One job: {joint_seconds:.0f} s, {joint_seconds / sum(seconds):.2f} of their time"


def growth(client: Client, train: list[dict], test: list[dict]) -> Iterator[str]:
    few = train[: len(train) // 10], test[: len(test) // 10]
    some = train[:1000], test[:500]
    cases = {
        "a job, rows": (few, (train, test)),
        "a job, categories": (some, tuple(map(_with_tenfold_categories, some))),
    }
    rows = [
        [name, *(timed_job(client, *parts)[1] for parts in sizes)] for name, sizes in cases.items()
    ]
    some = train * 3
    rows.append(["an upload, rows", *(_upload(client, part) for part in (some, some * 10))])
    wide = _with_tenfold_categories(some)
    rows.append(["an upload, categories", *(_upload(client, part) for part in (some, wide))])
    cells = [[name, f"{a:.1f}", f"{b:.1f}", f"{b / a:.1f}"] for name, a, b in rows]
    yield table(["ten times the", "seconds before", "seconds after", "ratio"], cells)


def _with_tenfold_categories(rows: list[dict]) -> list[dict]:
    """Each gets nine variants, which lack different tenths of its rows."""
    return [
        row | {"labels": [f"{c} {n}" for c in row["labels"] for n in range(10) if n != at % 10]}
        for at, row in enumerate(rows)
    ]


def _upload(client: Client, rows: list[dict]) -> float:
    """As objects, which name every category in every row."""
    categories = sorted({category for row in rows for category in row["labels"]})
    lines = (
        json.dumps({"text": f"{at} {row['text']}", "labels": answers})
        for at, row in enumerate(rows)
        for answers in [{category: category in row["labels"] for category in categories}]
    )
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "rows.jsonl").write_text("\n".join(lines))
        client.preview([rows[0]])  # starts a reader
        started = time.perf_counter()
        dataset = client.upload(path)
    seconds = time.perf_counter() - started
    client.delete_dataset(dataset["id"])
    return seconds


PARTS = {"separate": against_separate_jobs, "growth": growth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds go_emotions/train.jsonl and test.jsonl")
    parser.add_argument("--url")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    train, test = (read_rows(options.data, "go_emotions", part, 3000) for part in ("train", "test"))
    warnings.simplefilter("ignore", ProbeserveWarning)
    with Client(options.url, progress=False) as client:
        for part in options.only:
            for lines in PARTS[part](client, train, test):
                print(lines, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
