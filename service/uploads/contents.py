"""A record's text or conversation, from the columns that hold its parts."""

import re
from collections.abc import Iterator

from probeserve.errors import quote
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.uploads import UploadOptions
from service.uploads.cells import as_text, invalid
from service.uploads.columns import ColumnRoles, name_of
from service.uploads.conversations import ConversationReader, as_turns, is_conversation, with_reply
from service.uploads.guesses import Guesses
from service.uploads.table import Record, RowCounts, is_blank
from service.uploads.tags.tokens import as_tokens, joined
from service.uploads.unused import UnusedColumns


class ContentReader:
    def __init__(
        self,
        header: list[str],
        roles: ColumnRoles,
        unused: UnusedColumns,
        guesses: Guesses,
        options: UploadOptions,
    ) -> None:
        self._header, self._unused, self._guesses = header, unused, guesses
        self._text = roles.single.get("text")
        self._joins_tokens = self._text is not None and roles.single.get("tokens") == self._text
        self._may_lack_reply = options.response_optional
        self._is_pair = bool(roles.pair)
        self._conversations = ConversationReader(options.conversations)
        self._unanswered = RowCounts()

    def read(self, record: Record, reply_at: int | None) -> str | list[object]:
        """`reply_at` is the column of its reply, or of one side of its pair."""
        prompt = None if self._text is None else self._prompt(record, self._text)
        if reply_at is None:
            return prompt or ""
        if not is_blank(cell := record.cell(reply_at)):
            reply = self._part(cell, "response", reply_at)
            return reply if prompt is None else with_reply(prompt, reply)
        if self._is_pair:
            raise invalid(f"{quote(name_of(self._header, reply_at))} is empty")
        if not (self._may_lack_reply and prompt):
            raise invalid("the response is empty", Advice(option="response_optional", value=True))
        self._unanswered.add(record.place)
        return as_turns(prompt, "user")

    def origin(self, record: Record, reply_at: int | None, path: str = "") -> str:
        """The file's own path, for one within the content such as `[2].content`."""
        first, *others = (at for at in (self._text, reply_at) if at is not None)
        if others and (message := re.match(r"\[(\d+)\]", path)):
            read = ConversationReader(reads_printed=True).read
            prompt, reply = (read(record.cell(at)) for at in (first, *others))
            num_answered = len(reply) if isinstance(reply, list) else 1
            if (at := int(message[1]) - len(with_reply(prompt, reply)) + num_answered) >= 0:
                return f"{name_of(self._header, others[0])}[{at}]{path[message.end() :]}"
        return name_of(self._header, first) + path

    def notices(self) -> Iterator[Notice]:
        if self._joins_tokens:
            message = "each text is its tokens joined by spaces, so its spacing may be unusual"
            yield notice("tokens_joined", message)
        if rows := self._unanswered.count:
            message = f"{rows} rows have no reply, and were read without one: {self._unanswered}"
            yield notice("responses_missing", message)
        yield from self._conversations.notices()

    def _prompt(self, record: Record, at: int) -> str | list[object]:
        if is_blank(cell := record.cell(at)):
            raise invalid("the text is empty", *self._unused.other_text_columns)
        if not self._joins_tokens:
            return self._part(cell, "text", at)
        if not (tokens := as_tokens(cell)):
            raise invalid(f"the tokens must be a list of strings: {quote(cell)}")
        return joined(tokens)

    def _part(self, cell: object, role: str, at: int) -> str | list[object]:
        content = self._conversations.read(as_text(cell))
        if isinstance(content, str) or (isinstance(content, list) and is_conversation(content)):
            return content
        fact = f"{quote(name_of(self._header, at))} must hold a text or messages"
        advice = [] if self._is_pair else self._guesses.paths_for(role, at)
        raise invalid(f"{fact}; it holds {quote(content)}", *advice)
