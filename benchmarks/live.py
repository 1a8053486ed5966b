"""Live traffic: the prefix cache against the same service without it, and `watch`."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import torch
from greenlet import getcurrent, greenlet
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.data import EXAMPLES, reviews
from benchmarks.report import Row, seconds
from probeserve import Client, load_probe
from tests.support.api import Api, ok
from tests.support.deployments import Deployment
from tests.support.processes import eventually

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_WORDS_BY_ROLE = {"user": 20, "assistant": 50}


def train_monitor(api: Api) -> str:
    """A `rolling` probe that reads texts whole. What it learned does not change its cost."""
    options = {"overflow": "window", "recipe": "fixed", "positive_label": "negative"}
    probe = api.train_probe(EXAMPLES, specs=[{"method": "rolling"}], **options)
    return api.calibrate(probe, threshold=1)["result"]["probe"]


class Texts:
    """Words that the service has not seen in this order."""

    def __init__(self, data: Path | None) -> None:
        self._reviews = iter(row["text"] for row in reviews(data, "train", 2000))
        self._words: list[str] = []

    def words(self, count: int) -> str:
        while len(self._words) < count:
            self._words += next(self._reviews).split()
        taken, self._words = self._words[:count], self._words[count:]
        return " ".join(taken)

    def conversation(self) -> list[list[dict]]:
        """After each of its 40 turns."""
        turns = [{"role": r, "content": self.words(n)} for r, n in [*_WORDS_BY_ROLE.items()] * 20]
        return [turns[:count] for count in range(1, 41)]

    def stream(self) -> list[list[dict]]:
        """A question, and a reply of about 400 tokens after every 200 characters."""
        question, reply = {"role": "user", "content": self.words(20)}, self.words(310)
        ends = range(200, len(reply) + 200, 200)
        return [[question, {"role": "assistant", "content": reply[:end]}] for end in ends]


def _send(api: Api, probe: str, steps: list[list[dict]]) -> tuple[int, int, int]:
    """The tokens sent, the cached among them, and those of the last step."""
    usages = [ok(api.try_score(probe, None, conversations=[step]))["usage"] for step in steps]
    sent, cached = (sum(u[key] for u in usages) for key in ("num_tokens", "num_cached_tokens"))
    return sent, cached, usages[-1]["num_tokens"]


def cache_on_and_off(on: Deployment, off: Deployment, texts: Texts) -> Iterator[Row]:
    sides = [(service.api, train_monitor(service.api)) for service in (on, off)]
    for name, make, repeats, target in [
        ("A 40-turn conversation, scored after each turn", texts.conversation, 1, "6×; 1.3×"),
        ("A reply, resent every 200 characters", texts.stream, 5, "3×"),
    ]:
        times, counts = [[], []], []
        for steps in (make() for _ in range(repeats)):
            for own, (api, probe) in zip(times, sides, strict=True):
                started = time.perf_counter()
                counts.append(_send(api, probe, steps))
                own.append(time.perf_counter() - started)
        (ours, plain), (sent, cached, whole) = map(median, times), counts[0]
        result = f"{plain / ours:.1f}×; {(sent - cached) / whole:.2f}× its tokens read"
        yield Row(
            f"{name}: {whole:,} tokens",
            f"{ours:.2f} s",
            f"the cache off, {plain:.2f} s",
            result,
            target,
        )

    by_state = {"as the cache fills": [], "with the cache full": []}
    for turn in range(80):  # each side goes first in turn, so that both meet the same noise
        batch = [texts.words(200) for _ in range(4)]
        order = sides[:: 1 if turn % 2 else -1]
        took = {a: seconds(lambda a=a, p=p, b=batch: a.predict(p, b)) for a, p in order}
        is_full = on.api.metric("prefix_cache_evictions_total") > 0
        [*by_state.values()][is_full].append([took[api] for api, _ in sides])
    for state, pairs in by_state.items():
        ours, plain = map(median, zip(*pairs, strict=True))
        slower = f"{median(a / b for a, b in pairs) - 1:+.1%}"
        name = f"Unseen texts, four of 200 words a request, {state}"
        yield Row(name, f"{ours:.2f} s", f"the cache off, {plain:.2f} s", slower, "under 5%")


def two_workers(service: Deployment, texts: Texts) -> Row:
    probe = train_monitor(service.api)

    def count() -> int:
        return ok(service.api.get("/v1/models"))["data"][0]["workers"]["score"]

    def cached_share() -> float:
        def converse(steps: list[list[dict]]) -> tuple[int, int, int]:
            with Api(service.url) as api:
                return _send(api, probe, steps)

        with ThreadPoolExecutor(32) as pool:
            counts = list(pool.map(converse, [texts.conversation() for _ in range(32)]))
        return sum(cached for _, cached, _ in counts) / sum(sent for sent, _, _ in counts)

    alone = cached_share()
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):  # the two share the cores
        service.workers["score"].kill()
        eventually(lambda: not count())
        service.start_worker("score")
        service.start_worker("score")
    eventually(lambda: count() == 2)
    together = cached_share()
    name = "32 such conversations at once, on two workers"
    ours, baseline = f"{together:.1%} of tokens cached", f"one worker, {alone:.1%}"
    return Row(name, ours, baseline, f"{together / alone:.1%} of it", "90%")


def watching(service: Deployment) -> Iterator[Row]:
    """Each probe checks its threshold at every token, and never reaches it."""
    with Client(service.url) as client, tempfile.TemporaryDirectory() as folder:
        path = client.export(train_monitor(service.api), Path(folder) / "probe")
        probes = [load_probe(path) for _ in range(4)]
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    chat = [{"role": "user", "content": "Write a long review of a restaurant."}]
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")

    twin = deepcopy(model, {id(weight): weight for weight in model.parameters()})  # has no hooks

    def generate(own: Any, watchers: list[Any], pause: Callable[[], None]) -> None:
        def after_each_token(*_: object, **__: object) -> bool:
            pause()
            return False

        with ExitStack() as stack:
            watches = [stack.enter_context(probe.watch(own, tokenizer)) for probe in watchers]
            criteria = [*watches, after_each_token]
            own.generate(
                **inputs, min_new_tokens=100, max_new_tokens=100, stopping_criteria=criteria
            )
        assert all(watch.predictions for watch in watches)

    sides = [partial(generate, model, probes), partial(generate, twin, [])]
    with torch.no_grad():
        _, *pairs = (_seconds_taking_turns(sides) for _ in range(6))
    ours, alone = map(sum, zip(*pairs, strict=True))
    name = "`generate`, five replies of 100 tokens, with four probes watching"
    baseline, slower = f"`generate` alone, {alone:.1f} s", f"{ours / alone - 1:+.1%}"
    yield Row(name, f"{ours:.1f} s", baseline, slower, "under 3%")


def _seconds_taking_turns(sides: list[Callable[..., None]]) -> list[float]:
    """Each runs until it pauses, so that both meet the same drift in the machine's speed."""
    pause = getcurrent().switch
    runs = [greenlet(partial(side, pause)) for side in sides]
    totals = [0.0] * len(runs)
    while not all(run.dead for run in runs):
        for at, run in enumerate(runs):
            totals[at] += 0 if run.dead else seconds(run.switch)
    return totals
