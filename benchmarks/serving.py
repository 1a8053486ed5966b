"""Scoring through HTTP."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from statistics import median, quantiles

import psutil
import torch
from prometheus_client.parser import text_string_to_metric_families
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks import baselines
from benchmarks.data import EXAMPLES
from benchmarks.report import Row, seconds
from tests.support.api import Api, ok
from tests.support.deployments import Deployment
from tests.support.models import PRETRAINED

LAYER = 15


def train_probes(api: Api, count: int) -> list[str]:
    """`fixed` uses the whole rank, so these are the dearest covariance probes to apply."""
    job = api.train(
        EXAMPLES, specs=[{"method": "covariance"}] * count, recipe="fixed", max_tokens=2048
    )
    return [probe["id"] for probe in job["result"]["probes"]]


def _score(api: Api, probes: list[str], texts: list[str]) -> int:
    return ok(api.post("/v1/score", json={"probes": probes, "texts": texts}))["usage"]["num_tokens"]


def throughput(api: Api, probe: str, texts: list[str]) -> Row:
    """The prefix cache is off, so every run is of unseen texts."""
    network = AutoModelForCausalLM.from_pretrained(PRETRAINED, dtype=torch.float32)
    ids = AutoTokenizer.from_pretrained(PRETRAINED)(texts)["input_ids"]
    run, count = partial(_score, api, [probe], texts), _score(api, [probe], texts)
    baselines.plain_transformers(network, ids[:1], LAYER)
    times, limits = [seconds(run)], [baselines.matmul_limit(network, LAYER)]
    plain = count / seconds(lambda: baselines.plain_transformers(network, ids, LAYER))
    times, limits = [*times, seconds(run)], [*limits, baselines.matmul_limit(network, LAYER)]
    peer = count / baselines.lmprobe_seconds(PRETRAINED, LAYER, texts)
    ours = count / median([*times, seconds(run)])
    limit = max(*limits, baselines.matmul_limit(network, LAYER))  # noise only ever lowers it
    return Row(
        f"Scoring {len(texts)} whole reviews through HTTP and Celery",
        f"{ours:,.0f} tokens/s",
        f"`lmprobe` {peer:,.0f}; plain transformers {plain:,.0f}; matmul limit {limit:,.0f}",
        f"{ours / max(peer, plain):.1f}×; {ours / limit:.0%} of the limit",
        "4.5×; 75%",
    )


def _call_for(duration: float, port: int, probe: str, pause: float = 0) -> list[float]:
    """Latencies. The standard library's client takes the least CPU from the service."""
    latencies: list[float] = []
    deadline, headers = time.perf_counter() + duration, {"Content-Type": "application/json"}
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        while (started := time.perf_counter()) < deadline:
            text = EXAMPLES[len(latencies) % len(EXAMPLES)]["text"]
            body = json.dumps({"probes": [probe], "texts": [text]}).encode()
            connection.request("POST", "/v1/score", body, headers)
            assert json.load(connection.getresponse())["results"]
            latencies.append(time.perf_counter() - started)
            time.sleep(pause)
    return latencies


def many_callers(deployment: Deployment, probe: str) -> Row:
    port, api = deployment.port, psutil.Process(deployment.server.popen.pid)
    times: dict[int, list[float]] = {1: [], 32: []}
    elapsed, api_cpu = dict.fromkeys(times, 0.0), dict.fromkeys(times, 0.0)
    for callers in [*times] * 4:  # in turns, so that both meet the same noise
        with ThreadPoolExecutor(callers) as pool:
            started, used = time.perf_counter(), sum(api.cpu_times()[:2])
            for own in pool.map(lambda _: _call_for(6, port, probe), range(callers)):
                times[callers] += own
        elapsed[callers] += time.perf_counter() - started
        api_cpu[callers] += sum(api.cpu_times()[:2]) - used
    rates = {callers: len(times[callers]) / elapsed[callers] for callers in times}

    def describe(callers: int) -> str:
        cuts = [1e3 * cut for cut in quantiles(times[callers], n=100)]
        return f"{rates[callers]:.0f} requests/s, p50 {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms"

    name, ratio = "32 callers, one short text each", rates[32] / rates[1]
    ours = f"{describe(32)}; {1e3 * api_cpu[32] / len(times[32]):.1f} ms of the API's CPU for each"
    return Row(name, ours, f"one caller, {describe(1)}", f"{ratio:.1f}×", "2.5×")


def overhead(deployment: Deployment, probe: str) -> Row:
    def computing() -> float:
        families = text_string_to_metric_families(deployment.api.get("/metrics").text)
        names = ("probeserve_tokenizer_seconds_sum", "probeserve_model_seconds_sum")
        return sum(s.value for family in families for s in family.samples if s.name in names)

    _call_for(1, deployment.port, probe)
    before, times = computing(), _call_for(10, deployment.port, probe, pause=0.05)
    whole, work = 1e3 * sum(times) / len(times), 1e3 * (computing() - before) / len(times)
    mode, target = ("Celery", 15) if deployment.redis else ("embedded", 5)
    return Row(
        f"One short text on an idle service, {mode}",
        f"{whole:.1f} ms",
        f"the worker's own time, {work:.1f} ms",
        f"{whole - work:.1f} ms added",
        f"under {target} ms",
    )


def many_probes(api: Api, probes: list[str], texts: list[str]) -> Row:
    runs = partial(_score, api, probes, texts), partial(_score, api, probes[:1], texts)
    many, one = map(median, zip(*([seconds(run) for run in runs] for _ in range(5)), strict=True))
    name = f"{len(probes)} probes on one layer, {len(texts)} reviews"
    return Row(
        name, f"{many:.2f} s", f"one probe, {one:.2f} s", f"{many / one:.2f}×", "under 1.15×"
    )
