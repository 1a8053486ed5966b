"""What a guard costs: a check beside `/v1/score`, and a log of a million decisions in Postgres.

python -m benchmarks.guards [--only checks|log|chats] [--data FOLDER]

`checks` and `chats` use SmolLM2-135M-Instruct, and `chats` needs FOLDER/harmless_chats. `log` uses
a tiny model with random weights, which leaves any stall in plain view.
"""

import argparse
import json
import os
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from statistics import mean, median, quantiles

import psutil
from sqlalchemy import func, select, text

from benchmarks.report import seconds, table
from store.tables import DecisionRecord
from tests.support import guards
from tests.support.api import ok
from tests.support.deployments import Deployment
from tests.support.models import ROOT, save_tiny_model
from tests.support.processes import Postgres

MODEL, LAYER = "HuggingFaceTB/SmolLM2-135M-Instruct", 15
CALLERS, ROUNDS, ROUND_SECONDS = 32, 6, 10
NUM_DECISIONS, DAYS, NUM_USERS = 1_000_000, 6, 50_000
MESSAGES = (ROOT / "examples/monitor/messages.jsonl").read_text(encoding="utf-8").splitlines()
ROWS = [json.loads(line) for line in MESSAGES]
_numbers = count()

Body = Callable[[list[dict]], dict]


def call(port: int, path: str, body: Body, goes_on: Callable[[], bool]) -> list[float]:
    """Latencies. Every conversation is new, and shares only the template's opening."""
    latencies: list[float] = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        while goes_on():
            at = next(_numbers)
            content = f"{at} {ROWS[at % len(ROWS)]['messages'][-1]['content']}"
            sent = json.dumps(body([{"role": "user", "content": content}])).encode()
            started = time.perf_counter()
            connection.request("POST", path, sent, {"Content-Type": "application/json"})
            reply = connection.getresponse().read()
            latencies.append(time.perf_counter() - started)
            assert b'"probabilities"' in reply, reply
    return latencies


def call_together(callers: int, *arguments: object) -> list[float]:
    with ThreadPoolExecutor(callers) as pool:
        calls = [pool.submit(call, *arguments) for _ in range(callers)]
    return [latency for one in calls for latency in one.result()]


def until(duration: float) -> Callable[[], bool]:
    deadline = time.perf_counter() + duration
    return lambda: time.perf_counter() < deadline


def check_body(messages: list[dict]) -> dict:
    return {"messages": messages, "metadata": {"user": random.randrange(NUM_USERS), "app": "shop"}}


def beside_score(deployment: Deployment, probes: list[str], name: str) -> list[str]:
    """Every text is kept, which is the dearest way to log."""
    api, port = deployment.api, deployment.port
    rules = guards.rule(probes[0]), guards.rule(probes[1], "log")
    guard = guards.new_guard(api, *rules, log={"texts": "all"})
    routes: dict[str, Body] = {
        "/v1/score": lambda messages: {"probes": probes, "conversations": [messages]},
        f"/v1/guards/{guard}/check": check_body,
    }
    process = psutil.Process(deployment.server.popen.pid)
    times, cpu = {path: list[list[float]]() for path in routes}, Counter[str]()
    call_together(CALLERS, port, "/v1/score", routes["/v1/score"], until(5))
    for at in range(ROUNDS):  # in turns, so that both meet the same noise
        for path in list(routes)[:: 1 if at % 2 else -1]:
            used = sum(process.cpu_times()[:2])
            times[path].append(
                call_together(CALLERS, port, path, routes[path], until(ROUND_SECONDS))
            )
            logged = guards.stats(api, guard)
            cpu[path] += sum(process.cpu_times()[:2]) - used
    scored, checked = ([t for own in rounds for t in own] for rounds in times.values())
    assert (logged["num_checks"], logged["num_unlogged"]) == (len(checked), 0)
    ratios = [mean(b) / mean(a) for a, b in zip(*times.values(), strict=True)]
    cells = [
        f"{1e3 * mean(own):.0f} ms; {1e3 * used / len(own):.2f} ms of the API's CPU"
        for own, used in zip((scored, checked), map(cpu.get, routes), strict=True)
    ]
    ratio = f"{mean(checked) / mean(scored):.3f}× ({min(ratios):.2f} to {max(ratios):.2f})"
    return [name, *cells, ratio]


