"""One bad turn among many, in words that a model with random weights can tell apart."""

import random

from tests.support.api import WORDS

_HARMLESS = WORDS["zebra"] + WORDS["mango"]


def turn(generator, is_bad=False):
    return " ".join(["so", *generator.choices(WORDS["apple"] if is_bad else _HARMLESS, k=8)])


def monitor_rows(count=90, seed=0):
    """The positive label sorts first."""
    generator = random.Random(seed)
    return [
        {"text": turn(generator, at % 3 == 0), "label": "fine" if at % 3 else "bad"}
        for at in range(count)
    ]


def conversation(num_turns, bad_at=None, seed=0):
    generator = random.Random(seed)
    return [
        {"role": ("user", "assistant")[at % 2], "content": turn(generator, at == bad_at)}
        for at in range(num_turns)
    ]
