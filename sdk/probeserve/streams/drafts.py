"""A reply as far as it has arrived, and how much of it is ready to be checked."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple, TypeVar

from probeserve.streams.fields import strings_in

TextField = Literal["reasoning_content", "content", "refusal"]
Json = dict[str, Any]

_LONGEST_WORD = 32  # characters; some scripts have no spaces to wait for
_LAST_WORD = re.compile(r"\s+\S*\Z")


class Part(ABC):
    """Something that grows: a text or a tool call. Its sizes are in its own units."""

    is_whole = False
    passed = -1  # the size that a check has passed

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    def ready(self) -> int:
        """The size that may be checked now."""
        return self.size if self.is_whole else self.passed


class Text(Part):
    passed = 0

    def __init__(self, field: TextField) -> None:
        self.field, self.text = field, ""

    @property
    def size(self) -> int:
        return len(self.text)

    @property
    def ready(self) -> int:
        """Half a word has other tokens than the word, and half a surrogate pair is no character."""
        if self.is_whole:
            return self.size
        if last := _LAST_WORD.search(self.text, max(self.size - _LONGEST_WORD, 0)):
            return max(last.start(), self.passed)
        if self.size <= _LONGEST_WORD:
            return self.passed
        return max(self.size - ("\ud800" <= self.text[-1] <= "\udbff"), self.passed)


class Call(Part):
    def __init__(self, name: str = "", arguments: str = "") -> None:
        self.id, self.name, self.arguments = "", name, arguments

    @property
    def size(self) -> int:
        return len(self.name) + len(self.arguments)

    def written(self) -> Json:
        function = {"name": self.name or "unnamed", "arguments": self.arguments}
        return {"type": "function", "function": function} | ({"id": self.id} if self.id else {})


class Item(Part):
    """A built-in tool's item of the Responses API, which the service reads as it is."""

    def __init__(self) -> None:
        self.latest: Json = {}
        self._said: dict[Hashable, str] = {}  # every string that an event has shown the caller
        self._changes = 0

    @property
    def size(self) -> int:
        return self._changes

    def extend(self, key: Hashable, text: str) -> None:
        self._said[key] = self._said.get(key, "") + text
        self._changes += 1

    def repeat(self, text: str) -> None:
        if text not in self._said:
            self.extend(text, text)

    def left_out(self) -> list[Call]:
        """What its events said, and the item itself does not."""
        kept = [text for _, text in strings_in(self.latest)]
        lost = (text for text in self._said.values() if not any(text in one for one in kept))
        return [Call(self.latest.get("type", ""), text) for text in dict.fromkeys(lost)]


class Mark(NamedTuple):
    """A place in a part. A chunk waits until each place that it reaches has passed."""

    part: Part
    size: int


P = TypeVar("P", bound=Part)


class Draft:
    """Of one choice."""

    def __init__(self) -> None:
        self.parts: dict[tuple[type, Hashable], Part] = {}
        self.is_at_break = False  # a part has just ended, so waiting may bring no more of it
        self.last_call: Hashable = None  # its key
        self._touched: list[Part] = []

    def open(self, key: Hashable, new: P) -> P:
        """The part that the present chunk adds to. A text ends where another part goes on."""
        self.is_at_break |= bool(self.parts) and (type(new), key) not in self.parts
        part = self.parts.setdefault((type(new), key), new)
        assert isinstance(part, type(new))
        for other in self.parts.values():
            other.is_whole |= isinstance(other, Text)
        part.is_whole = False
        self.touch(part)
        return part

    def touch(self, part: Part) -> None:
        self._touched.append(part)

    def add_text(self, key: Hashable, field: TextField, text: str) -> None:
        if text:
            self.open((field, key), Text(field)).text += text

    def repeat_text(self, key: Hashable, field: TextField, whole: str) -> None:
        """A text from its start. If it is not what came in pieces, both are checked."""
        if not whole:
            return
        texts = [part for part in self.parts.values() if isinstance(part, Text)]
        own = self.parts.get((Text, (field, key)))
        if same := next((one for one in texts if (one.field, one.text) == (field, whole)), None):
            self.touch(same)
        elif isinstance(own, Text) and not whole.startswith(own.text):
            self.add_text((key, whole), field, whole)
        else:
            self.add_text(key, field, whole[own.size :] if own else whole)

    def take_marks(self) -> list[Mark]:
        """Those of the chunk that has just been read."""
        touched, self._touched = self._touched, []
        return [Mark(part, part.size) for part in touched]

    def end_touched(self) -> None:
        self._end(self._touched)

    def end(self, with_calls: bool = True) -> None:
        self._end([part for part in self.parts.values() if with_calls or isinstance(part, Text)])

    def _end(self, parts: list[Part]) -> None:
        self.is_at_break = True
        for part in parts:
            part.is_whole = True

    def unchecked(self) -> list[Mark]:
        return [Mark(part, part.ready) for part in self.parts.values() if part.ready > part.passed]

    def messages(self) -> list[Json]:
        """All that is ready, as messages to follow the caller's."""
        items, calls, texts = [], [], dict[str, list[str]]()
        for part in self.parts.values():
            if isinstance(part, Text) and part.ready:
                texts.setdefault(part.field, []).append(part.text[: part.ready])
            elif isinstance(part, Call) and part.is_whole:
                calls.append(part)
            elif isinstance(part, Item) and part.is_whole:
                items += [part.latest] if part.latest else []
                calls += part.left_out()
        own: Json = {field: "\n".join(each) for field, each in texts.items()}
        if calls:
            own["tool_calls"] = [call.written() for call in calls]
        return [*items, {"role": "assistant", "content": None, **own}] if own else items
