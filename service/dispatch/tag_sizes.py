"""How much of a reply tags may take. They grow with the text: at most, each word is one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from planning.sizes import label_bytes, tag_bytes
from probeserve.shapes.fields import json_of
from probeserve.tags.boundaries import count_words
from probeserve.tags.strings import strings_in
from schemas.probes import ProbeCard
from schemas.texts import Content


class TagSizes(NamedTuple):
    """In bytes, summed over the tagging probes."""

    num_probes: int
    per_tag: int
    per_placeholder: int

    @classmethod
    def of(cls, cards: Mapping[str, ProbeCard], has_messages: bool) -> "TagSizes":
        taggers = [card for card in cards.values() if card.head.is_per_token]
        per_tag = sum(tag_bytes(card.labels, has_messages) for card in taggers)
        return cls(len(taggers), per_tag, sum(label_bytes(card.labels) for card in taggers))

    def at_a_glance(self, num_chars: int, masked_bytes: int) -> int:
        """As if each character were a word."""
        return num_chars * self.per_tag + masked_bytes * (self.num_probes + self.per_placeholder)

    def by_words(
        self, read: Iterable[Content], masked: Sequence[Any], masked_bytes: int, limit: int
    ) -> int:
        """Closer, and slower. It stops counting once it is over the limit."""
        strings = (string.text for content in read for string in strings_in(content).values())
        size = masked_bytes * self.num_probes
        size += _weighed(strings, self.per_tag, limit - size)
        # Of all that was sent, since a repeat is masked though it is not read.
        copies = (one if isinstance(one, str) else json_of(one) for one in masked)
        return size + _weighed(copies, self.per_placeholder, limit - size)


def _weighed(texts: Iterable[str], per_word: int, room: int) -> int:
    size = 0
    for text in texts:
        if size > room:
            break
        size += per_word * count_words(text, most=(room - size) // per_word + 1)
    return size
