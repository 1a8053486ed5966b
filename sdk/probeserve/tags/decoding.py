"""From each token's probabilities to tags."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self, cast

import numpy as np

from probeserve.tags.words import Values, Words
from probeserve.types import FoundTag, Scores

_LEAST = 1e-9  # a sum of probabilities may round to just below 0


class WordScores(NamedTuple):
    words: Words
    by_label: Values  # [W, K]
    begins: Values  # [W] if the word is tagged, the chance that its tag begins with it

    @classmethod
    def of(cls, words: Words, by_token: Values) -> Self:
        """`by_token` [T, K + 1] is of the whole text: each label, and then that a tag begins."""
        own = by_token[words.tokens]
        return cls(words, words.average(own[:, :-1]).clip(0, 1), own[words.first_tokens, -1])

    @property
    def tagged(self) -> Values:
        """[W] the chance of any label. A name is masked even if it may be a place instead."""
        return np.asarray(self.by_label.sum(1).clip(0, 1))


def tag_scores(strings: Sequence[WordScores], labels: Sequence[str], threshold: float) -> Scores:
    tags = find_tags(strings, labels, threshold)
    found = {tag["label"] for tag in tags}
    highest = np.concatenate([np.zeros((1, len(labels))), *(s.by_label for s in strings)]).max(0)
    return {
        "tags": tags,
        "labels": [label for label in labels if label in found],
        "probabilities": dict(zip(labels, highest.tolist(), strict=True)),
        "flagged": bool(tags),
    }


def find_tags(
    strings: Sequence[WordScores], labels: Sequence[str], threshold: float
) -> list[FoundTag]:
    tags = []
    for scores in strings:
        words, tagged = scores.words, scores.tagged
        edges = np.flatnonzero(np.diff(tagged > threshold, prepend=False, append=False)).tolist()
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            for first, last, label in _divided(scores, start, stop):
                tag = {
                    "start": int(words.starts[first]),
                    "end": int(words.ends[last]),
                    "label": labels[label],
                    "score": float(tagged[first : last + 1].mean()),
                }
                tags.append(cast(FoundTag, tag | words.place.as_fields()))
    return tags


def _divided(scores: WordScores, start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """A run of tagged words as its likeliest tags: each one's first word, last word and label.

    This is Viterbi's algorithm, where the label may change only at the beginning of a tag.
    """
    emitted = np.log(scores.by_label[start:stop] + _LEAST)
    begins = scores.begins[start:stop]
    odds = np.log(begins + _LEAST) - np.log(1 - begins + _LEAST)
    best, opened = emitted[0], np.zeros(emitted.shape[1], int)  # by the label of the open tag
    closed = [(0, int(best.argmax()))]  # for each word, the best tag that ends there
    for at in range(1, len(emitted)):
        anew = best.max() + odds[at]
        opened = np.where(anew > best, at, opened)
        best = np.maximum(best, anew) + emitted[at]
        closed.append((int(opened[label := int(best.argmax())]), label))
    found, last = [], len(emitted) - 1
    while last >= 0:
        first, label = closed[last]
        found.append((start + first, start + last, label))
        last = first - 1
    return reversed(found)
