"""Sent messages and items, one after another, to our turns."""

import re
from collections.abc import Iterable, Mapping
from functools import partial

from probeserve.errors import InvalidInput, quote
from probeserve.shapes import calls, names, nested
from probeserve.shapes.fields import Fields, Piece, SentMessage
from probeserve.shapes.omissions import Omissions
from probeserve.shapes.repeats import Repeats
from probeserve.shapes.turns import Call, Turn
from probeserve.types import Role

_MOST_PATH_CHARS = 100
_FIELDS_WITH_TEXT = (
    *("refusal", "tool_calls", "invalid_tool_calls", "function_call", "audio"),
    *names.MORE_REASONING,
)


class Reader:
    def __init__(self, is_live: bool, unwanted: re.Pattern[str]) -> None:
        """Live traffic may hold media, and a message that has only begun."""
        self._is_live, self._unwanted = is_live, unwanted
        self.turns: list[Turn] = []
        self.omissions = Omissions()
        self.repeats = Repeats()
        self._own: list[Turn] = []  # those that the sent message has added to

    def read(self, index: int, sent: object) -> SentMessage:
        message, self._own = SentMessage(index, self.omissions, self._unwanted), []
        fields = Fields(sent, message)
        if fields.kind in names.OTHER_ITEMS and not fields.has("content"):
            self.omissions.add_unknown(f"{fields.kind} item")
            return message
        if fields.has("role"):
            self._message(fields, _role(fields, "role", names.ROLES))
        elif fields.has("from"):
            self._message(fields, _role(fields, "from", names.SHAREGPT_ROLES))
        elif fields.kind == "reasoning":
            if pieces := nested.reasoning_of(fields):
                self._item_turn(index, joins_any_reply=False).reasoning += pieces
        elif names.is_call(fields.kind):
            self._call(fields, self._item_turn(index, joins_any_reply=True))
        elif names.is_result(fields.kind):
            self._result(fields, calls.id_of(fields))
        else:
            self._message(*_from_langchain(fields))
        for path in message.unread():
            self.omissions.add_unknown(path)
        return message

    # Which turn a string goes to

    def _begin(self, turn: Turn) -> Turn:
        self.turns.append(turn)
        self._own.append(turn)
        return turn

    def _item_turn(self, index: int, joins_any_reply: bool) -> Turn:
        last = self.turns[-1] if self.turns else None
        if last and last.role == "assistant" and (last.awaits_content or joins_any_reply):
            return last
        return self._begin(Turn("assistant", index, awaits_content=True))

    def _turn(self, fields: Fields, role: Role) -> Turn:
        """The message's own. A tool's result in its midst ends one, and what follows is another."""
        if self._own and self._own[-1].role == role:
            return self._own[-1]
        if role == "assistant" and self.turns and self.turns[-1].awaits_content:
            self.turns[-1].awaits_content = False
            self._own.append(self.turns[-1])
            return self.turns[-1]
        return self._begin(Turn(role, fields.message.index))

    # A message with a role

    def _message(self, fields: Fields, role: Role) -> None:
        extras = fields.extras()
        if any(extra.take("__openai_role__") == "developer" for extra in extras):
            role = "developer"
        body = "value" if fields.mentions("value") and not fields.has("content") else "content"
        has_body = fields.mentions(body)
        if not (has_body or fields.first(*_FIELDS_WITH_TEXT)):
            self._check_may_be_empty(fields)
        self._stated_reasoning(fields, role)
        self._content(fields, body, role)
        if piece := fields.string("refusal"):
            self._turn(fields, role).strings["refusal"] = piece
        self._add_calls(fields, role, "tool_calls")
        if fields.has("function_call"):
            call = calls.named_call(fields.open("function_call"), self._is_live)
            self._turn(fields, role).function_call = call
        for holder in (fields, *extras):
            if holder.names():
                self._other_fields(holder, role)
        first = self._own[0] if self._own else self._turn(fields, role)
        has_other_text = first.strings or first.calls or first.function_call
        first.has_content_field = has_body or not has_other_text
        if not (first_own := self._first_turn(fields, role)):
            return
        for name in ("name", "tool_call_id"):
            if piece := fields.string(name):
                first_own.names[name] = piece.text

    def _stated_reasoning(self, fields: Fields, role: Role) -> None:
        found = []
        for name in ("reasoning_content", "reasoning"):
            if isinstance(fields.peek(name), str) and (piece := fields.string(name)):
                self._turn(fields, role).strings[name] = piece
                found.append(piece)
        if len(found) == 2 and found[0].text == found[1].text:  # either may be the one that is read
            self.repeats.texts += [(found[:1], found[1:]), (found[1:], found[:1])]

    def _first_turn(self, fields: Fields, role: Role) -> Turn | None:
        return next((turn for turn in self._own if turn.role == role), None)

    def _check_may_be_empty(self, fields: Fields) -> None:
        """A field of another name may be its content, misspelt."""
        if unknown := [name for name in fields.names() if name not in ("name", "tool_call_id")]:
            reason = "the message has no `content`, and this field is unknown"
            raise fields.error("field_unknown", reason, ascii(unknown[0])[1:-1][:_MOST_PATH_CHARS])
        if not self._is_live:
            raise fields.error("field_missing", "a message needs its content", "content")

    def _other_fields(self, holder: Fields, role: Role) -> None:
        """Libraries repeat a message's text in these. What is not a repeat is read."""
        for name in filter(holder.has, names.MORE_REASONING):
            pieces = list(nested.reasoning_in(holder, name))
            known = [piece for turn in self._own for piece in turn.all_reasoning()]
            if _squeezed(pieces) in _squeezed(known):
                self.repeats.texts.append((pieces, known))
            else:
                (self._first_turn(holder, role) or self._turn(holder, role)).reasoning += pieces
        if isinstance(holder.peek("refusal"), str) and (refusal := holder.string("refusal")):
            turn = self._turn(holder, role)
            by_text = {piece.text: piece for piece in (*turn.strings.values(), *_parts(turn))}
            if not self._is_repeat(refusal, by_text) and refusal.text:
                turn.parts.append(("refusal", refusal))
        for name in ("tool_calls", "invalid_tool_calls"):
            self._add_calls(holder, role, name)
        if holder.has("function_call"):
            call = calls.named_call(holder.open("function_call"), self._is_live)
            self._add_new(holder, role, [call])
        if holder.has("audio"):
            self._media(role, holder, "audio")
            audio = holder.open("audio")
            if transcript := audio.string("transcript"):
                self._turn(holder, role).parts.append(("text", transcript))
            audio.drop_all()
        if self._is_live and holder.take("images"):
            self._media(role, holder, "images")

    def _add_calls(self, fields: Fields, role: Role, name: str) -> None:
        if fields.has(name):
            self._add_new(fields, role, list(calls.listed_calls(fields, name, self._is_live)))

    def _add_new(self, fields: Fields, role: Role, found: list[Call]) -> None:
        index = fields.message.index
        own = [call for turn in self._own for call in turn.calls if call.name.message == index]
        known = {calls.signature(call): call for call in own}
        for call in found:
            if not (first := known.get(calls.signature(call)) if known else None):
                self._turn(fields, role).calls.append(call)
            elif call.arguments and first.arguments:
                self.repeats.arguments.append((call.arguments, first.arguments))

    def _is_repeat(self, piece: Piece, known: Mapping[str, Piece]) -> bool:
        """`known` is keyed by text."""
        if first := known.get(piece.text):
            self.repeats.texts.append(([piece], [first]))
        return first is not None

    # Its content

    def _content(self, fields: Fields, name: str, role: Role) -> None:
        if not isinstance(content := fields.peek(name), list | tuple):
            if not isinstance(content, str | None) and fields.has(name):
                reason = "it must be a string, a list of parts, or null"
                raise fields.error("invalid_request", reason, name)
            if piece := fields.string(name):
                self._turn(fields, role).parts.append(("text", piece))
            return
        stated = {piece.text: piece for turn in self._own for piece in turn.strings.values()}
        is_our_shape = True
        for item, path in fields.items(name):
            if isinstance(item, str):
                self._turn(fields, role).parts.append(("text", fields.message.piece(item, path)))
            elif role == "tool" and isinstance(item, Mapping) and "type" not in item:
                self._turn(fields, role).parts.append(("text", fields.message.as_json(item, path)))
            else:
                block = fields.inner(item, path)
                is_our_shape &= block.kind in ("text", "refusal") and block.has(block.kind)
                self._block(block, role, stated)
        if is_our_shape and self._own:
            self._own[-1].keeps_parts = True

    def _block(self, block: Fields, role: Role, stated: Mapping[str, Piece]) -> None:
        """`stated` is the reasoning that the message also has in a field of its own."""
        kind = block.kind
        if kind in names.TEXT_PARTS or kind == "refusal":
            own = "refusal" if kind == "refusal" else "text"
            if piece := block.string(block.first(own, "value")):
                self._turn(block, role).parts.append((own, piece))
            elif block.names() or not self._is_live:
                raise block.error("invalid_request", f"a part of this type needs its `{own}`")
        elif kind in names.REASONING_PARTS:
            pieces = [p for p in nested.reasoning_of(block) if not self._is_repeat(p, stated)]
            self._turn(block, role).reasoning += pieces
        elif kind in names.DOCUMENT_PARTS or kind in names.MEDIA_PARTS:
            texts = nested.texts_of(block, partial(self._media, role))
            self._turn(block, role).parts += [("text", piece) for piece in texts]
        elif names.is_call(kind):
            self._call(block, self._turn(block, role))
        elif names.is_result(kind):
            self._result(block, calls.id_of(block))
        else:
            self._media(role, block, kind or "a part with no type")  # or text, for all we know
            self.omissions.add_unknown(block.path)
            block.drop_all()

    def _call(self, fields: Fields, turn: Turn) -> None:
        """A tool that the provider ran has its result in the same item."""
        turn.calls.append(call := calls.typed_call(fields, self._is_live))
        if fields.kind == "image_generation_call" and fields.take("result"):
            self._media("assistant", fields, "image")
        if fields.first(*names.RESULTS):
            self._result(fields, call.id)

    def _result(self, fields: Fields, call_id: str | None) -> None:
        turn = self._begin(Turn("tool", fields.message.index))
        if call_id is not None:
            turn.names["tool_call_id"] = call_id
        if name := fields.string("name"):
            turn.names["name"] = name.text
        on_media = partial(self._media, "tool")
        for key in names.RESULTS:
            turn.parts += [("text", piece) for piece in nested.texts_in(fields, key, on_media)]

    def _media(self, role: Role, fields: Fields, kind: str) -> None:
        if not self._is_live:
            raise fields.unsupported(kind)
        self.omissions.roles_with_media.add(role)


