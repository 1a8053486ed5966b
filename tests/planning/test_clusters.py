import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from planning.clusters import Links
from schemas.rows import RowFacts

NAMES = st.integers(0, 30).map(str)  # a text and a group may have one name, and are no link


@given(st.lists(st.tuples(NAMES, st.none() | NAMES), min_size=1, max_size=40))
def test_clusters_are_the_connected_components(pairs):
    rows = [RowFacts("label", None, group, text) for text, group in pairs]
    linked = [
        [a.fingerprint == b.fingerprint or a.group == b.group is not None for a in rows]
        for b in rows
    ]
    assert Links(rows).clusters().tolist() == connected_components(np.array(linked))[1].tolist()
