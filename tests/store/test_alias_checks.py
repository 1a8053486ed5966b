import pytest

from schemas.probes import Threshold
from store.alias_checks import differences
from tests.support.cards import make_card

BAND = {"review_value": 0.2, "review_fpr": 0.05}
STATED = {"target_fpr": None}


def card(*changed_thresholds, **changes):
    made = make_card(**changes)
    usual = {"value": 0.5, "label": made.labels[-1], "target_fpr": 0.01, "num_negatives": 300}
    made.set_thresholds([Threshold(**usual | one) for one in changed_thresholds])
    return made


def of_categories(rate):
    return card({"label": "a"}, {"target_fpr": rate}, task="multi_label", labels=["a", "b"])


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        (card(), card(labels=["a", "b"]), "labels_differ", "labels are ['a', 'b']"),
        (card(), card(task="multi_label"), "labels_differ", "task is multi_label"),
        (card({}), card(), "flags_differ", "no threshold"),
        (card({}), card({"label": "negative"}), "flags_differ", "flags 'negative', not"),
        (card(positive_label="positive"), card(), "flags_differ", "flags no label"),
        (card({}), card({"target_fpr": 0.001}), "flags_differ", "target_fpr of 0.001"),
        (card(STATED), card({}), "flags_differ", "at a stated 0.5"),
        (card(STATED), card(STATED | {"value": 0.9}), "flags_differ", "at a stated 0.9"),
        (of_categories(0.01), of_categories(0.1), "flags_differ", "'b' at a target_fpr of 0.1"),
        (card(BAND), card({}), "flags_differ", "no review band"),
        (card(BAND), card(BAND | {"review_fpr": 0.02}), "flags_differ", "review_fpr of 0.02"),
        (card({}, calibrated_from="p"), card({}), "flags_differ", "not calibrated"),
        (card({}, purpose="monitor"), card({}), "flags_differ", "not a monitor"),
        (card(), card(roles=["user"]), "reading_differs", "roles are user, and were all"),
        (card(roles=["user"]), card(), "reading_differs", "roles are all, and were user"),
        (card(overflow="window"), card(), "reading_differs", "overflow is truncate"),
        (card(), card(max_tokens=8), "reading_differs", "max_tokens is 8"),
        (card(), card(revision="other"), "reading_differs", "other model weights"),
    ],
)
def test_each_difference_is_named(old, new, code, said):
    (found,) = differences(old, new)
    assert (found.code, said in found.message) == (f"alias_{code}", True), found.message


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (card({}), card({"value": 0.9}, layers=[3], seed=1)),
        (card(roles=["user", "tool"]), card(roles=["tool", "user"])),
        (card(), card({}, purpose="monitor", overflow="window", max_tokens=1024)),
        (card({}), card(BAND, calibrated_from="p")),
    ],
)
def test_other_weights_or_a_gain_is_no_difference(old, new):
    assert differences(old, new) == []