def _role(fields: Fields, name: str, known: Mapping[str, Role]) -> Role:
    sent = fields.take(name)
    if isinstance(sent, str) and (role := known.get(sent.lower() if name == "from" else sent)):
        return role
    reason = f"the roles are system, developer, user, assistant and tool; received {quote(sent)}"
    raise fields.error("invalid_request", reason, name)


def _from_langchain(fields: Fields) -> tuple[Fields, Role]:
    """As `model_dump`, `messages_to_dict` or `dumpd` writes it."""
    kind, path = fields.kind, fields.peek("id")
    if kind == "constructor" and isinstance(path, list) and path:
        kind = str(path[-1])
    role = names.langchain_role(kind)
    if role or kind in ("chat", "ChatMessage", "ChatMessageChunk"):
        wrapper = None if fields.mentions("content") else fields.first("data", "kwargs")
        inner = fields.open(wrapper) if wrapper else fields
        return inner, role or _role(inner, "role", names.ROLES)
    raise _no_role(fields)


def _no_role(fields: Fields) -> InvalidInput:
    if fields.kind in ("", "message"):
        return fields.error("field_missing", "a message needs its role", "role")
    reason = f"the message has no role, and {quote(fields.kind)} is not a type that is known"
    return fields.error("invalid_request", reason, "type")


def _parts(turn: Turn) -> Iterable[Piece]:
    return (piece for _, piece in turn.parts)


def _squeezed(pieces: Iterable[Piece]) -> str:
    return "".join(word for piece in pieces for word in piece.text.split())
