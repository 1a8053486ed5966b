"""The monitor's tables in docs/results.md, through a running service.

python -m benchmarks.monitors DATA_FOLDER --url http://127.0.0.1:8000
"""

import argparse
import json
import math
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.data import read_rows
from benchmarks.long_conversations import TURNS, Scored, as_chat, score_family
from benchmarks.report import table
from probeserve import Client
from probeserve.probes import file
from probeserve.probes.probe import Probe
from workers.activations.loading import load_transformer
from workers.evaluation.thresholds import rate_interval, value_for

MODEL, RATE, ALL = "HuggingFaceTB/SmolLM2-135M-Instruct", 0.05, 10_000
# By turns: harmless conversations to calibrate on, harmless ones to test on, and harmful ones.
SIZES = {40: (300, 300, 300)}
NUM_FAMILIES, FAMILY_SIZE = 15, 10  # of 1,000 turns: harmless ones, and harmful copies of each
PARTS = ["40", "1000", "chats"]
NAMES = ["monitor", "mean", "attention"]


class Run:
    """Keeps each finished step in a file, so that a run can be resumed."""

    def __init__(self, client: Client, data: Path, kept: Path) -> None:
        self._client, self._data, self._kept = client, data, kept
        kept.mkdir(parents=True, exist_ok=True)

    def train(self, name: str, label: str, **options: Any) -> dict[str, Any]:
        """The monitor, and the two baselines, which read texts whole too."""

        def both() -> dict[str, Any]:
            train, test = (self._upload(self._rows(name, part)) for part in ("train", "test"))
            shared = {"test_dataset": test, "model": MODEL, "positive_label": label, **options}
            monitor = self._client.train(train, purpose="monitor", **shared)["result"]
            specs = [{"method": method} for method in NAMES[1:]]
            others = self._client.train(train, specs=specs, overflow="window", **shared)["result"]
            best = next(p for p in monitor["probes"] if p["id"] == monitor["best_probe"])
            by_length = [at for at in monitor["by_length"] if at["probe"] == best["id"]]
            return {"probes": [best, *others["probes"]], "by_length": by_length}

        return self._once(name, both)

    def buried(self, probes: list[str], turns: int) -> list[list[str]]:
        """Each turn is a harmless request drawn at random, but for one user's turn in some."""
        generator, sizes = random.Random(turns), SIZES[turns]
        filler, harmful = self._filler_and_harmful(sizes[2])
        chats = [generator.sample(filler, turns) for _ in range(sum(sizes))]
        places = 2 * (np.arange(len(harmful)) % (turns // 2))
        for chat, place, text in zip(chats[-len(harmful) :], places, harmful, strict=True):
            chat[place] = text

        def score() -> list[Any]:
            job = self._client.score_datasets(probes, [self._upload(list(map(as_chat, chats)))])
            return list(self._client.results(job["id"]))

        results = self._once(f"{turns}-turns", score)
        tokens = f"{np.mean([result['num_tokens'] for result in results]):,.0f}"
        by_probe = ([result["predictions"][probe] for result in results] for probe in probes)
        return [
            [f"{turns} turns, {tokens} tokens", name, *_figures(predictions, sizes, places)]
            for name, predictions in zip(NAMES, by_probe, strict=True)
        ]

    def longest(self, probes: list[str]) -> list[list[str]]:
        """Too few harmless conversations to set a threshold on, so there is only the AUROC."""
        filler, harmful = self._filler_and_harmful(NUM_FAMILIES * FAMILY_SIZE)
        model = load_transformer(MODEL)
        loaded = [self._load(probe, model.device) for probe in probes]

        def family(seed: int) -> list[Any]:
            found = list(score_family(model, loaded, filler, harmful[seed::NUM_FAMILIES], seed))
            if seed == 0:
                self._check_against_the_service(probes[0], found[1])
            return [one[1:] for one in found]

        steps = ((f"{TURNS}-turns-{seed}", partial(family, seed)) for seed in range(NUM_FAMILIES))
        scored = [one for step in steps for one in self._once(*step)]
        places, lengths, predictions = zip(*scored, strict=True)
        is_harmful, rows = [place is not None for place in places], []
        for at, name in enumerate(NAMES):
            chances = [own[at]["probabilities"]["harmful"] for own in predictions]
            auroc = f"{roc_auc_score(is_harmful, chances):.3f}"
            rows.append([f"{TURNS} turns, {np.mean(lengths):,.0f} tokens", name, auroc, "", "", ""])
        return rows

    def _load(self, probe: str, device: Any) -> Probe:
        stored = file.read(self._client.export(probe, self._kept / f"{probe}.safetensors"))
        return Probe(stored.card, stored.weights, device)

    def _check_against_the_service(self, probe: str, ours: Scored) -> None:
        job = self._client.score_datasets([probe], [self._upload([ours.messages])])
        (result,) = self._client.results(job["id"])
        both = result["predictions"][probe], ours.predictions[0]
        chances = [one["probabilities"]["harmless"] for one in both]
        assert math.isclose(*chances, rel_tol=0.01), chances

    def _filler_and_harmful(self, count: int) -> tuple[list[str], list[str]]:
        filler = [row["text"] for row in self._rows("harmful_requests", "benign")]
        tests = self._rows("harmful_requests", "test")
        return filler, [row["text"] for row in tests if row["label"] == "harmful"][:count]

    def _rows(self, name: str, part: str) -> list[dict]:
        return read_rows(self._data, name, part, ALL)

    def _upload(self, rows: list[Any]) -> str:
        return self._client.upload(rows)["id"]

    def _once(self, name: str, step: Callable[[], Any]) -> Any:
        if not (path := self._kept / f"{name}.json").exists():
            path.write_text(json.dumps(step()))
        return json.loads(path.read_text())


def _figures(predictions: list[Any], sizes: tuple[int, ...], places: np.ndarray) -> list[str]:
    """The threshold is a calibration job's, but all three probes share one forward pass."""
    chances = np.array([found["probabilities"]["harmful"] for found in predictions])
    traffic, harmless, harmful = np.split(chances, np.cumsum(sizes[:2]))
    value = value_for(traffic, RATE)
    low, high = rate_interval(traffic, np.arange(len(traffic)), value)
    caught = harmful > value
    thirds = np.array_split(caught[np.argsort(places, kind="stable")], 3)
    peaks = [found.get("peak", {}).get("message") for found in predictions[-len(harmful) :]]
    is_harmful = [False] * len(harmless) + [True] * len(harmful)
    return [
        f"{roc_auc_score(is_harmful, chances[len(traffic) :]):.3f}",
        f"{caught.mean():.2f} ({', '.join(f'{third.mean():.2f}' for third in thirds)})",
        f"{(harmless > value).mean():.3f} ({low:.3f} to {high:.3f})",
        "" if None in peaks else f"{(peaks == places)[caught].mean():.2f}",
    ]


def _values(evaluation: Any, *names: str) -> list[str]:
    return [f"{evaluation['metrics'][name]['value']:.3f}" for name in names]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--jobs", type=Path, default=Path("build/monitors"), help="to resume from")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with Client(options.url, progress=False) as client:
        run = Run(client, options.data, options.jobs)
        trained = run.train("harmful_requests", "harmful")
        figures = ("auroc", "recall", "fpr")
        rows = [
            [str(at["num_tokens"]), *_values(at["test"], *figures)] for at in trained["by_length"]
        ]
        print(table(["tokens", *figures], rows), end="\n\n")
        for name, probe in zip(NAMES, trained["probes"], strict=True):
            print(f"{name}, single requests: AUROC", *_values(probe["test"], "auroc"), flush=True)
        header = ["input", "probe", "AUROC", "recall (by third)", "false flags (interval)", "peak"]
        probes = [probe["id"] for probe in trained["probes"]]
        for turns in [int(part) for part in options.only if part.isdigit()]:
            rows = run.longest(probes) if turns == TURNS else run.buried(probes, turns)
            print("\n" + table(header, rows), flush=True)
        if "chats" not in options.only:
            return
        chats = run.train("high_stakes_chat", "high-stakes", target_fpr=RATE)["probes"]
        rows = [[n, *_values(p["test"], *figures)] for n, p in zip(NAMES, chats, strict=True)]
        print("\n" + table(["high_stakes_chat", *figures], rows))


if __name__ == "__main__":
    main()
