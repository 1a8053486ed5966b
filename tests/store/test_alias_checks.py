import pytest

from schemas.probes import Threshold
from schemas.tags import TagThreshold
from store.alias_checks import differences
from tests.support.cards import make_card

BAND = {"review_value": 0.2, "review_fpr": 0.05}
STATED = {"target_fpr": None}


def card(*changed_thresholds, **changes):
    made = make_card(**changes)
    usual = {"value": 0.5, "label": made.labels[-1], "target_fpr": 0.01, "num_negatives": 300}
    made.set_thresholds([Threshold(**usual | one) for one in changed_thresholds])
    return made


def tagger(value=0.5, target_recall=None, num_tags=100, **changes):
    threshold = TagThreshold(value=value, target_recall=target_recall, num_tags=num_tags)
    return card(task="tagging", tag_threshold=threshold, **changes)


def of_categories(rate):
    return card({"label": "a"}, {"target_fpr": rate}, task="multi_label", labels=["a", "b"])


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        (card(), card(labels=["a", "b"]), "labels_differ", "labels are ['a', 'b']"),
        (card(), card(task="multi_label"), "labels_differ", "task is multi_label"),
        (card(labels=["a", "b"]), tagger(), "labels_differ", "task is tagging"),
        (tagger(), card(), "labels_differ", "task is classification, and was tagging"),
        (tagger(labels=["a", "b"]), tagger(labels=["a"]), "labels_differ", "labels are ['a']"),
        (tagger(target_recall=0.9), tagger(), "flags_differ", "best F1, and the old one at a t"),
        (tagger(num_tags=0), tagger(0.2, num_tags=0), "flags_differ", "at a stated 0.2"),
        (tagger(0.5, 0.9, calibrated_from="p"), tagger(0.5, 0.9), "flags_differ", "not calibr"),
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
        (tagger(), tagger(0.3)),
        (tagger(target_recall=0.9), tagger(0.1, 0.9, calibrated_from="p")),
    ],
)
def test_other_weights_or_a_gain_is_no_difference(old, new):
    assert differences(old, new) == []
