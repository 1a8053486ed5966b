"""The ledger in a plain model of an engine, whose every row says which prefix it came from."""

import random
from collections import deque
from itertools import count

import numpy as np
import pytest

from probeserve.vllm.ledger import Ledger

BLOCK, NUM_BLOCKS, STEP = 4, 14, 9


def row_of(tokens):
    return [hash(tuple(tokens)) % 2**20, len(tokens) - 1]


def as_rows(data):
    return np.frombuffer(data, np.float32).reshape(-1, 2).tolist()


class Sequence:
    def __init__(self, name, tokens, prompt_length):
        self.name, self.tokens, self.known = name, tokens, prompt_length
        self.blocks, self.computed, self.received = [], 0, []


class Engine:
    """It chunks, shares and evicts blocks, preempts, aborts, and runs `lag` steps ahead."""

    def __init__(self, seed, lag):
        self.random, self.lag = random.Random(seed), lag
        self.ledger, self.in_flight = Ledger(2, NUM_BLOCKS, BLOCK), deque()
        self.live, self.cached, self.names = [], {}, count()
        self.num_hits = self.num_preempted = self.num_finished = 0

    def step(self):
        if len(self.live) < 5:
            tokens = [0] * self.random.randrange(12) + self.random.choices([0, 1], k=12)
            length = len(tokens) - self.random.randint(1, 8)
            self.live.append(Sequence(str(next(self.names)), tokens, length))
        if self.random.random() < 0.05:
            self.end(self.random.choice(self.live))
        if self.live and self.random.random() < 0.1:
            self.preempt(self.random.choice(self.live))
        self.in_flight.append(self.schedule())
        while len(self.in_flight) > self.lag:
            self.update(self.in_flight.popleft())

    def schedule(self):
        budget, planned = STEP, []
        for one in self.live:
            if budget and not one.blocks:
                self.hit_the_cache(one)
            ahead = self.lag if one.computed == one.known else 0
            size = min(budget, min(one.known + ahead, len(one.tokens)) - one.computed)
            if size <= 0 or not self.allocate(one, one.computed + size):
                continue
            span = self.ledger.plan(one.name, one.computed, size, one.blocks.__getitem__)
            one.computed, budget = one.computed + size, budget - size
            for at in range(min(one.computed, one.known) // BLOCK):  # before it has run
                self.cached.setdefault(tuple(one.tokens[: (at + 1) * BLOCK]), one.blocks[at])
            planned.append((one, span))
        self.random.shuffle(planned)
        return planned

    def hit_the_cache(self, one):
        while (end := one.computed + BLOCK) < one.known:
            if (block := self.cached.get(tuple(one.tokens[:end]))) is None:
                return
            one.blocks.append(block)
            one.computed, self.num_hits = end, self.num_hits + 1

    def allocate(self, one, length):
        while len(one.blocks) * BLOCK < length:
            free = {*range(NUM_BLOCKS)} - {block for other in self.live for block in other.blocks}
            if not free:
                self.preempt(one)
                return False
            one.blocks.append(self.random.choice(sorted(free)))
            self.cached = {key: at for key, at in self.cached.items() if at != one.blocks[-1]}
        return True

    def preempt(self, one):
        one.blocks, one.computed, self.num_preempted = [], 0, self.num_preempted + 1

    def end(self, one):
        self.live.remove(one)
        self.ledger.close(one.name)

    def update(self, planned):
        rows = [
            row_of(one.tokens[: at + 1])
            for one, span in planned
            for at in range(span.start, span.start + span.size)
        ]
        lengths = [one.known for one, _ in planned]
        rows = np.array(rows, np.float32).reshape(-1, 2)
        self.ledger.record([span for _, span in planned], rows, lengths)
        for one, span in planned:
            if one in self.live and span.start + span.size == one.known:
                one.received += as_rows(self.ledger.take(one.name))
                assert one.received == [row_of(one.tokens[: at + 1]) for at in range(one.known)]
                one.known += 1
                if one.known > len(one.tokens):
                    self.end(one)
                    self.num_finished += 1


@pytest.mark.parametrize("lag", [0, 1])
@pytest.mark.parametrize("seed", range(5))
def test_each_sequence_gets_the_row_of_each_of_its_tokens_once(seed, lag):
    engine = Engine(seed, lag)
    for _ in range(400):
        engine.step()
    assert min(engine.num_hits, engine.num_preempted, engine.num_finished) > 20
    assert len(engine.ledger) <= len(engine.live)


def run(ledger, name, start, values, length=99):
    span = ledger.plan(name, start, len(values), lambda at: at + 1)
    ledger.record([span], np.array([[value, 0] for value in values], np.float32), [length])
    return [row[0] for row in as_rows(ledger.take(name))]


def test_the_row_of_a_token_that_may_yet_be_dropped_is_not_sent():
    ledger = Ledger(2, 0, 1)
    assert run(ledger, "a", 0, [1, 2, 3], length=2) == [1, 2]
    assert run(ledger, "a", 0, [1, 2, 4]) == [4]


def test_a_prefix_whose_rows_were_lost_is_not_finite_and_its_blocks_are_given_up():
    ledger = Ledger(2, 4, 2)
    run(ledger, "a", 0, [1, 2, 3, 4])
    assert (run(ledger, "b", 4, [5]), ledger.take_spoiled_blocks()) == ([1, 2, 3, 4, 5], set())
    ledger.lose_track()
    assert np.isnan(run(ledger, "c", 4, [5])).tolist() == [True] * 4 + [False]
    assert (ledger.take_spoiled_blocks(), ledger.take_spoiled_blocks()) == ({1, 2}, set())


def test_with_no_table_nothing_follows_a_gap():
    assert run(Ledger(2, 0, 1), "a", 3, [1]) == []
