"""A model's stream behind a guard. `probeserve.streams` decides; here are the calls and waits."""

import inspect
import time
import uuid
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    Callable,
    Coroutine,
    Generator,
    Iterable,
)
from typing import Any, Generic, Self, TypeVar

from probeserve import types
from probeserve.client.checks import Checker, Metadata
from probeserve.client.errors import Blocked
from probeserve.errors import InvalidInput, quote
from probeserve.notices import warn_of
from probeserve.streams.holding import HoldBack, Question

Chunk = TypeVar("Chunk")
Finish = Callable[[Coroutine[Any, Any, list[Any]]], list[Any]]


class StreamChecks:
    """Each step returns the chunks that may go to the caller, or raises `Blocked`."""

    def __init__(
        self, checker: Checker, messages: list[Any], metadata: Metadata | None, held: HoldBack
    ) -> None:
        self._checker, self._messages, self._metadata = checker, messages, metadata
        self._held, self._id = held, uuid.uuid4().hex
        self._warned_of: set[str] = set()
        self.decision: types.CheckReply | None = None

    async def after(self, chunk: object) -> list[Any]:
        try:
            self._held.add(chunk)
        except InvalidInput as error:
            if not await self._is_shadow():
                raise
            self._warn_once([types.Notice(code=error.code, message=error.message)])
        return await self._ask(self._held.due(time.monotonic()))

    async def at_end(self, has_broken: bool = False) -> list[Any]:
        return await self._ask(self._held.end(has_broken))

    async def _is_shadow(self) -> bool:
        """A guard that cannot block must not end a stream in any other way."""
        reply = self.decision or await self._check(Question([], []))
        return reply["on_error"] == "allow" and all(r["action"] == "log" for r in reply["rules"])

    def _warn_once(self, notices: list[types.Notice]) -> None:
        warn_of(one for one in notices if one["code"] not in self._warned_of)
        self._warned_of.update(one["code"] for one in notices)

    async def _ask(self, questions: list[Question]) -> list[Any]:
        is_down = False  # then the other choices do not wait for it too
        for question in questions:
            if not is_down:
                began = time.monotonic()
                if is_down := _read_nothing(await self._check(question)):
                    self._held.rest(time.monotonic() - began, time.monotonic())
            self._held.allow(question, time.monotonic())
        return self._held.release()

    async def _check(self, question: Question) -> types.CheckReply:
        content = [*self._messages, *question.reply] or ""
        reply = await self._checker.check(content, self._metadata, self._id)
        has_gap = self.decision is not None and "error" in self.decision
        if reply["action"] == "block" or not has_gap:
            self.decision = reply
        self._warn_once(self._checker.notices(reply))
        if reply["action"] == "block":
            raise Blocked.of(self._checker.name, reply)
        self._refuse_masking(reply)
        return reply

    def _refuse_masking(self, reply: types.CheckReply) -> None:
        """Later words can show that earlier ones were a name, and by then those have gone out."""
        for rule in (rule for rule in reply["rules"] if rule["action"] == "mask"):
            tags = rule["prediction"]["tags"] if "prediction" in rule else []
            is_in_reply = any(tag["message"] >= len(self._messages) for tag in tags)
            fact = f"{quote(self._checker.name)} masks with {quote(rule['probe'])}"
            if is_in_reply or "assistant" in rule.get("roles", ["assistant"]):
                way_on = "`check` the whole reply, or give the rule only the prompt's roles"
                reason = f"{fact}, which reads the reply, and a stream cannot be masked; {way_on}"
                raise InvalidInput("mask_unsupported", reason)
            if tags:
                way_on = "`check` it first, and give the model the masked messages"
                message = f"{fact}, which found passages in the prompt; {way_on}"
                self._warn_once([types.Notice(code="prompt_unmasked", message=message)])


def _read_nothing(reply: types.CheckReply) -> bool:
    """A rule that fails on an image has still read the text, and may yet flag it."""
    rules = reply["rules"]
    deciding = [rule for rule in rules if rule["action"] != "log"] or rules
    has_failed = "error" in reply or any("error" in rule for rule in deciding)
    return has_failed and not any("prediction" in rule for rule in deciding)


class _Guarded:
    _checks: StreamChecks

    @property
    def decision(self) -> types.CheckReply | None:
        """The check that blocked; or else the first with an `error`; or else the latest."""
        return self._checks.decision


class GuardedStream(_Guarded, Generic[Chunk]):
    """The chunks that have passed. Closing it closes the model's stream."""

    def __init__(self, checks: StreamChecks, chunks: Iterable[Chunk], finish: Finish) -> None:
        if not isinstance(chunks, Iterable):
            raise _wrong_kind(chunks, "an iterable; an async stream needs `AsyncClient`")
        self._checks, self._chunks = checks, chunks
        self._passed = _passed(checks, chunks, finish)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Chunk:
        return next(self._passed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._passed.close()
        _close(self._chunks)  # a generator that has not begun runs no `finally`


class AsyncGuardedStream(_Guarded, Generic[Chunk]):
    """The chunks that have passed. Closing it closes the model's stream."""

    def __init__(self, checks: StreamChecks, chunks: AsyncIterable[Chunk]) -> None:
        if not isinstance(chunks, AsyncIterable):
            raise _wrong_kind(chunks, "an async iterable, such as an awaited `create`")
        self._checks, self._chunks = checks, chunks
        self._passed = _passed_async(checks, chunks)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Chunk:
        return await anext(self._passed)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._passed.aclose()
        await _close_async(self._chunks)

    close = aclose  # as the openai client's streams have both


def _passed(
    checks: StreamChecks, chunks: Iterable[Chunk], finish: Finish
) -> Generator[Chunk, None, None]:
    try:
        source = iter(chunks)
        while True:
            try:
                chunk = next(source)
            except StopIteration:
                break
            except Exception:
                yield from finish(checks.at_end(has_broken=True))
                raise
            yield from finish(checks.after(chunk))
        yield from finish(checks.at_end())
    finally:
        _close(chunks)


async def _passed_async(
    checks: StreamChecks, chunks: AsyncIterable[Chunk]
) -> AsyncGenerator[Chunk, None]:
    try:
        source = aiter(chunks)
        while True:
            try:
                chunk = await anext(source)
            except StopAsyncIteration:
                break
            except Exception:
                for passed in await checks.at_end(has_broken=True):
                    yield passed
                raise
            for passed in await checks.after(chunk):
                yield passed
        for passed in await checks.at_end():
            yield passed
    finally:
        await _close_async(chunks)


def _close(chunks: object) -> None:
    if close := getattr(chunks, "close", None):
        close()


async def _close_async(chunks: object) -> None:
    close = getattr(chunks, "aclose", None) or getattr(chunks, "close", None)
    if close and inspect.isawaitable(closing := close()):
        await closing


def _wrong_kind(chunks: object, wanted: str) -> InvalidInput:
    reason = f"received a {type(chunks).__name__}; give {wanted}"
    return InvalidInput("invalid_request", reason).at("chunks")
