"""What four probes cost inside vLLM, against plain `vllm serve` in the same run.

VLLM_PYTHON=PYTHON python -m benchmarks.inside_vllm [--only throughput|memory]
    [--rounds N] [flags of vllm serve]

The two servers take turns of half a second, and the other one is suspended, so that a drift in the
machine's speed falls on both.
"""

import argparse
import json
import random
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import psutil

from benchmarks.data import EXAMPLES
from benchmarks.report import cpu_name, table
from probeserve import Client
from tests.support.deployments import Deployment
from tests.support.vllm.server import PLAIN, Vllm

MODEL, LAYER = "HuggingFaceTB/SmolLM2-135M-Instruct", 15
METHODS = ("mean", "attention", "covariance", "rolling")
CALLERS, REQUESTS_A_ROUND, TURN_SECONDS = 16, 64, 0.5
MEMORY_REQUESTS, MEMORY_STEP = 2000, 500
# The model has both cores, so our work in the API server also takes time from it.
THREADS = {"OMP_NUM_THREADS": "2", "VLLM_CPU_OMP_THREADS_BIND": "0-1"}


def probe_flags(folder: Path) -> list[str]:
    """The monitor is checked at every token, with a threshold that it never reaches."""
    flags = ["--stop-on", "rolling"]
    with Deployment(folder, [MODEL]) as service, Client(service.url) as client:
        for method in METHODS:
            request = {"specs": [{"method": method}], "layers": [LAYER]}
            if method == "rolling":
                request |= {"purpose": "monitor", "positive_label": "negative"}
            probe = service.api.train_probe(EXAMPLES, **request)
            if method == "rolling":
                probe = service.api.calibrate(probe, threshold=1 - 1e-15)["result"]["probe"]
            flags.append(f"--probe={method}={client.export(probe, folder / method)}")
    return flags


def ask(server: Vllm, seed: int, num_reviews: int = 6, **options: object) -> None:
    """Six reviews make a prompt of about 100 tokens. A light client, as it shares the cores."""
    sentences = random.Random(seed).sample([row["text"] for row in EXAMPLES], num_reviews)
    messages = [{"role": "user", "content": f"{seed}. Answer these reviews. {' '.join(sentences)}"}]
    body = {"model": MODEL, "messages": messages, "temperature": 0, "ignore_eos": True, **options}
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/v1/chat/completions", json.dumps(body), headers)
        reply = connection.getresponse().read()
    assert b'"finish_reason":"length"' in reply, reply[-500:]
    assert b'"error"' not in reply, reply[-500:]
    assert (b'"probabilities"' in reply) == (server.program != PLAIN)


def reply_tokens(seed: int) -> int:
    """From 66 to 190, so that requests join a running batch one by one."""
    return 66 + 4 * (seed * 13 % 32)


def in_turns(servers: list[Vllm], seeds: range, stream: bool) -> list[float]:
    """Each one's seconds for the same requests."""
    spent = [0.0] * len(servers)

    def one(server: Vllm, seed: int) -> None:
        ask(server, seed, stream=stream, max_tokens=reply_tokens(seed))

    with ExitStack() as held:
        work = []
        for server in servers:
            threads = held.enter_context(ThreadPoolExecutor(CALLERS))
            server.signal_group(signal.SIGSTOP)
            held.callback(server.signal_group, signal.SIGCONT)
            work.append([threads.submit(one, server, seed) for seed in seeds])
        while not all(call.done() for own in work for call in own):
            for at, server in enumerate(servers):
                if not all(call.done() for call in work[at]):
                    started = time.perf_counter()
                    server.signal_group(signal.SIGCONT)
                    wait(work[at], TURN_SECONDS)
                    server.signal_group(signal.SIGSTOP)
                    spent[at] += time.perf_counter() - started
    for call in (call for own in work for call in own):
        call.result()
    return spent


def throughput(servers: list[Vllm], num_rounds: int) -> str:
    rounds: dict[bool, list[list[float]]] = {False: [], True: []}
    in_turns(servers, range(CALLERS), stream=True)
    for at, stream in enumerate([False, True] * num_rounds, 1):
        seeds = range(at * REQUESTS_A_ROUND, (at + 1) * REQUESTS_A_ROUND)
        rounds[stream].append(in_turns(servers, seeds, stream))
        print(f"stream={stream}: {rounds[stream][-1]}", flush=True)
    rows = []
    for stream, pairs in rounds.items():
        num_tokens = len(pairs) * sum(map(reply_tokens, range(REQUESTS_A_ROUND)))
        rates = [num_tokens / sum(own) for own in zip(*pairs, strict=True)]
        costs = [1 - plain / ours for plain, ours in pairs]
        spread = f"{min(costs):.1%} to {max(costs):.1%}, median {median(costs):.1%}"
        figures = [*(f"{rate:.1f}" for rate in rates), f"{1 - rates[1] / rates[0]:.1%}", spread]
        rows.append(["streamed" if stream else "whole", *figures])
    return table(["replies", "plain, tokens/s", "four probes", "cost", "by round"], rows)


def memory(server: Vllm) -> None:
    """After a first 500 requests, which fill the KV cache. A quarter each: streamed, and n = 2."""

    def one(seed: int) -> None:
        pair = {"n": 2, "temperature": 1} if seed % 4 == 1 else {}
        ask(server, seed, num_reviews=2, max_tokens=8, stream=seed % 4 == 0, **pair)

    first = psutil.Process(server.popen.pid)
    processes = [first, *(own for own in first.children(True) if own.name().startswith("VLLM::"))]
    for count in range(0, MEMORY_REQUESTS + 1, MEMORY_STEP):
        with ThreadPoolExecutor(CALLERS) as threads:
            list(threads.map(one, range(count, count + MEMORY_STEP)))
        sizes = [round(own.memory_info().rss / 1e6) for own in processes]
        print(
            f"after {count} requests, MB in the API server, engine and worker: {sizes}", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=["throughput", "memory"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments, flags = parser.parse_known_args()
    flags = ["--max-model-len", "512", "--kv-cache-memory-bytes", str(1 << 29), *flags]
    print(cpu_name(), flush=True)
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        probes = probe_flags(folder)
        plain = held.enter_context(Vllm(folder, MODEL, *flags, program=PLAIN, **THREADS))
        ours = held.enter_context(Vllm(folder, MODEL, *flags, *probes, **THREADS))
        if arguments.only != "memory":
            print(throughput([plain, ours], arguments.rounds), flush=True)
        if arguments.only != "throughput":
            for name, server in (("four probes", ours), ("plain", plain)):
                print(name)
                memory(server)


if __name__ == "__main__":
    main()
