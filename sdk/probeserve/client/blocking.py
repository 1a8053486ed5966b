"""`Client`: the coroutines of `AsyncClient`, run to their end with no event loop.

So it also works where a loop is already running, as in a notebook.
"""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack, cast

from probeserve.client.asynchronous import AsyncClient
from probeserve.client.connection import BlockingConnection
from probeserve.client.guards import AsyncGuardHandle, StreamOptions
from probeserve.client.projects import AsyncProjectHandle
from probeserve.client.streams import Chunk, GuardedStream

P = ParamSpec("P")
T = TypeVar("T")
Twin = TypeVar("Twin", covariant=True)


class _Twin(AsyncClient):
    _connect = BlockingConnection


class _Blocking(Generic[Twin]):
    _twin: Twin


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    raise RuntimeError("a blocking call tried to suspend")


def _blocking(
    method: Callable[Concatenate[Twin, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[_Blocking[Twin], P], T]:
    @wraps(method)
    def call(owner: _Blocking[Twin], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _finish(method(owner._twin, *args, **kwargs))

    return call


def _iterating(
    method: Callable[Concatenate[Twin, P], AsyncIterator[T]],
) -> Callable[Concatenate[_Blocking[Twin], P], Iterator[T]]:
    @wraps(method)
    def call(owner: _Blocking[Twin], /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        items = method(owner._twin, *args, **kwargs)
        with suppress(StopAsyncIteration):
            while True:
                yield _finish(cast(Coroutine[Any, Any, T], anext(items)))

    return call


class ProjectHandle(_Blocking[AsyncProjectHandle]):
    """Get one from `client.project`. The service holds the rows of `next` for its `labeller`."""

    def __init__(self, twin: AsyncProjectHandle) -> None:
        self._twin = twin

    @property
    def id(self) -> str:
        return self._twin.id

    @property
    def labeller(self) -> str:
        return self._twin.labeller

    state = _blocking(AsyncProjectHandle.state)
    wait = _blocking(AsyncProjectHandle.wait)
    next = _blocking(AsyncProjectHandle.next)
    label = _blocking(AsyncProjectHandle.label)
    label_rows = _blocking(AsyncProjectHandle.label_rows)
    skip = _blocking(AsyncProjectHandle.skip)
    undo = _blocking(AsyncProjectHandle.undo)
    rows = _iterating(AsyncProjectHandle.rows)
    save_rows = _blocking(AsyncProjectHandle.save_rows)
    train = _blocking(AsyncProjectHandle.train)
    submit_training = _blocking(AsyncProjectHandle.submit_training)
    delete = _blocking(AsyncProjectHandle.delete)


def _opening(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, AsyncProjectHandle]],
) -> Callable[Concatenate["Client", P], ProjectHandle]:
    @wraps(method)
    def call(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> ProjectHandle:
        return ProjectHandle(_finish(method(client._twin, *args, **kwargs)))

    return call


class GuardHandle(_Blocking[AsyncGuardHandle]):
    """Get one from `client.guard`."""

    def __init__(self, twin: AsyncGuardHandle) -> None:
        self._twin = twin

    @property
    def name(self) -> str:
        return self._twin.name

    def stream(
        self,
        messages: str | Iterable[Any],
        chunks: Iterable[Chunk],
        **options: Unpack[StreamOptions],
    ) -> GuardedStream[Chunk]:
        """Yields the chunks of the reply to `messages` once they have passed. Raises `Blocked`."""
        return GuardedStream(self._twin._stream_checks(messages, **options), chunks, _finish)

    check = _blocking(AsyncGuardHandle.check)
    get = _blocking(AsyncGuardHandle.get)
    set = _blocking(AsyncGuardHandle.set)
    update = _blocking(AsyncGuardHandle.update)
    delete = _blocking(AsyncGuardHandle.delete)
    decisions = _iterating(AsyncGuardHandle.decisions)
    decision = _blocking(AsyncGuardHandle.decision)
    label = _blocking(AsyncGuardHandle.label)
    delete_decisions = _blocking(AsyncGuardHandle.delete_decisions)
    stats = _blocking(AsyncGuardHandle.stats)


def _guarding(
    method: Callable[Concatenate[AsyncClient, P], AsyncGuardHandle],
) -> Callable[Concatenate["Client", P], GuardHandle]:
    @wraps(method)
    def call(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> GuardHandle:
        return GuardHandle(method(client._twin, *args, **kwargs))

    return call


class Client(_Blocking[AsyncClient]):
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
    project = _opening(AsyncClient.project)
    projects = _iterating(AsyncClient.projects)
    guard = _guarding(AsyncClient.guard)
    guards = _iterating(AsyncClient.guards)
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
