"""A handle to a guard: its policy, its checks, its log and its stats."""

import json
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cached_property
from typing import Any, TypedDict, Unpack, get_args

from probeserve import types
from probeserve.client.base import BaseClient
from probeserve.client.bodies import as_names, given, route
from probeserve.client.checks import Action, Checker, Metadata, as_messages
from probeserve.client.streams import AsyncGuardedStream, Chunk, StreamChecks
from probeserve.errors import InvalidInput, quote
from probeserve.notices import warn_of
from probeserve.streams.holding import HoldBack

Truth = str | Sequence[str] | Mapping[str, bool | None]

_SETTINGS = types.GuardOptions.__annotations__.keys() - {"expected_version"}


class StreamOptions(TypedDict, total=False):
    metadata: Metadata | None
    check_every_chars: int
    check_every_seconds: float | None
    skip_fields: Sequence[str]


class AsyncGuardHandle:
    """Get one from `client.guard`."""

    def __init__(self, client: BaseClient, checker: Checker) -> None:
        self.name = checker.name
        self._client, self._checker = client, checker
        self._path = route("guards", self.name)

    # Checks

    async def check(
        self, content: str | Iterable[Any], *, metadata: Metadata | None = None
    ) -> types.CheckReply:
        """Of a text or a conversation. With `mask`, go on with the reply's `text` or `messages`.

        If the reply has an `error`, `on_error` decided whether to block.
        """
        sent = content if isinstance(content, str) else as_messages(content)
        reply = await self._checker.check(sent, metadata)
        warn_of(self._checker.notices(reply))
        return reply

    def stream(
        self,
        messages: str | Iterable[Any],
        chunks: AsyncIterable[Chunk],
        **options: Unpack[StreamOptions],
    ) -> AsyncGuardedStream[Chunk]:
        """Yields the chunks of the reply to `messages` once they have passed. Raises `Blocked`."""
        return AsyncGuardedStream(self._stream_checks(messages, **options), chunks)

    def _stream_checks(
        self,
        messages: str | Iterable[Any],
        metadata: Metadata | None = None,
        check_every_chars: int = 200,
        check_every_seconds: float | None = 0.5,
        skip_fields: Sequence[str] = (),
    ) -> StreamChecks:
        if isinstance(messages, str):  # as the Responses API takes its `input`
            messages = [{"role": "user", "content": messages}]
        skipped = as_names(skip_fields)
        held = HoldBack(check_every_chars, check_every_seconds, skipped, time.monotonic())
        return StreamChecks(self._checker, as_messages(messages), metadata, held)

    # The policy

    async def get(self) -> types.Guard:
        return self._learn_from(await self._client.get(self._path))

    async def set(
        self, rules: Sequence[types.GuardRule], **options: Unpack[types.GuardOptions]
    ) -> types.Guard:
        """Makes the guard, or replaces its whole policy. Its log stays."""
        body = given({"rules": list(rules), **options})
        is_plain = "expected_version" not in body  # or its own change would refuse a second try
        guard = await self._client._send("PUT", self._path, body, repeatable=is_plain)
        warn_of(guard["warnings"])
        return self._learn_from(guard)

    async def update(
        self, rules: Sequence[types.GuardRule] | None = None, **options: Unpack[types.GuardOptions]
    ) -> types.Guard:
        """Changes only what is named. Raises `Conflict` if the guard changes meanwhile."""
        now: Any = await self.get()
        policy: Any = {name: now[name] for name in _SETTINGS} | options
        if options.get("log") is not None:
            policy["log"] = now["log"] | options["log"]
        if policy.get("expected_version") is None:
            policy["expected_version"] = now["version"]
        return await self.set(now["rules"] if rules is None else rules, **policy)

    async def delete(self) -> None:
        """With its decisions and its stats."""
        await self._client._connection.call("DELETE", self._path)
        self._checker.known.pop(self.name, None)

    def _learn_from(self, guard: types.Guard) -> types.Guard:
        is_live = any(rule["action"] != "log" for rule in guard["rules"])
        self._checker.known[self.name] = guard["on_error"] if is_live else "allow"
        return guard

    # The log

    def decisions(self, **options: Unpack[types.DecisionOptions]) -> AsyncIterator[types.Decision]:
        """Newest first."""
        return self._client._items(f"{self._path}/decisions", **as_query(options))

    async def decision(self, decision: str) -> types.Decision:
        return await self._client.get(route("guards", self.name, "decisions", decision))

    async def label(
        self, decision: str, label: Truth | None, *, rule: int | None = None
    ) -> types.Decision:
        """Says what the right answer was, for every rule that knows it. None takes it back."""
        path = route("guards", self.name, "decisions", decision, "label")
        return await self._client._send("PUT", path, {"label": label, "rule": rule})

    async def delete_decisions(
        self, metadata: Mapping[str, str | float | bool]
    ) -> types.DecisionsDeleted:
        """Those that have all of this metadata, with their texts."""
        body, path = {"metadata": _to_match(metadata)}, f"{self._path}/decisions"
        reply = await self._client._send("DELETE", path, body, repeatable=False)  # for the count
        warn_of(reply["warnings"])
        return reply

    async def stats(
        self, *, since: datetime | str | None = None, until: datetime | str | None = None
    ) -> types.GuardStats:
        query = as_query({"since": since, "until": until})
        stats: types.GuardStats = await self._client.get(f"{self._path}/stats", **query)
        warn_of(stats["warnings"])
        return stats


def as_query(options: Mapping[str, Any]) -> dict[str, Any]:
    query = {k: v.isoformat() if isinstance(v, date) else v for k, v in given(options).items()}
    if "metadata" in query:
        pairs = _to_match(options["metadata"]).items()
        query["metadata"] = [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in pairs]
    return query


def _to_match(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Leaving out a key whose value is None would match other people's decisions."""
    if missing := [key for key, value in metadata.items() if value is None]:
        raise InvalidInput("invalid_request", f"{quote(missing[0])} is None").at("metadata")
    return dict(metadata)


class GuardCalls(BaseClient):
    def guard(
        self, name: str, *, on_error: Action = "block", timeout: float | None = 30
    ) -> AsyncGuardHandle:
        """Sends nothing. `on_error` holds until the service has told this client the guard's."""
        if on_error not in get_args(Action):
            reason = f"it is 'block' or 'allow'; received {quote(on_error)}"
            raise InvalidInput("invalid_request", reason).at("on_error")
        checker = Checker(self._connection, name, on_error, timeout, self._on_error_by_guard)
        return AsyncGuardHandle(self, checker)

    def guards(self) -> AsyncIterator[types.Guard]:
        """By name."""
        return self._items(route("guards"))

    @cached_property
    def _on_error_by_guard(self) -> dict[str, Action]:
        return {}
