"""Rows with several labels, in words that a model with random weights can tell apart."""

import random

from tests.support.api import WORDS

SIGNS = {"rude": WORDS["apple"], "warm": WORDS["zebra"]}


def text_with(categories, generator):
    words = generator.choices(WORDS["mango"], k=9 - 4 * len(categories))
    for category in categories:
        words += generator.choices(SIGNS[category], k=4)
    return " ".join(["so", *words])


def category_rows(count=120, seed=0):
    generator, kinds = random.Random(seed), [[], ["rude"], [], ["warm"], [], ["rude", "warm"]]
    return [
        {"text": f"{seed} {at} {text_with(kinds[at % 6], generator)}", "labels": kinds[at % 6]}
        for at in range(count)
    ]
