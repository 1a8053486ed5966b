"""The tables of docs/results.md, through a running service.

python -m benchmarks.accuracy DATA_FOLDER --url http://127.0.0.1:8000
"""

import argparse
import json
import math
import os
import random
import sys
from pathlib import Path
from statistics import mean

import httpx

from benchmarks.data import read_rows
from benchmarks.report import table

POST_SETS = ["imdb", "medical_abstracts", "civil_comments", "hyperpartisan"]
LEAK = ["hyperpartisan_longformer", "hyperpartisan_longformer:test_disjoint"]
OTHER_SETS = ["ag_news", "high_stakes_chat", "dna_splice"]
POST_METHODS = ["mean", "quadratic", "covariance"]
OTHER_METHODS = [
    "last",
    "mass_mean",
    "attention",
    "moment_kernel",
    "bhattacharyya",
    "signature",
    "rfm",
]
CHAT = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "max_tokens": 512}


class Jobs:
    """Keeps each finished job in a file, so that a run can be resumed."""

    def __init__(self, client: httpx.Client, data: Path, kept: Path) -> None:
        self._client, self._data, self._kept = client, data, kept
        kept.mkdir(parents=True, exist_ok=True)

    def run(self, name: str, methods: list[str], recipe: str, num_seeds: int) -> dict:
        specs = [{"method": method} for method in methods]
        options = {"specs": specs, "layers": [15], "recipe": recipe, "num_seeds": num_seeds}
        return self._job(name, f"{methods[0]}-{recipe}-{num_seeds}", options)

    def default(self, name: str, shuffled: bool = False) -> dict:
        return self._job(name, "shuffled" if shuffled else "default", {}, shuffled)

    def toxic_chat(self) -> tuple[dict, list[dict]]:
        """The default job on all its rows, and the test rows with every probe's predictions."""
        job = self._job("toxic_chat", "default", CHAT, sizes=(1400, 700))
        query, rows = {"split": "test", "include": "input"}, []
        while True:
            path = f"/v1/jobs/{job['id']}/results"
            page = self._client.get(path, params=query).raise_for_status().json()
            rows += page["data"]
            if not page["next"]:
                return job, rows
            query["after"] = page["next"]

    def _job(
        self,
        name: str,
        kind: str,
        options: dict,
        shuffled: bool = False,
        sizes: tuple = (1000, 500),
    ) -> dict:
        path = self._kept / f"{name.replace(':', '-')}-{kind}.json"
        if not path.exists():
            folder, _, test_part = name.partition(":")
            request = {
                "dataset": self._upload(folder, "train", sizes[0], shuffled),
                "test_dataset": self._upload(folder, test_part or "test", sizes[1], shuffled),
                "max_tokens": 256,
                **options,
                **(CHAT if folder == "high_stakes_chat" else {}),
            }
            job = self._client.post("/v1/jobs/train", json=request).raise_for_status().json()
            while job["status"] in ("queued", "running"):
                job = self._client.get(f"/v1/jobs/{job['id']}?wait=30").raise_for_status().json()
            if job["status"] != "succeeded":
                raise SystemExit(f"{name}: {job['error']}")
            path.write_text(json.dumps(job))
        return json.loads(path.read_text())

    def _upload(self, folder: str, part: str, count: int, shuffled: bool) -> str:
        rows = read_rows(self._data, folder, part, count)
        if shuffled:
            labels = random.Random(0).sample([row["label"] for row in rows], len(rows))
            rows = [row | {"label": label} for row, label in zip(rows, labels, strict=True)]
        for row in rows:
            if "messages" in row:  # the system turn is a long catalogue of tools
                row["messages"] = [turn for turn in row["messages"] if turn["role"] != "system"]
        return (
            self._client.post("/v1/datasets", json={"rows": rows}).raise_for_status().json()["id"]
        )


def metric(probe: dict, name: str = "accuracy") -> dict:
    return (probe["test_with_overlap"] or probe["test"])["metrics"][name]


def best(job: dict) -> dict:
    return next(p for p in job["result"]["probes"] if p["id"] == job["result"]["best_probe"])


