"""Finding a conversation in a cell, which may hold it as printed text."""

import re
from collections.abc import Iterator

from probeserve.shapes.names import is_message
from schemas.base import Notice, notice
from service.uploads.cells import parse_printed

_ROLE = r"""["'](role|from)["']\s*:"""
_LANGCHAIN_TYPE = r"""["']type["']\s*:\s*["'](human|ai|constructor)["']"""
_PRINTED = re.compile(rf"\s*+\[\s*+\{{.*?({_ROLE}|{_LANGCHAIN_TYPE})", re.DOTALL)


def is_conversation(cell: object) -> bool:
    return isinstance(cell, list) and bool(cell) and is_message(cell[0])


class ConversationReader:
    def __init__(self) -> None:
        self._num_unparsed = 0

    def read(self, cell: object) -> object:
        """A list of messages, or else the cell as it is."""
        if isinstance(cell, str) and _PRINTED.match(cell):
            if is_conversation(parsed := parse_printed(cell)):
                cell = parsed
            else:
                self._num_unparsed += 1
        return cell

    def notices(self) -> Iterator[Notice]:
        if self._num_unparsed:
            message = (
                f"{self._num_unparsed} texts look like lists of messages, but are neither valid "
                "JSON nor plain Python, so they were read as plain texts; save them as JSON"
            )
            yield notice("conversations_unread", message)
