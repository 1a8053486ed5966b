"""A project's chosen labels against random ones and against all, through a running service.

python -m benchmarks.labelling DATA_FOLDER --url http://127.0.0.1:8000

The training rows' own labels play the labeller. Every probe is the default job's best.
"""

import argparse
import json
import os
import random
from pathlib import Path
from statistics import mean, stdev

import httpx
from sklearn.metrics import average_precision_score

from benchmarks.data import read_rows
from benchmarks.report import table

NUM_LABELS, NUM_EXAMPLES, BATCH = 400, 3, 20
QUESTIONS = {  # the folder, and the label to find
    "toxic_chat": ("toxic_chat", "unsafe"),
    "annoyance": ("go_emotions", "annoyance"),
    "curiosity": ("go_emotions", "curiosity"),
}


class Question:
    def __init__(self, client: httpx.Client, data: Path, name: str) -> None:
        self._client = client
        self._train, self._test = (self._rows(data, name, part) for part in ("train", "test"))

    def chosen(self, seed: int) -> dict:
        examples = self._examples(seed)
        pool = [r if at in examples else {"text": r["text"]} for at, r in enumerate(self._train)]
        request = {"labels": ["no", "yes"], "positive_label": "yes", "seed": seed}
        made = self._call("POST", "projects", json=request | {"datasets": [self._upload(pool)]})
        path, count = f"projects/{made['id']}", len(examples)
        while count < NUM_LABELS:
            query = {"count": min(BATCH, NUM_LABELS - count), "wait": 3600}
            batch = self._call("GET", f"{path}/next", params=query)["data"]
            labels = [{"row": r["row"], "label": self._train[r["row"]]["label"]} for r in batch]
            self._call("POST", f"{path}/labels", json={"labels": labels})
            count += len(batch)
        project = self._call("GET", path, params={"wait": 60})
        return self._tested(f"{path}/train", {"seed": seed}) | {"project": project}

    def random(self, seed: int) -> dict:
        examples = self._examples(seed)
        others = [at for at in range(len(self._train)) if at not in examples]
        drawn = random.Random(seed).sample(others, NUM_LABELS - len(examples))
        return self._trained_on([self._train[at] for at in sorted(examples + drawn)], seed)

    def all(self, seed: int) -> dict:
        return self._trained_on(self._train, seed)

    def _trained_on(self, rows: list[dict], seed: int) -> dict:
        request = {"dataset": self._upload(rows), "positive_label": "yes", "seed": seed}
        return self._tested("jobs/train", request)

    def _tested(self, path: str, request: dict) -> dict:
        job = self._call("POST", path, json=request | {"test_dataset": self._upload(self._test)})
        while job["status"] in ("queued", "running"):
            job = self._call("GET", f"jobs/{job['id']}", params={"wait": 60})
        if job["status"] != "succeeded":
            raise SystemExit(job["error"])
        best = job["result"]["best_probe"]
        query = {"split": "test", "include": "input", "probe": best, "format": "jsonl"}
        lines = self._client.get(f"/v1/jobs/{job['id']}/results", params=query).iter_lines()
        rows = [json.loads(line) for line in lines if line.endswith("}")]
        return {
            "card": self._call("GET", f"probes/{best}"),
            "is_positive": [row["label"] == "yes" for row in rows],
            "predictions": [row["predictions"][best] for row in rows],
        }

    def _examples(self, seed: int) -> list[int]:
        generator, places = random.Random(f"examples {seed}"), range(len(self._train))
        by_class = ([at for at in places if self._train[at]["label"] == c] for c in ("no", "yes"))
        return [at for own in by_class for at in generator.sample(own, NUM_EXAMPLES)]

    def _rows(self, data: Path, name: str, part: str) -> list[dict]:
        folder, label = QUESTIONS[name]
        rows = read_rows(data, folder, part, 3000)
        said = (label in row.get("labels", [row.get("label")]) for row in rows)
        return [
            {"text": r["text"], "label": "yes" if s else "no"}
            for r, s in zip(rows, said, strict=True)
        ]

    def _upload(self, rows: list[dict]) -> str:
        return self._call("POST", "datasets", json={"rows": rows})["id"]

    def _call(self, method: str, path: str, **options: object) -> dict:
        return self._client.request(method, f"/v1/{path}", **options).raise_for_status().json()


def figures(run: dict) -> dict[str, float]:
    """On the test rows. A probe with no threshold flags what it predicts."""
    truth, predictions = run["is_positive"], run["predictions"]
    chances = [one["probabilities"]["yes"] for one in predictions]
    flagged = [one.get("flagged", one["label"] == "yes") for one in predictions]
    hits = sum(yes and flag for yes, flag in zip(truth, flagged, strict=True))
    return {
        "average precision": average_precision_score(truth, chances),
        "F1": 2 * hits / (sum(truth) + sum(flagged)),
        "recall": hits / sum(truth),
        "false flags": (sum(flagged) - hits) / (len(truth) - sum(truth)),
    }


def with_spread(values: tuple[float, ...]) -> str:
    return f"{mean(values):.3f}" + (f" ±{stdev(values):.3f}" if values[1:] else "")


def main() -> None:
    ways = ["chosen", "random", "all"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--runs", type=Path, default=Path("build/labelling"), help="to resume from")
    parser.add_argument("--only", nargs="+", choices=QUESTIONS, default=QUESTIONS)
    parser.add_argument("--labels", nargs="+", choices=ways, default=ways)
    parser.add_argument("--seeds", type=int, default=5)
    options, rows = parser.parse_args(), []
    options.runs.mkdir(parents=True, exist_ok=True)
    key = os.environ.get("PROBESERVE_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with httpx.Client(base_url=options.url, headers=headers, timeout=3700) as client:
        for name in options.only:
            question = Question(client, options.data, name)
            for way in options.labels:
                found = []
                for seed in range(options.seeds):
                    if not (path := options.runs / f"{name}-{way}-{seed}.json").exists():
                        path.write_text(json.dumps(getattr(question, way)(seed)))
                    found.append(figures(json.loads(path.read_text())))
                    print(name, way, seed, found[-1], flush=True)
                columns = zip(*(one.values() for one in found), strict=True)
                rows.append([name, way, *map(with_spread, columns)])
    print(table(["question", "labels", *found[0]], rows))


if __name__ == "__main__":
    main()
