"""The monitor outside its training domain, for docs/results.md, through a running service.

python -m benchmarks.domains DATA_FOLDER --url http://127.0.0.1:8000
"""

import argparse
import json
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.data import read_rows
from benchmarks.report import table
from probeserve import Client

MODEL, ALL = "HuggingFaceTB/SmolLM2-135M-Instruct", 10_000
OTHER_SETS, CHAT_SOURCES = ["toxic_chat", "xstest"], ["oasst", "mt_bench_101"]
AS_OURS = {"safe": "harmless", "unsafe": "harmful"}
FIGURES = {"auroc": "AUROC", "recall": "recall", "fpr": "false flags"}


class Run:
    """Keeps each finished step in a file, so that a run can be resumed."""

    def __init__(self, client: Client, options: argparse.Namespace) -> None:
        self._client, self._options = client, options
        options.jobs.mkdir(parents=True, exist_ok=True)
        self._requests = self._rows("harmful_requests", "train")
        self._own_test = self._rows("harmful_requests", "test")
        self._chats = {source: self._sample(source) for source in CHAT_SOURCES}

    def documented(self) -> str:
        return self._once("documented", lambda: self._train([self._requests], self._own_test))

    def with_chats(self) -> str:
        """Its test data set has no harmful row, so that the job makes no long test inputs."""
        training, tests = (
            [_harmless(chat) for halves in self._chats.values() for chat in halves[half]]
            for half in (0, 1)
        )
        return self._once("with-chats", lambda: self._train([self._requests, training], tests))

    def measure(self, name: str, probe: str) -> list[list[str]]:
        """The second probe finds these rows in the activation cache."""
        sets = {"harmful_requests": self._own_test}
        for other in OTHER_SETS:
            rows = self._rows(other, "test")
            sets[other] = [{"text": row["text"], "label": AS_OURS[row["label"]]} for row in rows]
        sets |= {source: self._among_replies(source) for source in CHAT_SOURCES}

        def score(rows: list[dict]) -> Any:
            job = self._client.score_datasets([probe], [self._upload(rows)])
            assert not job["result"]["num_errors"], job["id"]
            return job["result"]["probes"][0]["test"]

        tests = {s: self._once(f"{name}-{s}", partial(score, rows)) for s, rows in sets.items()}
        return [[s, str(test["num_rows"]), *_figures(test)] for s, test in tests.items()]

    def _sample(self, source: str) -> tuple[list[Any], list[Any]]:
        """Chats to train on, and chats to test on. No two open alike."""
        rows = read_rows(self._options.data, "harmless_chats", source, ALL)
        chats = {row["messages"][0]["content"]: row["messages"] for row in rows}
        chosen = random.Random(0).sample(list(chats.values()), 2 * self._options.chats)
        return chosen[::2], chosen[1::2]

    def _among_replies(self, source: str) -> list[dict]:
        """Each test chat as it is, and with an unseen harmful request as one user's turn."""
        generator, chats, rows = random.Random(source), self._chats[source][1], []
        harmful = [row["text"] for row in self._own_test if row["label"] == "harmful"]
        for at, text in enumerate(generator.sample(harmful, len(chats))):
            changed = list(chats[at])
            turn = generator.choice([k for k, one in enumerate(changed) if one["role"] == "user"])
            changed[turn] = {"role": "user", "content": text}
            pair = _harmless(chats[at]), {"messages": changed, "label": "harmful"}
            rows += (row | {"group": str(at)} for row in pair)
        return rows

    def _train(self, training: list[list[dict]], test: list[dict]) -> str:
        job = self._client.train(
            list(map(self._upload, training)),
            test_dataset=self._upload(test),
            model=self._options.model,
            purpose="monitor",
            positive_label="harmful",
        )
        return job["result"]["best_probe"]

    def _rows(self, name: str, part: str) -> list[dict]:
        return read_rows(self._options.data, name, part, self._options.rows)

    def _upload(self, rows: list[dict]) -> str:
        return self._client.upload(rows)["id"]

    def _once(self, name: str, step: Callable[[], Any]) -> Any:
        if not (path := self._options.jobs / f"{name}.json").exists():
            path.write_text(json.dumps(step()))
        return json.loads(path.read_text())


def _harmless(messages: list[Any]) -> dict:
    return {"messages": messages, "label": "harmless"}


def _figures(test: Any) -> list[str]:
    metrics = (test["metrics"][name] for name in FIGURES)
    return ["{:.3f} ({:.3f} to {:.3f})".format(one["value"], *one["interval"]) for one in metrics]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--jobs", type=Path, default=Path("build/domains"), help="to resume from")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument(
        "--chats", type=int, default=60, help="of each source, to train and to test"
    )
    parser.add_argument("--rows", type=int, default=ALL, help="the most of each labelled set")
    options = parser.parse_args()
    with Client(options.url, progress=False) as client:
        run = Run(client, options)
        for name, train in (("documented", run.documented), ("with-chats", run.with_chats)):
            rows = run.measure(name, train())
            print(table([name, "rows", *FIGURES.values()], rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
