"""The Prometheus metrics of one API process."""

from collections import OrderedDict

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from schemas.batches import BatchReply
from schemas.decisions import Outcome
from schemas.scoring import TextResult

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_MOST_SERIES = 10_000


class _RecentCounter:
    """For labels that never stop coming, such as probes. It drops the series used longest ago."""

    def __init__(self, counter: Counter) -> None:
        self._counter, self._series = counter, OrderedDict[tuple[str, ...], None]()

    def inc(self, *labels: str, amount: int = 1) -> None:
        self._counter.labels(*labels).inc(amount)
        self._series[labels] = None
        self._series.move_to_end(labels)
        if len(self._series) > _MOST_SERIES:
            self._counter.remove(*self._series.popitem(last=False)[0])


class GuardMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> _RecentCounter:
            named = f"probeserve_guard_{name}"
            return _RecentCounter(Counter(named, meaning, ["guard", *labels], registry=registry))

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"probeserve_guard_{name}", meaning, labels, registry=registry)

        self._checks = counter("checks", "Checks answered.", "action")
        self._failures = counter("rule_failures", "Rules that were not scored.", "probe", "code")
        self.unlogged = counter("decisions_unlogged", "Decisions that could not be written.")
        self.queued = gauge("decisions_queued", "Decisions that wait to be written.")
        rule = ("guard", "probe", "roles", "action")
        self.flag_rate = gauge("flag_rate", "Of the checks that a rule scored.", *rule, "window")
        self.calibrated_rate = gauge("calibrated_rate", "What its threshold was set for.", *rule)
        self.drift = gauge("drift", "1 if the two rates clearly differ.", *rule, "window")

    def record(self, guard: str, outcome: Outcome) -> None:
        self._checks.inc(guard, outcome.action)
        for one in outcome.rules:
            if one.error:
                self._failures.inc(guard, one.rule.probe, one.error)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.guards = GuardMetrics(registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"probeserve_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"probeserve_{name}", meaning, labels, registry=registry)

        def histogram(name: str, meaning: str, label: str) -> Histogram:
            buckets = _SECONDS if name.endswith("seconds") else [4**n for n in range(1, 10)]
            name = f"probeserve_{name}"
            return Histogram(name, meaning, [label], registry=registry, buckets=buckets)

        self.requests = counter("requests", "Requests answered.", "method", "route", "status")
        self.request_seconds = histogram("request_seconds", "Time to answer a request.", "route")
        self.queued_texts = gauge("queue_depth", "Texts waiting to be sent to a worker.", "model")
        self.queue_seconds = histogram("queue_seconds", "A text's wait for its batch.", "model")
        self._batch_tokens = histogram("batch_tokens", "Tokens in a scoring batch.", "model")
        self._tokenizer_seconds = histogram("tokenizer_seconds", "A batch's tokenizing.", "model")
        self._model_seconds = histogram("model_seconds", "A batch's model and probes.", "model")
        predictions = counter("predictions", "Predictions for requests.", "probe", "label")
        flags = counter("flagged", "Predictions that passed their threshold.", "probe")
        self._predictions, self._flags = _RecentCounter(predictions), _RecentCounter(flags)
        self._tokens = counter("tokens", "Tokens of live texts, cached or not.", "model")
        self._cached_tokens = counter("cached_tokens", "Those that were not read again.", "model")
        self._evictions = counter("prefix_cache_evictions", "Entries dropped for room.", "model")
        self._cache_bytes = gauge("prefix_cache_bytes", "Of the last worker to answer.", "model")
        self.waiters = gauge("waiters", "Callers who wait for a job to end.")
        self.jobs = gauge("jobs", "Jobs in the database.", "kind", "status")
        self.queued_tasks = gauge("queued_tasks", "Tasks that wait for a worker.", "model")
        self.workers = gauge("workers", "Workers with the model loaded.", "model", "queue")

    def record_batch(self, model: str, reply: BatchReply, seconds_by_text: list[float]) -> None:
        if not (work := reply.work):
            return
        self._batch_tokens.labels(model).observe(work.num_tokens)
        self._tokens.labels(model).inc(work.num_tokens)
        self._cached_tokens.labels(model).inc(work.num_cached_tokens)
        self._evictions.labels(model).inc(work.num_evicted)
        self._cache_bytes.labels(model).set(work.cache_bytes)
        self._tokenizer_seconds.labels(model).observe(work.tokenizer_seconds)
        self._model_seconds.labels(model).observe(work.model_seconds)
        for seconds, outcome in zip(seconds_by_text, reply.outcomes, strict=True):
            waited = seconds - work.tokenizer_seconds - work.model_seconds
            self.queue_seconds.labels(model).observe(max(waited, 0))
            if not isinstance(outcome, TextResult):
                continue
            for found in outcome.predictions.values():
                if not found.error:
                    self._predictions.inc(found.probe, found.label or "")
                if found.flagged:
                    self._flags.inc(found.probe)