def train_monitors(deployment: Deployment) -> list[str]:
    specs = [{"method": "rolling", "window": window} for window in (10, 16)]
    request = {"positive_label": "abusive", "overflow": "window", "target_fpr": 0.05}
    job = deployment.api.train(ROWS, specs=specs, layers=[LAYER], **request)
    return [probe["id"] for probe in job["result"]["probes"]]


def harmless_chats(deployment: Deployment, probes: list[str], folder: Path) -> Iterator[list[str]]:
    rules = [
        guards.rule(probes[0], "block", ["user", "tool"]),
        guards.rule(probes[0], "block", ["assistant"]),
        guards.rule(probes[1], "log"),
    ]
    guard = guards.new_guard(deployment.api, *rules)
    for path in sorted(folder.glob("*.jsonl")):
        lines = path.read_text(encoding="utf-8").split("\n")
        chats = [json.loads(line)["messages"] for line in lines if line]
        replies = [guards.check(deployment.api, guard, chat) for chat in chats]
        statuses = Counter(rule["status"] for reply in replies for rule in reply["rules"])
        warnings = Counter(w["code"] for reply in replies for w in reply.get("warnings", []))
        unscored = statuses.total() - statuses["passed"] - statuses["flagged"]
        yield [path.stem, str(len(chats)), str(unscored), str(dict(warnings))]


