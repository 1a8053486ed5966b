"""Conversations as data sets ship them, to the API's messages."""

import re
from collections.abc import Iterator

from probeserve.errors import quote
from schemas.base import Notice, notice
from schemas.messages import Message
from service.uploads.cells import parse_printed
from service.uploads.table import is_blank

_PRINTED = re.compile(r"""\s*+\[\s*+\{.*?["'](role|from)["']\s*:""", re.DOTALL)
_SHAREGPT_FIELDS = {"from": "role", "value": "content"}
_SHAREGPT_ROLES = {
    "human": "user",
    **dict.fromkeys(["gpt", "chatgpt", "bot", "model", "function_call"], "assistant"),
    **dict.fromkeys(["observation", "function_response"], "tool"),
}
_FIELDS = {*Message.__annotations__, "audio"}  # audio is refused, not left out
_MAX_NAMED = 10


def is_conversation(cell: object) -> bool:
    first = cell[0] if isinstance(cell, list) and cell else None
    return isinstance(first, dict) and ("role" in first or "from" in first)


class ConversationReader:
    def __init__(self) -> None:
        self._unknown_fields: dict[str, None] = {}
        self._num_unparsed = 0

    def read(self, cell: object) -> object:
        """A list of messages, or else the cell as it is."""
        if isinstance(cell, str) and _PRINTED.match(cell):
            if is_conversation(parsed := parse_printed(cell)):
                cell = parsed
            else:
                self._num_unparsed += 1
        return list(map(self._message, cell)) if isinstance(cell, list) else cell

    def _message(self, sent: object) -> object:
        if not isinstance(sent, dict):
            return sent
        if "role" not in sent and isinstance(sent.get("from"), str):
            sent = {_SHAREGPT_FIELDS.get(name, name): value for name, value in sent.items()}
            sent["role"] = _SHAREGPT_ROLES.get(sent["role"].lower(), sent["role"].lower())
        for name in sent.keys() - _FIELDS:
            if not is_blank(sent[name]) and len(self._unknown_fields) < _MAX_NAMED:
                self._unknown_fields[str(name)] = None
        return {name: value for name, value in sent.items() if name in _FIELDS}

    def notices(self) -> Iterator[Notice]:
        if names := sorted(self._unknown_fields):
            yield notice("fields_ignored", f"the messages' fields {quote(names)} were not read")
        if self._num_unparsed:
            message = (
                f"{self._num_unparsed} texts look like lists of messages, but are neither valid "
                "JSON nor plain Python, so they were read as plain texts; save them as JSON"
            )
            yield notice("conversations_unread", message)
