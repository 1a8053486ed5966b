"""A row as a tagging fit sees it: its words, and what each token should say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from probeserve.probes.heads.tags import NO_TAG
from probeserve.tags.strings import Place, strings_in
from probeserve.tags.words import Words, string_numbers, words_of
from probeserve.tokens.vocabulary import Token
from probeserve.types import Content, Tag


@dataclass(frozen=True)
class TaggedText:
    words: list[Words]
    strings: Tensor  # [T] the number of each token's string
    targets: Tensor  # [T, 2] its class, and whether a tag begins with it
    num_unread: int  # tags that no pooled token touches
    num_inside_words: int  # tags with an edge where no found tag can have one

    @classmethod
    def of(
        cls,
        content: Content,
        tokens: Sequence[Token],
        tags: Sequence[Tag],
        classes: Mapping[str, int],
    ) -> Self:
        by_place = {words.place: words for words in words_of(content, tokens)}
        strings = strings_in(content)
        starts, ends = np.array([(token.start, token.end) for token in tokens]).T
        targets, num_unread, num_inside = np.full((len(tokens), 2), NO_TAG), 0, 0
        for tag in tags:
            if not (words := by_place.get(Place.of(tag))):
                num_unread += 1
                continue
            start, end = _without_spaces(strings[words.place].text, tag)
            own = targets[words.tokens]
            first = np.searchsorted(ends[words.tokens], start, side="right")
            stop = np.searchsorted(starts[words.tokens], end)
            if first >= stop:
                num_unread += 1
                continue
            num_inside += _is_inside(words, start) or _is_inside(words, end)
            own[first:stop] = classes.get(tag["label"], NO_TAG), 0
            own[first, 1] = 1
        numbers, wanted = torch.from_numpy(string_numbers(tokens)), torch.from_numpy(targets)
        return cls(list(by_place.values()), numbers, wanted, num_unread, num_inside)

    def __len__(self) -> int:
        return len(self.targets)


def _without_spaces(text: str, tag: Tag) -> tuple[int, int]:
    passage = text[tag["start"] : tag["end"]]
    return tag["end"] - len(passage.lstrip()), tag["start"] + len(passage.rstrip())


def _is_inside(words: Words, offset: int) -> bool:
    at = np.searchsorted(words.starts, offset) - 1
    return bool(at >= 0 and offset < words.ends[at])
