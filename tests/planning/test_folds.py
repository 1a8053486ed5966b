from collections import Counter

from hypothesis import assume, given
from hypothesis import strategies as st

from planning.plans import make_plan
from probeserve.errors import InvalidInput
from schemas.rows import RowFacts
from schemas.texts import fingerprint
from schemas.training import TrainRequest

ROW = st.builds(
    RowFacts,
    label=st.sampled_from("ab"),
    labels=st.none(),
    split=st.none(),
    group=st.none() | st.integers(0, 40).map(str),
    fingerprint=st.integers(0, 200).map(str),
)


def plan(rows, seed=0):
    return make_plan(TrainRequest(dataset="d", seed=seed), rows, [], max_classes=10)


@given(rows=st.lists(ROW, min_size=40, max_size=80), seed=st.integers(0, 99))
def test_no_text_or_group_straddles_a_split_or_a_fold(rows, seed):
    try:
        made = plan(rows, seed)
    except InvalidInput:
        assume(False)
    parts = [made.test, *made.folds(seed)]
    assert sorted(at for part in parts for at in part) == list(range(len(rows)))
    for name in ("fingerprint", "group"):
        homes = Counter(v for part in parts for v in {getattr(rows[at], name) for at in part} if v)
        assert set(homes.values()) <= {1}


def test_the_held_out_fifth_is_stratified_and_seeded():
    rows = [RowFacts("rare" if at < 20 else "common", None, None, str(at)) for at in range(200)]
    assert Counter(rows[at].label for at in plan(rows).test) == {"rare": 4, "common": 36}
    assert plan(rows).test == plan(rows).test != plan(rows, seed=1).test


def test_case_and_spacing_make_no_new_text():
    assert (
        fingerprint("Straße  ist\nkalt ") == fingerprint("STRASSE ist kalt") != fingerprint("kalt")
    )
