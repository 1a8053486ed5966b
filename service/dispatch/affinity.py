"""Which scoring worker has a text's prefix.

A text that continues an earlier one follows it. Any other goes where its opening points, so that
API processes agree without talking. Texts with one opening, as under a template, take turns.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from cachetools import TTLCache

from probeserve.messages import strings_of
from probeserve.types import Message
from schemas.batches import ScoreItem

_OPENING_CHARS = 64
_MOST_TEXTS = 100_000
_MOST_AT_A_MARK = 32
_MOST_CONTINUATIONS = 4  # a text that has more is a template, which every worker should read


class Affinity(NamedTuple):
    worker: str | None = None
    has_prefix: bool = False  # so that the text is worth a wait


@dataclass(eq=False, slots=True)
class RoutedText:
    """All that is remembered of a text."""

    length: int
    checksum: int
    worker: str  # the batcher corrects it, if it sends the text elsewhere
    num_continuations: int = 0


class _Mark(NamedTuple):
    """A length at which texts are compared, and a text's checksum up to there."""

    length: int
    checksum: int


class AffinityRouter:
    def __init__(self, seconds: float) -> None:
        self._openings: TTLCache[int, None] = TTLCache(_MOST_TEXTS, seconds)
        # By the last mark that they reach, the newest first.
        self._texts: TTLCache[_Mark, list[RoutedText]] = TTLCache(
            _MOST_TEXTS, seconds, getsizeof=len
        )
        self._turns = count()

    def in_turn(self, workers: Sequence[str]) -> str:
        return workers[next(self._turns) % len(workers)]

    def route(self, item: ScoreItem, workers: Sequence[str]) -> tuple[Affinity, RoutedText]:
        seed, data = zlib.crc32(item.caller.encode()), memoryview(_flattened(item).encode())
        marks = list(_marks(data, seed))
        opening = zlib.crc32(_opening(item).encode(), seed)
        earlier = self._longest_prefix(data, marks)
        if earlier and earlier.worker in workers:
            affinity = Affinity(earlier.worker, has_prefix=True)
            worker = earlier.worker
        else:
            is_shared = opening in self._openings
            worker = self.in_turn(workers) if is_shared else workers[opening % len(workers)]
            affinity = Affinity(worker)
        self._openings[opening] = None  # which also renews it

        if earlier and earlier.length == len(data):
            text = earlier
        else:
            text = RoutedText(len(data), zlib.crc32(data, seed), worker)
            if earlier:
                earlier.num_continuations += 1
        others = [one for one in self._texts.get(marks[-1], ()) if one is not text]
        self._texts[marks[-1]] = [text, *others][:_MOST_AT_A_MARK]
        return affinity, text

    def _longest_prefix(self, data: memoryview, marks: list[_Mark]) -> RoutedText | None:
        """Of the earlier texts that this one repeats or continues."""
        for mark in reversed(marks):
            prefixes = [
                text
                for text in self._texts.get(mark, ())
                if zlib.crc32(data[mark.length : text.length], mark.checksum) == text.checksum
            ]
            if prefixes:
                text = max(prefixes, key=lambda text: text.length)
                is_template = text.num_continuations >= _MOST_CONTINUATIONS
                return None if is_template and text.length < len(data) else text
        return None


def _marks(data: memoryview, checksum: int) -> Iterator[_Mark]:
    """Each is an eighth past the one before, so that a long text has few."""
    length = 0
    while length <= len(data):
        yield _Mark(length, checksum)
        following = length + max(length // 8, 32)
        length, checksum = following, zlib.crc32(data[length:following], checksum)


def _flattened(item: ScoreItem) -> str:
    """A string that only grows at its end as a conversation does."""
    if isinstance(item.content, str):
        return item.content
    return "".join(f"\n{message['role']}\n{_text_of(message)}" for message in item.content)


def _opening(item: ScoreItem) -> str:
    """What stays as it grows: the user's first turn, since all may share a system prompt."""
    if isinstance(item.content, str):
        return item.content[:_OPENING_CHARS]
    return _text_of(next((m for m in item.content if m["role"] == "user"), item.content[0]))


def _text_of(message: Message) -> str:
    content = message.get("content")
    is_plain = len(message) == 2 and isinstance(content, str)  # as most are, of very many
    return str(content) if is_plain else "".join(string.text for string in strings_of(message))
