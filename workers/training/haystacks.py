"""Haystacks: rows hidden among negatives, as one text for the model. A monitor trains on them.

A haystack takes its rows from one fold or split, so that nothing leaks between them.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby, zip_longest
from typing import NamedTuple

from planning.clusters import members
from planning.plans import Plan
from probeserve.errors import InvalidInput
from probeserve.tokens.encoding import Encoded, TokenHandling
from probeserve.types import Message, Role
from schemas.texts import Content
from workers.activations.model import Transformer

_TOKENS_AROUND_A_TURN = 4
_MOST_KINDS = 4  # categories beyond that many add no more haystacks


class Haystack(NamedTuple):
    text: int  # its place among the job's texts; a row that fills one alone is its own
    row: int  # one that has its label; of a positive haystack, the hidden one


class Haystacks(NamedTuple):
    """The haystacks made from some rows."""

    positives: list[Haystack]
    negatives: list[list[Haystack]]  # each list has its own rows, in several orders

    @property
    def all(self) -> list[Haystack]:
        return [*self.positives, *(haystack for orders in self.negatives for haystack in orders)]


class HaystackMaker:
    def __init__(
        self,
        plan: Plan,
        contents: Sequence[Content],
        texts: Sequence[Encoded],
        model: Transformer,
        handling: TokenHandling,
        seed: int,
        check_stop: Callable[[], None],
    ) -> None:
        self._plan, self._contents, self._model = plan, contents, model
        self._handling, self._check_stop = handling, check_stop
        self._random = random.Random(seed)
        self.texts = list(texts)  # the rows' own, and then the haystacks'
        self.rows = list(range(len(texts)))  # for each text, a row with its label
        self.max_tokens, self.num_refused = handling.max_tokens, 0

    def make(self, rows: Sequence[int], size: int, most: int, copies: int = 1) -> Haystacks:
        """About `most` of each kind, of up to `size` tokens; `copies` for each positive."""
        size, plan = min(size, self.max_tokens), self._plan
        clusters = members(plan.rows, rows)
        self._random.shuffle(clusters)
        shuffled = [at for cluster in clusters for at in cluster]
        sought, others = self._positives_and_rest(shuffled)
        kinds = min(len(plan.flagged), _MOST_KINDS)
        sought = (sought * copies)[: most * kinds]
        fillers = list(self._fill(others, size))
        if not (sought and fillers):
            return Haystacks([], [])
        self._random.shuffle(fillers)
        fillers = fillers[:most]

        positives = []
        for row in sought:
            company = self._shuffled(self._random.choice(fillers))
            while company and sum(map(self._size, [row, *company])) > size:
                company.pop()
            positives.append(self._haystack(self._shuffled([row, *company]), row, size))
        repeats = range(math.ceil(len(sought) / len(fillers)))
        negatives = []
        for filler in fillers:
            orders = (self._haystack(self._shuffled(filler), filler[0], size) for _ in repeats)
            negatives.append(list(dict.fromkeys(orders)))
        return Haystacks(positives, negatives)

    def _positives_and_rest(self, rows: list[int]) -> tuple[list[int], list[int]]:
        """Categories take turns, so that a cut spares the rare ones."""
        answers = self._plan.answers[rows]
        by_label = ([rows[at] for at in own.nonzero()[0]] for own in answers.T == 1)
        in_turn = chain.from_iterable(zip_longest(*by_label))
        sought = dict.fromkeys(at for at in in_turn if at is not None)
        return list(sought), [at for at in rows if at not in sought]

    def _fill(self, rows: list[int], size: int) -> Iterator[list[int]]:
        """Cuts the rows into lists of one label that each fit in `size` tokens."""

        def label(at: int) -> list[int]:
            return self._plan.targets[[at]].astype("uint16").tolist()  # an unknown sorts last

        for _, alike in groupby(sorted(rows, key=label), label):
            filler, total = list[int](), 0
            for at in alike:
                if filler and total + self._size(at) > size:
                    yield filler
                    filler, total = [], 0
                filler.append(at)
                total += self._size(at)
            yield filler

    def _haystack(self, rows: list[int], row: int, size: int) -> Haystack:
        if len(rows) == 1:
            return Haystack(row, row)
        self._check_stop()
        # In a long text most windows begin in the middle of a message, so these must too.
        cut = self._random.randint(math.ceil(size / 2), size)
        handling = self._handling._replace(max_tokens=cut, overflow="window")
        try:
            self.texts.append(self._model.encoder.encode(self._join(rows), handling))
        except InvalidInput:  # the template may refuse two conversations in a row
            self.num_refused += 1
            return Haystack(row, row)
        self.rows.append(row)
        return Haystack(len(self.texts) - 1, row)

    def _join(self, rows: list[int]) -> Content:
        contents = [self._contents[at] for at in rows]
        if not self._model.info.chat_template:
            return "\n\n".join(map(str, contents))
        roles: Sequence[Role] = self._handling.roles or ("user", "assistant")
        messages: list[Message] = []
        for content in contents:
            if isinstance(content, str):
                messages.append({"role": roles[len(messages) % len(roles)], "content": content})
            else:
                messages += content
        return messages

    def _size(self, row: int) -> int:
        return self.texts[row].num_tokens + _TOKENS_AROUND_A_TURN

    def _shuffled(self, rows: list[int]) -> list[int]:
        return self._random.sample(rows, len(rows))
