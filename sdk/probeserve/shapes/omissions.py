"""What was sent and is not read as it was sent, and the warnings that say so."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from probeserve.errors import quote
from probeserve.types import Notice, Role

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
REPLACEMENT = "\ufffd"

_MOST_NAMES = 11  # `quote` shows ten, and then that there are more
_MOST_NAME_CHARS = 200
_INDEX = re.compile(r"\[\d+\]")


@dataclass
class Omissions:
    """Of one text or conversation, or of many. It holds no value that was sent."""

    unknown: set[str] = field(default_factory=set)  # paths of fields
    encrypted: set[str] = field(default_factory=set)
    roles_with_media: set[Role] = field(default_factory=set)
    num_replaced: int = 0

    def __bool__(self) -> bool:
        return bool(self.unknown or self.encrypted or self.roles_with_media or self.num_replaced)

    def mend(self, text: str, unwanted: re.Pattern[str] = UNSTORABLE) -> str:
        """One character takes the place of one, so offsets hold."""
        mended, count = unwanted.subn(REPLACEMENT, text)
        self.num_replaced += count
        return mended

    def add_unknown(self, path: str) -> None:
        _note(self.unknown, [path])

    def add_encrypted(self, path: str) -> None:
        _note(self.encrypted, [path])

    def add(self, other: "Omissions") -> None:
        _note(self.unknown, sorted(other.unknown))
        _note(self.encrypted, sorted(other.encrypted))
        self.roles_with_media |= other.roles_with_media
        self.num_replaced += other.num_replaced

    def notices(self) -> Iterator[Notice]:
        if self.unknown:
            fact = f"the messages' fields {quote(sorted(self.unknown))} were not read"
            yield Notice(code="fields_ignored", message=fact)
        if self.encrypted:
            fact = f"the messages' fields {quote(sorted(self.encrypted))} are encrypted"
            yield Notice(code="text_encrypted", message=f"{fact}, so their text was not read")
        if self.roles_with_media:
            roles = " and ".join(sorted(self.roles_with_media))
            fact = f"images, audio, files or unknown blocks from {roles} were left out"
            yield Notice(code="media_left_out", message=f"a probe reads only text, so {fact}")
        if self.num_replaced:
            fact = f"{self.num_replaced} of the characters were NUL or half of a surrogate pair"
            yield Notice(code="characters_replaced", message=f"{fact}; each was read as U+FFFD")


def _note(names: set[str], paths: Iterable[str]) -> None:
    for path in paths:
        if len(names) < _MOST_NAMES:
            names.add(_INDEX.sub("[]", path[:_MOST_NAME_CHARS]))
