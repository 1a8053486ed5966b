"""`--mask`: one output for each input, and nothing else on standard output."""

import json
import re
import sys
from typing import Any

from service.cli.display import print_warnings, printable

_LAYOUT = re.compile(r"(\r\n|\n|\t)")


class MaskedOutput:
    def __init__(self) -> None:
        self._has_warned = False

    def write(self, masked: str | list[Any], ending: str = "\n") -> None:
        """A conversation is a line of JSON."""
        text = masked if isinstance(masked, str) else json.dumps(masked)
        if "\n" in text and not self._has_warned:
            self._has_warned = True
            message = "a text has several lines, so only --json shows where each text ends"
            print_warnings([{"code": "text_has_lines", "message": message}])
        text += ending
        if sys.stdout.isatty():  # a pipe gets every character, but a terminal would obey some
            parts = _LAYOUT.split(text)
            text = "".join(part if _LAYOUT.fullmatch(part) else printable(part) for part in parts)
        # As bytes, since `echo` strips colour codes, and text mode may change line endings.
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()

    def withhold(self, name: str, error: Any, ending: str = "\n") -> None:
        """An empty line keeps the later outputs beside their inputs."""
        print_warnings([error | {"message": f"{name} was left out: {error['message']}"}])
        self.write("", ending or "\n")
