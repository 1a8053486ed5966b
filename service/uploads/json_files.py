"""JSON and JSONL."""

import json
from itertools import islice
from typing import IO, Any

from probeserve.errors import InvalidInput
from schemas.settings import Settings
from schemas.uploads import UploadOptions
from service.http.json_limits import PIECE_BYTES, check_json
from service.uploads.json_layouts import JsonLayout
from service.uploads.lines import filled_lines
from service.uploads.objects import LocatedItems, ParseFailure, as_table
from service.uploads.table import Table, unreadable


def read_json(text: IO[Any], options: UploadOptions, settings: Settings) -> Table:
    def parse(line: str) -> object:
        may_be_deep = line.count("[") + line.count("{") > settings.max_json_depth
        try:
            if may_be_deep or len(line) > settings.max_number_digits:
                check_json([line.encode()], settings, is_read_whole=False)
            return json.loads(line)
        except InvalidInput as error:
            return ParseFailure(error.message)
        except ValueError:
            return ParseFailure("it is not valid JSON")

    bounded_lines = iter(lambda: text.readline(1 << 24), "")
    opening = list(islice(filter(str.strip, bounded_lines), 20))
    whole_lines = sum(line[0] == "{" and isinstance(parse(line), dict) for line in opening)
    has_many_lines = len(opening) > 1 and opening[0].strip() not in "[{"
    looks_like_jsonl = has_many_lines and whole_lines > max(len(opening) / 2 - 1, 0)
    file: IO[bytes] = text.buffer  # type: ignore[attr-defined]

    def lines() -> LocatedItems:
        return ((number, parse(line)) for number, line in filled_lines(text))

    if options.format == "jsonl" or (looks_like_jsonl and not options.format):
        return as_table("jsonl", lines, options, settings.max_columns)
    # ijson crashes on a long number, and takes memory in the square of the depth.
    file.seek(0)
    try:
        check_json(iter(lambda: file.read(PIECE_BYTES), b""), settings, is_read_whole=False)
    except InvalidInput as error:
        raise unreadable(error.message) from None
    layout = JsonLayout(file, options)
    table = as_table("json", lambda: enumerate(layout.items(), 1), options, settings.max_columns)
    table.notices += layout.notices.values()
    return table
