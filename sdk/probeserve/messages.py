"""The strings that a probe reads in a message of our shape, which is that of OpenAI's chat API."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from probeserve.types import Message


class MessageString(NamedTuple):
    """One string of a message."""

    kind: Literal["reasoning", "content", "name", "arguments"]
    field: str | None  # its path in the message; None for a `content` that is a string
    text: str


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