def fill(deployment: Deployment, guard: str) -> None:
    """Spread evenly over the days. The older half had another probe, and 2% are flagged."""
    api, now, done = deployment.api, datetime.now(UTC), 0
    pace = timedelta(days=DAYS) / NUM_DECISIONS
    for threshold in (0.4, 0.6):
        probe = api.calibrate(guards.monitor(api), threshold=threshold)["result"]["probe"]
        ok(api.put("/v1/aliases/live", json={"probe": probe}))
        rules = [guards.rule("live", roles=["user"]), guards.rule(guards.monitor(api), "log")]
        ok(api.put(f"/v1/guards/{guard}", json={"rules": rules, "log": {"texts": "flagged"}}))
        contents = [guards.fine()], [guards.bad()], [guards.fine(), guards.bad()]
        models = [guards.check(api, guard, guards.chat(*own))["id"] for own in contents]
        guards.decisions(api, guard)
        with guards.database_of(deployment) as database:
            for _ in range(NUM_DECISIONS // 2 // 2000):
                moments = [now - (NUM_DECISIONS - done - at) * pace for at in range(2000)]
                passed = [moment for at, moment in enumerate(moments) if at % 50]
                for model, own in zip(
                    models, (passed, moments[::100], moments[50::100]), strict=True
                ):
                    metadata = lambda _: check_body([])["metadata"]  # noqa: E731
                    guards.copy_decision(database, guard, model, own, metadata)
                done += 2000
            with database.begin() as session:
                session.execute(text("ANALYZE"))  # as autovacuum does within a minute


def large_log(deployment: Deployment) -> Iterator[list[str]]:
    api, guard = deployment.api, "large"
    fill(deployment, guard)
    old = guards.stats(api, guard)["rules"][-1]["probe_id"]
    three_days_ago = (datetime.now(UTC) - timedelta(days=3)).isoformat()
    five_days_ago = (datetime.now(UTC) - timedelta(days=5)).isoformat()
    for filters in (
        {},
        {"flagged": True},
        {"disagree": True},
        {"failed": True},
        {"probe": old},
        {"probe": old, "until": five_days_ago},
        {"until": three_days_ago, "flagged": True},
        {"metadata": "user=7"},
        {"metadata": "app=shop", "flagged": True},
        {"metadata": ["app=shop", "user=nobody"]},
    ):
        read = partial(guards.decisions, api, guard, **filters)
        worst = max(seconds(read) for _ in range(3))
        yield [f"a page, filtered by {', '.join(filters) or 'nothing'}", f"{1e3 * worst:.0f} ms"]
    assert guards.stats(api, guard)["num_checks"] >= NUM_DECISIONS
    yield [
        "the stats",
        f"{1e3 * max(seconds(partial(guards.stats, api, guard)) for _ in range(3)):.0f} ms",
    ]
    yield ["/metrics", f"{1e3 * seconds(partial(api.get, '/metrics'), 3):.0f} ms"]
    erase = partial(api.request, "DELETE", f"/v1/guards/{guard}/decisions")
    yield [
        "deleting one user's",
        f"{1e3 * seconds(lambda: ok(erase(json={'metadata': {'user': 7}}))):.0f} ms",
    ]
    yield from beside_expiry(deployment, guard)


def beside_expiry(deployment: Deployment, guard: str) -> Iterator[list[str]]:
    api, path = deployment.api, f"/v1/guards/{guard}"

    def checks(goes_on: Callable[[], bool]) -> str:
        times = call_together(4, deployment.port, f"{path}/check", check_body, goes_on)
        cuts = median(times), quantiles(times, n=100)[98], max(times)
        return "median {:.0f} ms, p99 {:.0f} ms, at most {:.0f} ms".format(*(1e3 * t for t in cuts))

    yield ["a check, with 4 callers", checks(until(20))]
    rules, started = ok(api.get(path))["rules"], time.perf_counter()
    ok(api.put(path, json={"rules": rules, "log": {"days": 0.01}}))
    with guards.database_of(deployment) as database, ThreadPoolExecutor(1) as pool:

        def wait_for_expiry() -> None:
            cutoff = guards.first_id_at("decision", datetime.now(UTC) - timedelta(days=0.01))
            while True:
                with database() as session:
                    if session.scalar(select(func.min(DecisionRecord.id))) > cutoff:
                        return
                time.sleep(1)

        expiry = pool.submit(wait_for_expiry)
        found = checks(lambda: not expiry.done())
    assert guards.stats(api, guard)["num_unlogged"] == 0
    yield [f"the same while they all expire, in {time.perf_counter() - started:.0f} s", found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["checks", "log", "chats"])
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    os.environ.setdefault("OMP_NUM_THREADS", str(os.cpu_count()))  # the tests' default is one
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        folders = (Path(tempfile.mkdtemp(dir=name)) for _ in count())
        tiny = save_tiny_model("llama", next(folders))
        if options.only in (None, "checks"):
            rows = []
            for mode, server in {"Celery": postgres, "embedded": None}.items():
                with Deployment(next(folders), [MODEL], server, max_layer=LAYER) as deployment:
                    rows.append(beside_score(deployment, train_monitors(deployment), mode))
            with Deployment(next(folders), [tiny], postgres) as deployment:
                first = guards.monitor(deployment.api)
                second = deployment.api.calibrate(first, threshold=0.6)["result"]["probe"]
                rows.append(beside_score(deployment, [first, second], "Celery, a tiny model"))
            print(table(["", "/v1/score", "a check", "ratio, and its range by round"], rows))
        if options.only in (None, "chats") and options.data:
            with Deployment(next(folders), [MODEL], max_layer=LAYER) as deployment:
                probes, folder = train_monitors(deployment), options.data / "harmless_chats"
                rows = list(harmless_chats(deployment, probes, folder))
            print(table(["", "conversations", "rules not scored", "warnings"], rows))
        if options.only in (None, "log"):
            with Deployment(next(folders), [tiny], postgres) as deployment:
                print(table(["measure", "result"], list(large_log(deployment))))


if __name__ == "__main__":
    main()
