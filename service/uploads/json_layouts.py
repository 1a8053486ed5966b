"""Where the rows stand in one JSON document."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from mmap import ACCESS_READ, mmap
from typing import IO, Any

import ijson

from probeserve.errors import listed, quote
from probeserve.option_lists import read_list
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.uploads import UploadOptions
from service.uploads.cells import as_split
from service.uploads.columns import TAG_NAMES, is_usual, names_text, simplify
from service.uploads.conversations import is_conversation
from service.uploads.objects import is_spacy_pair
from service.uploads.table import is_prose, unreadable, unsupported
from service.uploads.tags.marks import is_mark

_HALF_A_PAIR = re.compile(rb"\\u[dD][89abAB]..(?!\\u[dD][c-fC-F])")
_NO_LIST = "an object, or an empty list"
_DEPTH_CHANGES = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_AS_OBJECTS = 'save a list of objects such as {"text": …, "label": …}, or a CSV'


class JsonLayout:
    def __init__(self, file: IO[bytes], options: UploadOptions) -> None:
        self._file, self._options = file, options
        self.notices: dict[str, Notice] = {}  # by code, since the rows are read twice

    def items(self) -> Iterator[object]:
        """One list is read as a stream. Any other layout is loaded whole."""
        try:
            path = self._only_list
            self._file.seek(0)
            items = self._backend().items(self._file, path) if path else self._of(self._whole())
            for at, item in enumerate(items):
                is_bare = not at and isinstance(item, list)
                if is_bare and not (is_conversation(item) or is_spacy_pair(item)):
                    raise unsupported("JSON whose rows are lists, with no names", _AS_OBJECTS)
                yield item
        except (ijson.JSONError, ValueError) as error:
            reason = f"this is not valid JSON: {str(error).splitlines()[0][:100]}"
            raise unreadable(reason) from None

    def _whole(self) -> object:
        def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
            if len(found := dict(pairs)) < len(pairs):
                self._warn("keys_repeated", "an object has one key twice; the last was read")
            return found

        return json.load(self._file, object_pairs_hook=without_repeats)

    def _backend(self) -> Any:
        """The quick one turns half a surrogate pair into another character, with no word."""
        with mmap(self._file.fileno(), 0, access=ACCESS_READ) as content:
            return ijson.get_backend("python") if _HALF_A_PAIR.search(content) else ijson

    @cached_property
    def _only_list(self) -> str | None:
        """The path of the items, if the file is a list, or wraps one of objects and no other."""
        self._file.seek(0)
        depth, key = 0, ""
        firsts: dict[str, str | None] = {}  # the first event inside each key's value
        for event, value in ijson.basic_parse(self._file):
            if depth == 0 and event == "start_array":
                return "item"
            if depth == 1 and event == "map_key":
                if value in firsts:
                    return None
                key = value
                firsts[key] = None
            elif depth == 2 and not firsts[key]:
                firsts[key] = _NO_LIST if event in ("map_key", "end_map", "end_array") else event
            depth += _DEPTH_CHANGES.get(event, 0)
        lists = [key for key, first in firsts.items() if first not in (None, _NO_LIST)]
        of_objects = [key for key in lists if firsts[key] == "start_map"]
        if len(of_objects) != 1 or "." in of_objects[0] or names_text(list(firsts), self._options):
            return None
        if any(as_split(key) for key in firsts if key not in of_objects):
            return None
        self._name_the_rest(of_objects, lists)
        return f"{of_objects[0]}.item"

    def _name_the_rest(self, parts: list[str], lists: list[str]) -> None:
        if others := [key for key in lists if key not in parts]:
            message = f"the rows are in {listed(parts)}; {listed(others)} was not read"
            self._warn("lists_ignored", message)

    def _of(self, whole: Any) -> Iterator[object]:
        if isinstance(whole, list):
            yield from whole
        elif not isinstance(whole, dict) or self._is_one_row(whole):
            yield whole
        elif {"columns", "data"} <= whole.keys() and _are(list, [whole["columns"], whole["data"]]):
            names = list(map(str, whole["columns"]))
            for row in whole["data"]:
                yield dict(zip(names, row, strict=False)) if isinstance(row, list) else row
        elif parts := self._parts(whole):
            yield from self._joined(parts, whole)
        elif _are(dict | list, whole.values()):
            yield from _by_column(whole)
        elif sum(map(is_prose, whole)) > len(whole) / 2:
            raise unsupported("a JSON object from each text to its label", _AS_OBJECTS)
        else:
            yield whole

    def _is_one_row(self, whole: dict[str, Any]) -> bool:
        """Tags may quote a `text`, and so look like rows. Only their list's name can tell."""
        if is_conversation(whole.get("messages")):
            return True
        given = self._options.tags_column
        if not isinstance(whole.get("text"), str) or (self._options.label_column and not given):
            return False
        names = [simplify(given)] if given else [*TAG_NAMES, "label", "labels"]
        return any(_lists_tags(value) for key, value in whole.items() if simplify(key) in names)

    def _parts(self, whole: dict[str, Any]) -> list[str]:
        """The keys that each hold some of the rows."""
        if whole.keys() & read_list(self._options.pair_columns):
            return []
        filled = {key: value for key, value in whole.items() if value}
        lists = {key: value for key, value in filled.items() if isinstance(value, list)}
        splits = [key for key in filled if as_split(key) and isinstance(whole[key], dict | list)]
        of_objects = [key for key, value in lists.items() if isinstance(value[0], dict)]
        with_texts = [key for key in of_objects if names_text(list(lists[key][0]), self._options)]
        if splits or with_texts:
            return list(dict.fromkeys(splits + with_texts))
        if names_text(list(whole), self._options) or any(is_usual(key, "label") for key in whole):
            return []  # they are columns, or one row's fields
        if of_objects:
            return of_objects
        if len(lists) < 2 or not all(is_prose(value[0]) for value in lists.values()):
            return []
        message = f"the lists {listed(lists)} were each read as a class, but may be columns"
        self._warn("layout_guessed", message, Advice(option="text_column"))
        return list(lists)

    def _joined(self, parts: list[str], whole: dict[str, Any]) -> Iterator[object]:
        """A list's name is its rows' split, or else their label, unless they have their own."""
        self._name_the_rest(parts, [key for key, v in whole.items() if v and isinstance(v, list)])
        for key in parts:
            field = None
            for item in self._of(whole[key]):
                is_bare = isinstance(item, str) or is_conversation(item)
                row = {"text": item} if is_bare else item
                if not isinstance(row, dict) or len(parts) == 1:
                    yield row
                    continue
                field = field or self._field_for(key, row)
                yield {field: key} | row

    def _field_for(self, key: str, first: dict[str, object]) -> str:
        if as_split(key):
            return "split"
        label = self._options.label_column
        if not any(is_usual(name, "label") or "label" in name or name == label for name in first):
            return "label"
        message = f"the list {quote(key)} names no split, so its rows were read without one"
        self._warn("lists_joined", f"{message}; each list's name is in the column 'list'")
        return "list"

    def _warn(self, code: str, message: str, *advice: Advice) -> None:
        self.notices.setdefault(code, notice(code, message, *advice))


def _lists_tags(value: object) -> bool:
    return isinstance(value, list) and any(map(is_mark, value[:1]))


def _are(kind: Any, values: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def _by_column(whole: dict[str, Any]) -> Iterator[dict[str, object]]:
    """As pandas writes a table: each column a list, or an object by the row's index."""
    columns = {name: v if isinstance(v, dict) else dict(enumerate(v)) for name, v in whole.items()}
    for key in dict.fromkeys(chain.from_iterable(columns.values())):
        yield {name: column.get(key) for name, column in columns.items()}
