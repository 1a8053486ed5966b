"""One check against a guard, and what stands in for its reply when the service is down."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import httpx

from probeserve import types
from probeserve.client.bodies import encode, given, route
from probeserve.client.connection import Connection
from probeserve.contents import is_one_message
from probeserve.errors import InvalidInput, Overloaded, ProbeserveError, TooLarge, quote

Action = Literal["allow", "block"]
Metadata = Mapping[str, str | float | bool | None]

_RETRY_SECONDS = 0.3  # room for one more try, as after a kept connection has been closed


@dataclass
class Checker:
    connection: Connection
    name: str
    on_error: Action  # until the service has said
    timeout: float | None
    known: dict[str, Action]  # each guard's `on_error`, shared by a client's handles

    async def check(
        self, content: str | list[Any], metadata: Metadata | None, stream: str | None = None
    ) -> types.CheckReply:
        field = "text" if isinstance(content, str) else "messages"
        body = {field: content, "metadata": metadata and dict(metadata), "stream": stream}
        try:
            answer = await self.connection.call(
                "POST",
                route("guards", self.name, "check"),
                content=encode(given(body)),
                headers={"Content-Type": "application/json"},
                timeout=httpx.Timeout(self.timeout, connect=min(self.timeout or 5, 5)),
                retry_seconds=_RETRY_SECONDS,
            )
        except ProbeserveError as error:
            if error.status < 500 and error.status not in (Overloaded.status, TooLarge.status):
                raise
            return self._unanswered(error)
        reply: types.CheckReply = answer.json()
        self.known[self.name] = reply["on_error"]
        return reply

    def notices(self, reply: types.CheckReply) -> list[types.Notice]:
        found = list(reply.get("warnings", []))
        if reply["action"] != "block" and (error := reply.get("error")):
            fact = f"{quote(self.name)} allowed what it could not check, as its on_error says"
            message = f"{fact}: {error['message']}"
            found.append(types.Notice(code="allowed_on_error", message=message))
        for rule in reply["rules"]:
            if rule["action"] == "log" and (error := rule.get("error")):
                message = f"the `log` rule {quote(rule['probe'])} failed: {error['message']}"
                found.append(types.Notice(code="rule_failed", message=message))
        return found

    def _unanswered(self, error: ProbeserveError) -> types.CheckReply:
        action = self.known.get(self.name, self.on_error)
        return types.CheckReply(
            id=None,
            action=action,
            rules=[],
            error=types.ErrorDetail(code=error.code, message=error.message, field=error.field),
            on_error=action,
            version=None,
            usage=types.Usage(num_tokens=0, num_cached_tokens=0),
        )


def as_messages(messages: Iterable[Any]) -> list[Any]:
    if (
        is_one_message(messages)
        or isinstance(messages, bytes)
        or not isinstance(messages, Iterable)
    ):
        reason = f"give a text, or a list of messages; received a {type(messages).__name__}"
        raise InvalidInput("invalid_request", reason).at("messages")
    return list(messages)
