"""Warnings about one score: it rests on little, or only a new probe would get it right."""

from collections.abc import Iterator, Sequence
from functools import partial

from probeserve.probes.forms.base import State
from probeserve.probes.probe import Probe
from probeserve.probes.signs import only_rises
from probeserve.types import Notice

_RETRAIN = "train the probe again"


def doubts_of(
    probe: Probe, state: State, num_damped: int, early: Sequence[State] = ()
) -> Iterator[Notice]:
    """`early` has the states at the ends of messages, among the form's unsettled tokens."""

    notice = partial(_notice, probe)
    form, count = probe.form, state.num_tokens
    yield from lasting_doubts(probe, count, num_damped)
    if any(_is_noted(probe, one) for one in early) and not _is_noted(probe, state):
        fact = "flags this conversation's opening alone, but not with what follows"
        yield notice("flag_withdrawn", f"{fact}; {_RETRAIN}")
    elif count <= form.num_unsettled and _is_noted(probe, state):
        fact = "may take back its flag on so short a text when more follows"
        yield notice("flag_may_be_withdrawn", f"{fact}; {_RETRAIN}")


def lasting_doubts(probe: Probe, count: int, num_damped: int) -> Iterator[Notice]:
    """All that there are for a form with no unsettled tokens."""
    notice, form = partial(_notice, probe), probe.form
    yield from damping_doubts(probe, num_damped, count)
    if form.is_ruled_by_position(count):
        fact = "weighs the tokens of so long a text mostly by their position"
        yield notice("position_outweighs_text", f"{fact}; {_RETRAIN}")
    labels = (threshold["label"] for threshold in probe.thresholds)
    if form.signs and not all(only_rises(probe.head, label, form.signs) for label in labels):
        fact = "was not trained to look for what it flags, so harmless words can hide a passage"
        yield notice("positive_label_untrained", f"{fact}; {_RETRAIN} with the label to flag")


def damping_doubts(probe: Probe, num_damped: int, count: int) -> Iterator[Notice]:
    if num_damped > count / 2:
        fact = f"damped {num_damped} of {count} tokens for their huge norms"
        yield _notice(probe, "tokens_damped", f"{fact}, so its score says little about this text")


def _notice(probe: Probe, code: str, fact: str) -> Notice:
    return Notice(code=code, message=f"{probe.card['id']} {fact}")


def _is_noted(probe: Probe, state: State) -> bool:
    outputs = probe.form.read(state).tolist()
    scores = probe.head.judge(probe.head.scores(outputs), probe.thresholds)
    return bool(scores.get("flagged") or scores.get("review"))
