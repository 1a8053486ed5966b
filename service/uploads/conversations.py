"""Finding a conversation in a cell, which may hold it as printed text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from probeserve.errors import listed
from probeserve.shapes.names import SHAREGPT_ROLES, is_message
from probeserve.types import Advice
from schemas.base import Notice, notice
from service.uploads.cells import parse_printed
from service.uploads.table import is_prose

_ROLE = r"""["'](role|from)["']\s*:"""
_LANGCHAIN_TYPE = r"""["']type["']\s*:\s*["'](human|ai|constructor)["']"""
_PRINTED = re.compile(rf"\s*+(\[\s*+)?\{{.*?({_ROLE}|{_LANGCHAIN_TYPE})", re.DOTALL)
_MAX_UNREAD = 100


def is_conversation(cell: object) -> bool:
    return isinstance(cell, list) and bool(cell) and is_message(cell[0])


def is_mostly_text(cells: Sequence[object]) -> bool:
    return 2 * sum(is_prose(cell) or is_conversation(cell) for cell in cells) >= len(cells) > 0


def with_reply(prompt: object, reply: object) -> list[object]:
    """A reply that is a conversation may open with the prompt, which must not stand twice."""
    asked, answered = as_turns(prompt, "user"), as_turns(reply, "assistant")
    said = list(map(_words_of, answered[:-1]))
    has_own_system = len(asked) > 1 and _is_system(asked[0]) and _words_of(asked[0]) not in said
    system, first = (asked[:1], asked[1]) if has_own_system else ([], asked[0])
    return (system if _words_of(first) in said else asked) + answered


class ConversationReader:
    def __init__(self, reads_printed: bool) -> None:
        self._reads_printed = reads_printed
        self._num_plain = self._num_printed = self._num_unparsed = 0
        self._unread: dict[str, None] = {}  # a request's fields beside its messages

    def read(self, cell: object) -> object:
        """A list of messages, or else the cell as it is."""
        if not isinstance(cell, str):
            return self._messages_in(cell) or cell
        if not (self._reads_printed and _PRINTED.match(cell)):
            self._num_plain += 1
            return cell
        messages = self._messages_in(parse_printed(cell))
        self._num_printed += bool(messages)
        self._num_unparsed += not messages
        return messages or cell

    def notices(self) -> Iterator[Notice]:
        if self._num_unparsed:
            fact = f"{self._num_unparsed} texts look like messages, but were read as plain texts"
            remedy = "save them as JSON lists of messages, or name a path into the cell"
            yield notice("conversations_unread", f"{fact}; {remedy}")
        if 0 < 2 * self._num_printed < self._num_plain:  # with replies, half the cells are plain
            fact = f"{self._num_printed} texts look like messages, and were read as conversations"
            advice = Advice(option="conversations", value=False)
            yield notice("layout_guessed", f"{fact}, though most are plain texts", advice)
        if self._unread:
            message = f"beside the messages, the fields {listed(self._unread)} were not read"
            yield notice("fields_ignored", message)

    def _messages_in(self, value: Any) -> list[object] | None:
        """Of a list of them, a request that holds some, or one alone."""
        if not isinstance(value, dict):
            return value if is_conversation(value) else None
        if not is_conversation(messages := value.get("messages")):
            return [value] if _is_one_message(value) else None
        if len(self._unread) < _MAX_UNREAD:
            self._unread |= {key: None for key in value if key not in ("messages", "system")}
        system = [{"role": "system", "content": value["system"]}] if value.get("system") else []
        return [*system, *value["messages"]] if system else messages


def _is_one_message(value: dict[str, Any]) -> bool:
    """Alone, a `role` or a `from` may be any record's, such as an e-mail's."""
    speaker = value.get("role", value.get("from"))
    has_words = not value.keys().isdisjoint(("content", "value", "tool_calls", "data", "kwargs"))
    return has_words and is_message(value) and (speaker is None or str(speaker) in SHAREGPT_ROLES)


def as_turns(content: object, role: str) -> list[object]:
    return (
        content if isinstance(content, list) and content else [{"role": role, "content": content}]
    )


def _is_system(turn: object) -> bool:
    return isinstance(turn, dict) and turn.get("role", turn.get("from")) == "system"


def _words_of(turn: object) -> object:
    words = turn.get("content") or turn.get("value") or turn if isinstance(turn, dict) else turn
    return words.strip() if isinstance(words, str) else words