def post_table(jobs: Jobs) -> str:
    rows = []
    for name in POST_SETS + LEAK:
        fixed, tuned = (jobs.run(name, POST_METHODS, recipe, 5) for recipe in ("fixed", "tuned"))
        found = [metric(p) for job in (fixed, tuned) for p in job["result"]["probes"]]
        rows.append([name, *(f"{m['seed_mean']:.3f} ±{m['seed_std']:.3f}" for m in found)])
    return table(["data", *(f"{r} {m}" for r in ("fixed", "tuned") for m in POST_METHODS)], rows)


def default_job_table(jobs: Jobs) -> str:
    """`attention` is at layer 15. The last row is of the post's four sets."""
    rows, figures = [], []
    for name in POST_SETS + OTHER_SETS:
        job = jobs.default(name)
        result, chosen = job["result"], best(job)
        attention = next(p for p in result["probes"] if p["method"] == "attention")
        (words,) = (b["test"] for b in result["baselines"] if b["name"] == "bag_of_words")
        own = [metric(chosen, key) for key in ("accuracy", "log_loss", "ece")]
        own += [metric(attention, key) for key in ("accuracy", "log_loss")]
        figures.append([found["value"] for found in (*own, words["metrics"]["accuracy"])])
        notes = result["recommendation"]["finding"], result["verdicts"][0]["gain_from"]
        probe = f"{chosen['method']} {sorted(chosen['layers'])}"
        rows.append([name, probe, *(f"{x:.3f}" for x in figures[-1]), *notes])
    averages = map(mean, zip(*figures[: len(POST_SETS)], strict=True))
    rows.append(["average", "", *(f"{x:.4f}" for x in averages), "", ""])
    header = ["data", "best_probe", "accuracy", "log loss", "ece", "attention", "its log loss"]
    return table([*header, "bag of words", "finding", "verdict"], rows)


def shuffled_table(jobs: Jobs) -> str:
    advice = {n: jobs.default(n, shuffled=True)["result"]["recommendation"] for n in POST_SETS}
    return table(
        ["labels shuffled", "recommendation"], [[n, a["message"]] for n, a in advice.items()]
    )


def leak_warnings(jobs: Jobs) -> str:
    warnings = jobs.run(LEAK[0], POST_METHODS, "fixed", 5)["warnings"]
    return "\n".join(f"{LEAK[0]}: {one['code']}: {one['message']}" for one in warnings)


def method_table(jobs: Jobs) -> str:
    found = {}
    for name in POST_SETS + OTHER_SETS:
        first = jobs.run(name, POST_METHODS, "tuned", 5 if name in POST_SETS else 1)
        second = jobs.run(name, OTHER_METHODS, "tuned", 1)
        found[name] = [
            metric(p)["value"] for job in (first, second) for p in job["result"]["probes"]
        ]
    found["average of the first four"] = list(
        map(mean, zip(*map(found.get, POST_SETS), strict=True))
    )
    rows = [[name, *(f"{x:.3f}" for x in values)] for name, values in found.items()]
    return table(["data", *POST_METHODS, *OTHER_METHODS], rows)


def worst_rows_table(jobs: Jobs) -> str:
    """An attention sink shows as one row that a probe gets wrong with great certainty."""
    (job, tested), rows = jobs.toxic_chat(), []
    for probe in job["result"]["probes"]:
        chances = (r["predictions"][probe["id"]]["probabilities"][r["label"]] for r in tested)
        worst = -math.log(max(min(chances), sys.float_info.min))
        figures = f"{metric(probe, 'auroc')['value']:.3f}", f"{worst:.1f}"
        rows.append([f"{probe['method']} {probe['layers']}", *figures])
    return table([f"toxic_chat, {len(tested)} rows", "auroc", "largest log loss"], rows)


PARTS = {
    "default": default_job_table,
    "shuffled": shuffled_table,
    "post": post_table,
    "methods": method_table,
    "leak": leak_warnings,
    "sinks": worst_rows_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--jobs", type=Path, default=Path("build/accuracy"), help="to resume from")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    key = os.environ.get("PROBESERVE_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with httpx.Client(base_url=options.url, headers=headers, timeout=120) as client:
        jobs = Jobs(client, options.data, options.jobs)
        for part in options.only:
            print(PARTS[part](jobs), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
