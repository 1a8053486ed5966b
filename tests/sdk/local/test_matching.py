import random
from difflib import SequenceMatcher
from itertools import pairwise

import pytest

from probeserve.local.matching import compared


@pytest.mark.parametrize("vocabulary", [1, 12, 5000])
@pytest.mark.parametrize("length", [40, 2000, 60_000])
def test_a_text_is_found_whole_among_what_a_template_adds(length, vocabulary):
    generator = random.Random(length)
    turns = [[-at, *generator.choices(range(vocabulary), k=length // 4)] for at in range(1, 5)]
    expected = [token for turn in turns for token in turn]
    ids = [*range(-900, -100), *turns[0], *turns[1], -7, -8, *turns[2], *turns[3], -9]
    stretches = list(compared(expected, ids))
    assert all((a.end, a.last) == (b.start, b.first) for a, b in pairwise(stretches))
    assert (stretches[-1].end, stretches[-1].last) == (len(expected), len(ids))
    same = [one for one in stretches if one.is_same]
    assert [token for one in same for token in ids[one.first : one.last]] == expected


def test_long_lists_with_nothing_in_common_differ():
    assert list(compared([1] * 50_000, [2] * 60_000)) == [(False, 0, 50_000, 0, 60_000)]


def test_many_parts_that_each_differ_throughout_share_one_budget(monkeypatch):
    sizes = []

    def counted(_, one, other, **options):
        sizes.append(len(one) * len(other))
        return SequenceMatcher(None, one, other, **options)

    monkeypatch.setattr("probeserve.local.matching.SequenceMatcher", counted)
    marks = [range(-10 * at, -10 * at + 9) for at in range(1, 50)]
    expected, ids = (
        [t for mark in marks for t in (*mark, *own * 60)] for own in ([1, 2], [1, 3, 4])
    )
    assert sum(one.end - one.start for one in compared(expected, ids)) == len(expected)
    assert 0 < sum(sizes) <= 300**2
