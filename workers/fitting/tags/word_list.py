"""The baseline for tags: each word is judged by how often it was tagged in training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from probeserve.probes.heads.tags import NO_TAG
from probeserve.tags.decoding import WordScores
from probeserve.tags.strings import strings_in
from probeserve.tags.words import Words
from probeserve.types import Content
from workers.fitting.tags.texts import TaggedText

_PRIOR = 0.5  # untagged sightings that each word starts with, so that one tag proves little


class WordList:
    def __init__(self, rows: Iterable[tuple[Content, TaggedText]], num_labels: int) -> None:
        self._num_labels = num_labels
        self._classes = defaultdict[str, Counter[int]](Counter)
        self._begun = Counter[str]()
        for content, text in rows:
            for words, spellings in _spellings(content, text):
                targets = text.targets[words.tokens][words.first_tokens].tolist()
                for spelling, (own_class, begins) in zip(spellings, targets, strict=True):
                    self._classes[spelling][own_class] += 1
                    self._begun[spelling] += begins

    def word_scores(self, content: Content, text: TaggedText) -> list[WordScores]:
        return [self._scores(*string) for string in _spellings(content, text)]

    def _scores(self, words: Words, spellings: Sequence[str]) -> WordScores:
        counts, begun = np.zeros((len(spellings), self._num_labels + 1)), np.zeros(len(spellings))
        for at, spelling in enumerate(spellings):
            for own_class, count in self._classes.get(spelling, {}).items():
                counts[at, own_class] = count
            begun[at] = self._begun[spelling]
        counts[:, NO_TAG] += _PRIOR
        tagged = counts[:, 1:]
        begins = (begun + _PRIOR) / (tagged.sum(1) + 2 * _PRIOR)
        return WordScores(words, tagged / counts.sum(1, keepdims=True), begins)


def every_word(text: TaggedText, label: int, num_labels: int) -> list[WordScores]:
    """The constant guess: all of each string is one tag."""
    by_token = np.broadcast_to(np.eye(num_labels + 1)[label], (len(text), num_labels + 1))
    return [WordScores.of(words, by_token) for words in text.words]


def _spellings(content: Content, text: TaggedText) -> Iterable[tuple[Words, list[str]]]:
    strings = strings_in(content)
    for words in text.words:
        string, edges = strings[words.place].text, zip(words.starts, words.ends, strict=True)
        yield words, [string[start:end].casefold() for start, end in edges]
