"""Reading a labeller's answers: single keys at a terminal, or else one line for each."""

import os
import string
import sys
import termios
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from itertools import count

from probeserve.errors import quote
from service.cli.calls import stop
from service.cli.display import err, say


class Command(Enum):
    SKIP, UNDO, TRAIN, QUIT = "s", "u", "t", "q"


Answer = Command | str | list[str]  # a class, or the categories that apply

_COMMANDS = {command.value: command for command in Command}
_KEYS = [key for key in f"123456789{string.ascii_lowercase}" if key not in _COMMANDS]
_NONE = "-"
_END_OF_INPUT = ("", "\x04")


def keys_for(labels: Sequence[str]) -> dict[str, str]:
    """Labels by their keys. A label such as `1` is its own key, and never another label's."""
    has_few = len(labels) <= len(_KEYS)
    free = (key for key in (_KEYS if has_few else map(str, count(1))) if key not in labels)

    def is_key(label: str) -> bool:
        return label in ("0", *_KEYS) if has_few else label.isdecimal()

    return {label if is_key(label) else next(free): label for label in labels}


class Lines:
    """Each line has a key or a label. Categories have commas between them."""

    def __init__(self, keys: dict[str, str], takes_several: bool) -> None:
        self._keys, self._takes_several = keys, takes_several
        self._labels = keys | {label: label for label in keys.values()}

    def ask(self) -> Answer:
        several = f"or several with commas, or {_NONE} for none, " if self._takes_several else ""
        is_a_label_too = _COMMANDS.keys() & self._labels
        self._print_keys(
            f"Type a key or a label, {several}then Enter.", "/" if is_a_label_too else ""
        )
        while line := sys.stdin.buffer.readline().decode(errors="replace"):
            if (answer := self._meaning(line.strip())) is not None:
                return answer
            reason = f"{quote(line.strip())} is not a label, a key or a command"
            if not sys.stdin.isatty():  # each later answer would go to the wrong row
                stop(f"{reason}; the answers before it are saved")
            say(reason, "yellow", err)
        return Command.QUIT

    def _meaning(self, typed: str) -> Answer | None:
        if label := self._labels.get(typed):
            return [label] if self._takes_several else label
        if command := _COMMANDS.get(typed.removeprefix("/")):
            return command
        parts = [] if typed == _NONE else [part.strip() for part in typed.split(",")]
        if self._takes_several and all(part in self._labels for part in parts):
            return list(dict.fromkeys(self._labels[part] for part in parts))
        return None

    def _print_keys(self, hint: str, before_commands: str = "") -> None:
        say("  ".join(f"[{key}] {label}" for key, label in self._keys.items()), "bold")
        commands = (f"[{before_commands}{one.value}] {one.name.lower()}" for one in Command)
        say("  ".join([*commands, hint]).rstrip(), "dim")


class Keys(Lines):
    """One key answers. A category's key turns it on or off, and Enter saves the row."""

    def ask(self) -> Answer:
        chosen = set[str]()
        with _key_by_key():
            self._print_keys("[Enter] save" if self._takes_several else "")
            while (key := _read_key()) not in _END_OF_INPUT:
                if key in _COMMANDS:
                    return _COMMANDS[key]
                if key == "\n" and self._takes_several:
                    return self._in_order(chosen)
                if key not in self._keys:
                    continue
                if not self._takes_several:
                    return self._keys[key]
                chosen ^= {self._keys[key]}
                say(f"Chosen: {', '.join(self._in_order(chosen)) or 'none'}")
        return Command.QUIT

    def _in_order(self, chosen: set[str]) -> list[str]:
        return [label for label in self._keys.values() if label in chosen]


def answers_for(labels: Sequence[str], takes_several: bool) -> Lines:
    keys = keys_for(labels)
    has_single_keys = sys.stdin.isatty() and all(len(key) == 1 for key in keys)
    return (Keys if has_single_keys else Lines)(keys, takes_several)


@contextmanager
def _key_by_key() -> Iterator[None]:
    """It also drops keys that were pressed early, which would label a text unseen."""
    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin, termios.TCSAFLUSH)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def _read_key() -> str:
    """An arrow key sends several characters at once, and none of them is an answer."""
    return os.read(sys.stdin.fileno(), 64).decode(errors="replace").replace("\r", "\n").lower()
