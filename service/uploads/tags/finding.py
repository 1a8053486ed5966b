"""Which column holds tags, if any, and what that means for the other columns' roles."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from probeserve.errors import InvalidInput, listed
from schemas.uploads import UploadOptions
from service.uploads.columns import (
    TAG_NAMES,
    ColumnRoles,
    assign,
    is_off,
    look_up,
    name_of,
    names_text,
    refusal,
    simplify,
)
from service.uploads.table import Record, is_blank
from service.uploads.tags.annotations import is_label_studio, regions_of
from service.uploads.tags.marks import as_list, is_mark, is_quoted
from service.uploads.tags.tokens import as_tokens, locate

_LESS_SURE = ("label", "labels", "annotations", "completions")
_TOKEN_NAMES = ("tokens", "words", "token", "text", "sentence")
_MAX_AWAITED = 10


class TagFinder:
    """Judges by the first records, and looks further only where those list nothing."""

    def __init__(
        self,
        header: Sequence[str],
        top: Sequence[Record],
        read_again: Callable[[], Iterator[Record]],
        options: UploadOptions,
    ) -> None:
        self._header, self._top, self._read_again = header, top, read_again
        self._names = list(map(simplify, header))
        self._options = self._with_filled_text(options)

    def roles(self) -> ColumnRoles:
        if self._options.pair_columns or is_off(self._header, self._options, "tags"):
            return assign(self._header, self._options)
        if given := self._options.tags_column:
            return self._with_tags(look_up(self._header, given, "tags_column"))
        if not self._options.labelled:
            return self._without_labels()
        found = self._candidates()
        if not found and not self._empty():
            return assign(self._header, self._options)
        if plain := self._with_labels():  # as it was read before there were tags
            return plain._replace(unread_tags=found)
        if len(found := found or self._empty()) > 1:
            names = listed(name_of(self._header, at) for at in found)
            raise refusal(self._header, "tags_column", f"the tags could be in any of {names}")
        return self._with_tags(found[0])

    def has_quotes(self, at: int) -> bool:
        return any(map(is_quoted, self._listed[at]))

    def _candidates(self) -> list[int]:
        """The columns that hold tags, of those with the surest names."""
        for names in (TAG_NAMES, _LESS_SURE, None):
            group = [at for at, name in enumerate(self._names) if names is None or name in names]
            found = [at for at in group if self._has_marks(at) and not self._is_predicted(at)]
            if found := found or [at for at in group if names and self._tokens_for(at) is not None]:
                return found
        return []

    def _empty(self) -> list[int]:
        """Those with a name for tags, and only empty lists."""
        named = [at for at, name in enumerate(self._names) if name in TAG_NAMES]
        return [at for at in named if self._lists(at) and not self._listed[at]]

    def _with_labels(self) -> ColumnRoles | None:
        """The roles, if the file can be read for its texts and labels."""
        try:
            roles = assign(self._header, self._options)
        except InvalidInput:
            return None
        label = roles.single.get("label")
        has_labels = label is not None and self._is_filled(label) and not self._has_marks(label)
        is_readable = (roles.categories or has_labels) and not self._is_split(roles.single["text"])
        return roles if is_readable else None

    def _without_labels(self) -> ColumnRoles:
        tokens = self._tokens_for(None)
        if tokens is None:
            return assign(self._header, self._options)
        with suppress(InvalidInput):
            roles = assign(self._header, self._options)
            if not self._is_split(roles.single["text"]):
                return roles
        others = [name for at, name in enumerate(self._header) if at != tokens]
        if names_text(others, self._options):
            return assign(self._header, self._options)
        return self._assign({"tokens": tokens}, text_column=str(tokens))

    def _with_tags(self, at: int) -> ColumnRoles:
        taken, changes = {"tags": at}, self._label_options(at)
        if not self._has_marks(at) and (tokens := self._tokens_for(at)) is not None:
            taken["tokens"] = tokens
            changes["text_column"] = self._options.text_column or str(self._text_of(tokens))
        roles = self._assign(taken, **changes)
        if (text := roles.single["text"]) == at:
            raise refusal(self._header, "tags_column", "the text and the tags are the same column")
        if self._has_marks(at) and self._names[text] in ("tokens", "words") and self._lists(text):
            reason = "the tags' offsets must count characters of a text, and the file has tokens"
            raise refusal(self._header, "text_column", reason)
        return roles

    def _label_options(self, tags: int) -> dict[str, object]:
        """Beside tags, a label is never guessed."""
        if self._options.label_columns or not self._options.labelled:
            return {}
        if given := self._options.label_column:
            return {"labelled": look_up(self._header, given, "label_column") != tags}
        for at, name in enumerate(self._names):
            if name in ("label", "labels") and at != tags and not self._holds_tags(at):
                return {"label_column": str(at)}
        return {"labelled": False}

    def _assign(self, taken: dict[str, int], **changes: object) -> ColumnRoles:
        return assign(self._header, self._options.model_copy(update=changes), taken)

    def _is_predicted(self, at: int) -> bool:
        return self._header[at] == "predictions" and is_label_studio(self._header, at)

    def _holds_tags(self, at: int) -> bool:
        return self._has_marks(at) or self._tokens_for(at) is not None

    def _has_marks(self, at: int) -> bool:
        return self._names[at] != "tokens" and any(map(is_mark, self._listed[at][:10]))

    def _tokens_for(self, tags: int | None) -> int | None:
        """The column that lists strings, and in most rows as many as there are tags."""
        if tags is not None and not self._lists(tags):
            return None
        named = [at for name in _TOKEN_NAMES for at, own in enumerate(self._names) if own == name]
        if given := self._options.text_column:
            named.insert(0, look_up(self._header, given, "text_column"))
        for at in (at for at in named if at != tags):
            rows = [(own, r) for r in self._top if (own := as_tokens(r.cell(at)))]
            if tags is not None:
                fitting = [own for own, r in rows if len(as_list(r.cell(tags)) or ()) == len(own)]
                is_sure = self._names[at] == "tokens" and self._names[tags] == "nertags"
                rows = rows if is_sure or len(fitting) >= len(rows) / 2 else []
            if rows:
                return at
        return None

    def _text_of(self, tokens: int) -> int:
        """The column that the tokens were cut from, or else their own."""
        rows = [(own, r) for r in self._top if (own := as_tokens(r.cell(tokens)))]
        for at in range(len(self._header)):
            if all(isinstance(text := r.cell(at), str) and locate(own, text) for own, r in rows):
                return at
        return tokens

    def _with_filled_text(self, options: UploadOptions) -> UploadOptions:
        """A data set's own rows have both `text` and `messages`, and one of them is null."""
        both = [at for at, name in enumerate(self._header) if name in ("text", "messages")]
        filled = [at for at in both if self._is_filled(at)]
        if options.text_column or options.response_column or (len(both), len(filled)) != (2, 1):
            return options
        return options.model_copy(update={"text_column": str(filled[0])})

    def _is_split(self, at: int) -> bool:
        """Whether it holds tokens. Those that are printed in a cell can pass for a text."""
        return any(isinstance(cell := r.cell(at), list) and as_tokens(cell) for r in self._top)

    def _is_filled(self, at: int) -> bool:
        return not all(is_blank(record.cell(at)) for record in self._top)

    def _lists(self, at: int) -> bool:
        return any(as_list(record.cell(at)) is not None for record in self._top)

    @cached_property
    def _listed(self) -> list[list[Any]]:
        """What each column's first lists hold."""
        columns = range(len(self._header))
        firsts = [[item for r in self._top for item in self._items_in(r, at)] for at in columns]
        named = (at for at in columns if self._names[at] in (*TAG_NAMES, *_LESS_SURE))
        waiting = [at for at in named if not firsts[at] and self._lists(at)][:_MAX_AWAITED]
        for record in self._read_again() if waiting else ():
            for at in waiting:
                firsts[at] = self._items_in(record, at)
            if not (waiting := [at for at in waiting if not firsts[at]]):
                break
        return firsts

    def _items_in(self, record: Record, at: int) -> list[Any]:
        items = as_list(record.cell(at)) or []
        if items and is_label_studio(self._header, at):
            return [region for annotation in items for region in regions_of(annotation)]
        return items
