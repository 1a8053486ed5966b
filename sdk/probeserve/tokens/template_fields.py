"""How a conversation's strings are handed to a chat template."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from probeserve.messages import MessageString, calls_of, strings_of
from probeserve.types import Message

# A template writes names and ids as they are, so they must not be able to forge a turn.
_UNSAFE_IN_A_NAME = re.compile(r"[^\w.:-]")
_MAX_NAME_CHARS = 64


class Source(NamedTuple):
    message: int
    string: MessageString


def sources_of(messages: Sequence[Message]) -> list[Source]:
    return [Source(at, string) for at, m in enumerate(messages) for string in strings_of(m)]


class TemplateFields(NamedTuple):
    """What the template has a field for. The rest is written into the message's content."""

    has_calls: bool
    has_reasoning: bool

    @classmethod
    def of(cls, template: str) -> "TemplateFields":
        return cls("tool_calls" in template, "reasoning_content" in template)

    def arrange(
        self,
        messages: Sequence[Message],
        roles: Sequence[str],
        sources: Sequence[Source],
        texts: Sequence[str],
    ) -> list[dict[str, Any]]:
        """The messages for `apply_chat_template`, with a text in place of each source's."""
        by_message: list[dict[str, list[str]]] = [{} for _ in messages]
        for source, text in zip(sources, texts, strict=True):
            by_message[source.message].setdefault(source.string.kind, []).append(text)
        return list(map(self._arrange_one, messages, roles, by_message))

    def _arrange_one(
        self, message: Message, role: str, by_kind: dict[str, list[str]]
    ) -> dict[str, Any]:
        arranged: dict[str, Any] = {"role": role}
        for key in ("name", "tool_call_id"):
            if key in message:
                arranged[key] = _safe(message[key])
        lines = by_kind.get("content", [])
        calls = list(zip(by_kind.get("name", []), by_kind.get("arguments", []), strict=True))
        if not self.has_calls:
            lines = [*lines, *(f"{name}({arguments})" for name, arguments in calls)]
        elif calls:
            ids = (own_id for _, own_id, _ in calls_of(message))
            arranged["tool_calls"] = [_call(i, *call) for i, call in zip(ids, calls, strict=True)]
        arranged["content"] = "\n".join(lines)
        if reasoning := "\n".join(by_kind.get("reasoning", [])):
            if self.has_reasoning:
                arranged["reasoning_content"] = reasoning
            else:
                arranged["content"] = f"<think>\n{reasoning}\n</think>\n\n{arranged['content']}"
        return arranged


def _call(own_id: str | None, name: str, arguments: str) -> dict[str, Any]:
    """Templates take the arguments parsed, as the servers that run them give them."""
    function = {"name": name, "arguments": json.loads(arguments or "{}")}
    return {"id": _safe(own_id or ""), "type": "function", "function": function}


def _safe(name: str) -> str:
    return _UNSAFE_IN_A_NAME.sub("_", name[:_MAX_NAME_CHARS])
