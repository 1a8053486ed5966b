"""Messages as OpenAI's chat API writes them, and the strings in each that a probe reads."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from probeserve.errors import InvalidInput, quote
from probeserve.types import Message

FIELDS_WITH_TEXT = (
    "content",
    "reasoning_content",
    "reasoning",
    "refusal",
    "tool_calls",
    "function_call",
)
# Clients add these. They repeat the text, or say how to handle it.
_ASIDES = {"annotations", "cache_control", "index", "parsed", "parsed_arguments"}


class MessageString(NamedTuple):
    """One string of a message."""

    kind: Literal["reasoning", "content", "name", "arguments"]
    field: str | None  # its path in the message; None for a `content` that is a string
    text: str


def tidy(sent: object) -> object:
    """A message in one spelling, without its empty fields. Anything else is left to be refused."""
    sent = sent.model_dump() if hasattr(sent, "model_dump") else sent  # the openai client's own
    if not isinstance(sent, Mapping):
        return sent
    if sent.keys() == {"role", "content"} and isinstance(sent["content"], str):
        message = dict(sent)
    else:
        message = _without_blanks(sent, depth=4)
    if "content" in sent:
        message.setdefault("content", None)
    if message.get("role") == "function":
        message["role"] = "tool"
    if "audio" in message:
        raise _not_text("audio")
    if isinstance(message.get("content"), list):
        for part in message["content"]:
            if isinstance(part, dict) and part.get("type") not in ("text", "refusal"):
                raise _not_text(part.get("type", "a part with no type"))
    return message


def strings_of(message: Message) -> Iterator[MessageString]:
    """In the order that a model writes them."""
    reasoning = message.get("reasoning_content")
    if reasoning:
        yield MessageString("reasoning", "reasoning_content", reasoning)
    if message.get("reasoning") not in (None, "", reasoning):  # some servers send it twice
        yield MessageString("reasoning", "reasoning", message["reasoning"])

    if isinstance(content := message.get("content") or [], str):
        yield MessageString("content", None, content)
    else:
        for at, part in enumerate(content):
            yield MessageString("content", f"content[{at}].{part['type']}", part[part["type"]])
    if "refusal" in message:
        yield MessageString("content", "refusal", message["refusal"])

    for path, _, call in calls_of(message):
        key = "input" if "input" in call else "arguments"
        yield MessageString("name", f"{path}.name", call["name"])
        yield MessageString("arguments", f"{path}.{key}", call.get(key, ""))


def calls_of(message: Message) -> Iterator[tuple[str, str | None, Mapping[str, str]]]:
    """Each tool call's path in the message, its id, and its name with its arguments."""
    for at, call in enumerate(message.get("tool_calls", [])):
        kind = "custom" if "custom" in call else "function"
        yield f"tool_calls[{at}].{kind}", call.get("id"), call[kind]
    if "function_call" in message:
        yield "function_call", None, message["function_call"]


def _without_blanks(sent: Any, depth: int) -> Any:
    if depth and isinstance(sent, list):
        return [_without_blanks(item, depth - 1) for item in sent]
    if not (depth and isinstance(sent, Mapping)):
        return sent
    kept = {}
    for key, value in sent.items():
        if key == "arguments" and isinstance(value, Mapping):  # as transformers has them
            kept[key] = json.dumps(value, ensure_ascii=False, default=str)
        elif key not in _ASIDES and value not in (None, [], {}):
            kept[key] = _without_blanks(value, depth - 1)
    return kept


def _not_text(kind: object) -> InvalidInput:
    reason = f"a probe reads only text, and this message holds {quote(kind)}"
    return InvalidInput("content_unsupported", f"{reason}; leave it out, or send a description")
