"""A message in our shape, which is that of OpenAI's chat API. It stays a dictionary.

What a caller sends is checked by `probeserve.shapes`, as it is turned into this.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from probeserve.types import Role


class Part(TypedDict):
    type: Literal["text", "refusal"]
    text: NotRequired[str]
    refusal: NotRequired[str]


class FunctionCall(TypedDict):
    name: str
    arguments: NotRequired[str]


class CustomCall(TypedDict):
    name: str
    input: str


class ToolCall(TypedDict, total=False):
    id: str
    type: Literal["function", "custom"]
    function: FunctionCall
    custom: CustomCall


class Message(TypedDict):
    role: Role
    content: NotRequired[str | list[Part] | None]
    reasoning_content: NotRequired[str]
    reasoning: NotRequired[str]
    refusal: NotRequired[str]
    tool_calls: NotRequired[list[ToolCall]]
    function_call: NotRequired[FunctionCall]
    tool_call_id: NotRequired[str]
    name: NotRequired[str]
