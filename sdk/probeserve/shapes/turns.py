"""A message in our shape, put together from strings that know where they were sent."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from probeserve.shapes.fields import Piece
from probeserve.types import Message, Role

# By the `field` of each of our strings. Several pieces are joined by line ends.
Origins = dict[str | None, list[Piece]]


class Call(NamedTuple):
    name: Piece
    arguments: Piece | None
    id: str | None = None
    is_custom: bool = False
    states_type: bool = True


@dataclass
class Turn:
    role: Role
    message: int  # the sent one that began it
    awaits_content: bool = False  # the Responses API sends a reply's reasoning and calls apart
    keeps_parts: bool = False  # a list of one part was sent in our shape, and stays a list
    has_content_field: bool = True
    names: dict[str, str] = field(default_factory=dict)  # `name` and `tool_call_id`
    strings: dict[str, Piece] = field(default_factory=dict)  # its other plain fields
    reasoning: list[Piece] = field(default_factory=list)  # from fields that our shape lacks
    parts: list[tuple[str, Piece]] = field(default_factory=list)  # each with its type
    calls: list[Call] = field(default_factory=list)
    function_call: Call | None = None

    def all_reasoning(self) -> list[Piece]:
        own = (self.strings.get(name) for name in ("reasoning_content", "reasoning"))
        return [*{piece.text: piece for piece in own if piece}.values(), *self.reasoning]

    def build(self) -> tuple[Message, Origins]:
        origins: Origins = {}

        def placed(field: str | None, *pieces: Piece) -> str:
            origins[field] = list(pieces)
            return "\n".join(piece.text for piece in pieces)

        def written(call: Call, path: str) -> dict[str, str]:
            fields = {"name": placed(f"{path}.name", call.name)}
            key = "input" if call.is_custom else "arguments"
            if call.arguments:
                fields[key] = placed(f"{path}.{key}", call.arguments)
            return fields

        message: dict[str, Any] = {"role": self.role, **self.names}
        strings = {name: [piece] for name, piece in self.strings.items()}
        if self.reasoning:
            strings.pop("reasoning", None)
            strings["reasoning_content"] = self.all_reasoning()
        message |= {name: placed(name, *pieces) for name, pieces in strings.items()}
        if len(self.parts) == 1 and self.parts[0][0] == "text" and not self.keeps_parts:
            message["content"] = placed(None, self.parts[0][1])
        elif self.parts:
            message["content"] = [
                {"type": kind, kind: placed(f"content[{at}].{kind}", piece)}
                for at, (kind, piece) in enumerate(self.parts)
            ]
        elif self.has_content_field:
            message["content"] = None
        for at, call in enumerate(self.calls):
            kind = "custom" if call.is_custom else "function"
            entry: dict[str, Any] = {} if call.id is None else {"id": call.id}
            entry |= {"type": kind} if call.states_type else {}
            entry[kind] = written(call, f"tool_calls[{at}].{kind}")
            message.setdefault("tool_calls", []).append(entry)
        if self.function_call:
            message["function_call"] = written(self.function_call, "function_call")
        return cast(Message, message), origins
