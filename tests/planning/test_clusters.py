from hypothesis import given
from hypothesis import strategies as st

from planning.clusters import Links
from schemas.rows import RowFacts

NAMES = st.integers(0, 30).map(str)  # a text and a group may have one name, and are no link


def linked(one, other):
    same_group = one.group is not None and one.group == other.group
    return same_group or one.fingerprint == other.fingerprint


@given(st.lists(st.tuples(NAMES, st.none() | NAMES), min_size=1, max_size=40))
def test_clusters_are_the_connected_components(pairs):
    rows = [RowFacts("label", None, group, text) for text, group in pairs]
    names = list(range(len(rows)))  # each row takes the lowest name among those it is linked to
    for _ in rows:
        for at, row in enumerate(rows):
            names[at] = min(n for n, other in zip(names, rows, strict=True) if linked(row, other))
    in_order = sorted(set(names))
    assert Links(rows).clusters().tolist() == [in_order.index(name) for name in names]
