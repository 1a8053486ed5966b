"""A tool call, in any shape."""

import json
from collections.abc import Iterator

from probeserve.shapes import names
from probeserve.shapes.fields import Fields, Piece
from probeserve.shapes.turns import Call


def listed_calls(fields: Fields, name: str, may_be_partial: bool) -> Iterator[Call]:
    """OpenAI's have a `function` or a `custom`, and LangChain's have their own `args`."""
    if fields.has(name) and not isinstance(fields.peek(name), list | tuple):
        raise fields.error("invalid_request", "it must be a list", name)
    for item, path in fields.items(name):
        call = fields.inner(item, path)
        held = [kind for kind in ("function", "custom") if call.has(kind)]
        if len(held) == 1:
            found = named_call(call.open(held[0]), may_be_partial, held == ["custom"])
            yield found._replace(id=id_of(call), states_type=bool(call.kind))
        elif not held and (call.has("name") or call.has("args") or may_be_partial):
            yield named_call(call, may_be_partial or call.kind == "invalid_tool_call")
        else:
            raise call.error("invalid_request", "a tool call has either `function` or `custom`")


def named_call(call: Fields, may_be_partial: bool, is_custom: bool = False) -> Call:
    if not (name := call.string("name")):
        if not may_be_partial:
            raise call.error("field_missing", "a tool call needs its name", "name")
        name = Piece("", call.message.index, call.path_of("name"))
    return _with_arguments(call, name, is_custom)


def typed_call(call: Fields, may_be_partial: bool) -> Call:
    """An item or a block. A provider's own tool has no name, and is called by its type."""
    if call.has("name") or call.kind in ("function_call", "custom_tool_call", "tool_use"):
        return named_call(call, may_be_partial, call.kind == "custom_tool_call")
    name = call.message.piece(call.kind.removesuffix("_call"), call.path_of("type"))
    return _with_arguments(call, name, is_custom=False)


def _with_arguments(call: Fields, name: Piece, is_custom: bool) -> Call:
    key = next((key for key in names.ARGUMENTS if call.peek(key) not in (None, [])), None)
    arguments = call.string_or_json(key) if key else None
    return Call(name, arguments, id_of(call), is_custom and arguments is not None)


def id_of(fields: Fields) -> str | None:
    found = fields.string(fields.first(*names.CALL_IDS))
    return found.text if found else None


def signature(call: Call) -> tuple[str, str]:
    """The same for a call that a library gives twice, once parsed and once not."""
    arguments = call.arguments.text if call.arguments else ""
    try:
        return call.name.text, json.dumps(json.loads(arguments or "{}"))
    except (ValueError, RecursionError):
        return call.name.text, arguments
