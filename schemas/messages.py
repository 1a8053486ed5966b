"""A message on the wire, as OpenAI's chat API has it. It stays a dictionary."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    FailFast,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    with_config,
)
from pydantic_core import PydanticCustomError
from typing_extensions import TypedDict

from probeserve.errors import InvalidInput
from probeserve.messages import FIELDS_WITH_TEXT, tidy
from probeserve.types import Role
from schemas.base import Storable, bound_fields

_closed = with_config(ConfigDict(extra="forbid"))
_Bounded = BeforeValidator(bound_fields)


@_closed
class Part(TypedDict):
    type: Literal["text", "refusal"]
    text: NotRequired[Storable]
    refusal: NotRequired[Storable]


@_closed
class FunctionCall(TypedDict):
    name: Storable
    arguments: NotRequired[Storable]


@_closed
class CustomCall(TypedDict):
    name: Storable
    input: Storable


@_closed
class ToolCall(TypedDict, total=False):
    id: Storable
    type: Literal["function", "custom"]
    function: Annotated[FunctionCall, _Bounded]
    custom: Annotated[CustomCall, _Bounded]


def _check_part(part: Part) -> Part:
    if part.keys() != {"type", part["type"]}:
        raise ValueError(f"a part of this type has `{part['type']}`, and no other text")
    return part


def _check_call(call: ToolCall) -> ToolCall:
    if ("function" in call) == ("custom" in call):
        raise ValueError("a tool call has either `function` or `custom`")
    return call


_STRING: TypeAdapter[str | None] = TypeAdapter(Storable | None)
_PARTS: TypeAdapter[list[Part]] = TypeAdapter(
    Annotated[list[Annotated[Part, _Bounded, AfterValidator(_check_part)]], FailFast()]
)


def _string_or_parts(sent: object) -> str | list[Part] | None:
    """Not a union, whose errors would name its branches."""
    return (_PARTS if isinstance(sent, list) else _STRING).validate_python(sent)


Body = str | list[Part] | None


@_closed
class Message(TypedDict):
    role: Role
    content: NotRequired[
        Annotated[Body, PlainValidator(_string_or_parts, json_schema_input_type=Body)]
    ]
    reasoning_content: NotRequired[Storable]
    reasoning: NotRequired[Storable]
    refusal: NotRequired[Storable]
    tool_calls: NotRequired[
        Annotated[list[Annotated[ToolCall, _Bounded, AfterValidator(_check_call)]], FailFast()]
    ]
    function_call: NotRequired[Annotated[FunctionCall, _Bounded]]
    tool_call_id: NotRequired[Storable]
    name: NotRequired[Storable]


def _tidy(sent: object) -> object:
    try:
        return tidy(sent)
    except InvalidInput as error:
        context = {"reason": error.message}
        raise PydanticCustomError("content_unsupported", "{reason}", context) from None


def _check_has_text(message: dict[str, Any]) -> object:
    if message.keys().isdisjoint(FIELDS_WITH_TEXT):
        raise ValidationError.from_exception_data(
            "Message", [{"type": "missing", "loc": ("content",), "input": message}]
        )
    return message


CheckedMessage = Annotated[
    Message, _Bounded, BeforeValidator(_tidy), AfterValidator(_check_has_text)
]
