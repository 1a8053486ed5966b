"""`Client`: the coroutines of `AsyncClient`, run to their end with no event loop.

So it also works where a loop is already running, as in a notebook.
"""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from probeserve.client.asynchronous import AsyncClient
from probeserve.client.connection import BlockingConnection

P = ParamSpec("P")
T = TypeVar("T")


class _Twin(AsyncClient):
    _connect = BlockingConnection


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    raise RuntimeError("a blocking call tried to suspend")


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _finish(method(client._twin, *args, **kwargs))

    return call


def _iterating(
    method: Callable[Concatenate[AsyncClient, P], AsyncIterator[T]],
) -> Callable[Concatenate["Client", P], Iterator[T]]:
    @wraps(method)
    def call(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        items = method(client._twin, *args, **kwargs)
        with suppress(StopAsyncIteration):
            while True:
                yield _finish(cast(Coroutine[Any, Any, T], anext(items)))

    return call


class Client:
    """The address and the key come from PROBESERVE_URL and PROBESERVE_API_KEY unless given."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 600,
        retry_seconds: float = 60,
        progress: bool = True,
    ) -> None:
        self._twin = _Twin(
            url, key, timeout=timeout, retry_seconds=retry_seconds, progress=progress
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = _blocking(AsyncClient.close)
    get = _blocking(AsyncClient.get)
    upload = _blocking(AsyncClient.upload)
    preview = _blocking(AsyncClient.preview)
    datasets = _iterating(AsyncClient.datasets)
    dataset = _blocking(AsyncClient.dataset)
    rows = _iterating(AsyncClient.rows)
    revise = _blocking(AsyncClient.revise)
    delete_dataset = _blocking(AsyncClient.delete_dataset)
    train = _blocking(AsyncClient.train)
    submit_training = _blocking(AsyncClient.submit_training)
    submit_scoring = _blocking(AsyncClient.submit_scoring)
    score_datasets = _blocking(AsyncClient.score_datasets)
    calibrate = _blocking(AsyncClient.calibrate)
    submit_calibration = _blocking(AsyncClient.submit_calibration)
    compare = _blocking(AsyncClient.compare)
    submit_comparison = _blocking(AsyncClient.submit_comparison)
    wait = _blocking(AsyncClient.wait)
    jobs = _iterating(AsyncClient.jobs)
    job = _blocking(AsyncClient.job)
    cancel = _blocking(AsyncClient.cancel)
    delete_job = _blocking(AsyncClient.delete_job)
    results = _iterating(AsyncClient.results)
    save_results = _blocking(AsyncClient.save_results)
    results_frame = _blocking(AsyncClient.results_frame)
    table = _blocking(AsyncClient.table)
    table_frame = _blocking(AsyncClient.table_frame)
    score = _blocking(AsyncClient.score)
    predict = _blocking(AsyncClient.predict)
    moderate = _blocking(AsyncClient.moderate)
    embed = _blocking(AsyncClient.embed)
    usage = _blocking(AsyncClient.usage)
    probes = _iterating(AsyncClient.probes)
    probe = _blocking(AsyncClient.probe)
    delete_probe = _blocking(AsyncClient.delete_probe)
    export = _blocking(AsyncClient.export)
    import_probe = _blocking(AsyncClient.import_probe)
    directions = _blocking(AsyncClient.directions)
    save_directions = _blocking(AsyncClient.save_directions)
    similarity = _blocking(AsyncClient.similarity)
    aliases = _iterating(AsyncClient.aliases)
    alias = _blocking(AsyncClient.alias)
    alias_events = _iterating(AsyncClient.alias_events)
    set_alias = _blocking(AsyncClient.set_alias)
    roll_back = _blocking(AsyncClient.roll_back)
    delete_alias = _blocking(AsyncClient.delete_alias)
    models = _iterating(AsyncClient.models)
    is_alive = _blocking(AsyncClient.is_alive)
    is_ready = _blocking(AsyncClient.is_ready)
    metrics = _blocking(AsyncClient.metrics)
