"""JSON and JSONL."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from mmap import ACCESS_READ, mmap
from typing import IO, Any

import ijson

from probeserve.errors import InvalidInput
from schemas.settings import Settings
from schemas.uploads import UploadOptions
from service.http.json_limits import PIECE_BYTES, check_json
from service.uploads.objects import Placed, Unread, as_table
from service.uploads.table import Table, unreadable

_HALF_A_PAIR = re.compile(rb"\\u[dD][89abAB]..(?!\\u[dD][c-fC-F])")


def read_json(text: IO[Any], options: UploadOptions, settings: Settings) -> Table:
    def parse(line: str) -> object:
        may_be_deep = line.count("[") + line.count("{") > settings.max_json_depth
        try:
            if may_be_deep or len(line) > settings.max_number_digits:
                check_json([line.encode()], settings, is_read_whole=False)
            return json.loads(line)
        except InvalidInput as error:
            return Unread(error.message)
        except ValueError:
            return Unread("it is not valid JSON")

    bounded_lines = iter(lambda: text.readline(1 << 24), "")
    opening = list(islice(filter(str.strip, bounded_lines), 20))
    whole_lines = sum(line[0] == "{" and isinstance(parse(line), dict) for line in opening)
    is_jsonl = (
        len(opening) > 1 and whole_lines > len(opening) / 2 - 1 and opening[0].strip() not in "[{"
    )
    file: IO[bytes] = text.buffer  # type: ignore[attr-defined]

    def lines() -> Placed:
        text.seek(0)
        return ((f"line {n}", parse(line)) for n, line in enumerate(text, 1) if line.strip())

    def items() -> Placed:
        return ((f"item {n}", item) for n, item in enumerate(_items(file), 1))

    if is_jsonl and whole_lines:
        return as_table(lines, options, settings.max_columns)
    # ijson crashes on a long number, and takes memory in the square of the depth.
    file.seek(0)
    try:
        check_json(iter(lambda: file.read(PIECE_BYTES), b""), settings, is_read_whole=False)
    except InvalidInput as error:
        raise unreadable(error.message) from None
    return as_table(items, options, settings.max_columns)


def _backend(file: IO[bytes]) -> Any:
    """The quick one turns half a surrogate pair into another character, with no word."""
    with mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        return ijson.get_backend("python") if _HALF_A_PAIR.search(content) else ijson


def _items(file: IO[bytes]) -> Iterator[object]:
    """Of a list; of the list of objects that an object wraps; or of an object of columns."""
    try:
        file.seek(0)
        path = None
        for prefix, event, _ in islice(ijson.parse(file), 10_000):
            top, _, rest = prefix.rpartition(".")
            if (prefix, event) == ("", "start_array") or (
                (event, rest) == ("start_map", "item") and "." not in top and top != "messages"
            ):
                path = prefix or "item"
                break
        file.seek(0)
        if path:
            yield from _backend(file).items(file, path)
            return
        whole = json.load(file)
    except (ijson.JSONError, ValueError) as error:
        raise unreadable(f"this is not valid JSON: {str(error).splitlines()[0][:100]}") from None
    is_columns = isinstance(whole, dict) and all(isinstance(v, dict | list) for v in whole.values())
    if not is_columns or "messages" in whole:
        yield whole
    elif {"columns", "data"} <= whole.keys():
        for row in whole["data"]:
            names = map(str, whole["columns"])
            yield dict(zip(names, row, strict=False)) if isinstance(row, list) else row
    else:
        columns = {
            name: v if isinstance(v, dict) else dict(enumerate(v)) for name, v in whole.items()
        }
        for key in dict.fromkeys(chain.from_iterable(columns.values())):
            yield {name: column.get(key) for name, column in columns.items()}
