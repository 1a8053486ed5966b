"""Whether two probes can be compared, and on which labels."""

from planning.heads import rules_of
from probeserve.errors import Conflict, InvalidInput, listed, quote
from schemas.probes import ProbeCard

_MOST_CELLS = 2048  # each has about 1 kB of figures in the result


def labels_to_compare(candidate: ProbeCard, live: ProbeCard) -> list[str]:
    """Those that both flag. A probe that names no label to flag is asked about the other's."""
    for field, card in (("probe", candidate), ("against", live)):
        if card.head.is_per_token:
            fact = "a comparison job counts flagged texts, and a tagging probe marks passages"
            remedy = "to compare two, give both to a scoring job on rows with `tags`"
            raise InvalidInput("task_unsupported", f"{fact}; {remedy}").at(field)
    if candidate.id == live.id:
        raise InvalidInput("same_probe", f"both names mean {live.id}").at("against")
    if candidate.model != live.model:
        reason = f"one job reads one model; received {candidate.model} and {live.model}"
        raise InvalidInput("models_differ", reason).at("against")
    ours, theirs = _flagged(candidate, live, "probe"), _flagged(live, candidate, "against")
    if set(ours) != set(theirs):
        reason = (
            f"it flags {listed(ours)}, and the probe it is compared with flags {listed(theirs)}"
        )
        raise InvalidInput("labels_differ", reason).at("probe")
    if live.all_thresholds and not candidate.all_thresholds:
        reason = f"it has no threshold, so it would flag nothing in place of {live.id}"
        raise InvalidInput("no_threshold", f"{reason}; calibrate it first").at("probe")
    return ours


def _flagged(card: ProbeCard, other: ProbeCard, field: str) -> list[str]:
    borrowed = other.positive_label if other.positive_label in card.labels else None
    try:
        return rules_of(card.head).labels_to_calibrate(None, card.positive_label or borrowed)
    except InvalidInput as error:
        if error.code != "positive_label_required":
            raise InvalidInput(error.code, error.reason).at(field) from None
        fact = f"it does not say which of {listed(card.labels)} to flag"
        remedy = "calibrate it with that label, or compare whole classes in a scoring job"
        raise InvalidInput(error.code, f"{fact}; {remedy}").at(field) from None


def check_size(num_datasets: int, labels: list[str]) -> None:
    if (count := num_datasets * len(labels)) > _MOST_CELLS:
        reason = f"data sets × categories is {count}, and the limit is {_MOST_CELLS}"
        raise InvalidInput("too_many_datasets", reason).at("datasets")


def check_alias(alias: str, target: str | None, live_id: str) -> None:
    """Beating one probe is no reason to replace another. A new alias replaces nothing."""
    if target not in (None, live_id):
        reason = f"{quote(alias)} points at {target}, and the comparison is against {live_id}"
        raise Conflict("alias_moved", reason).at("alias")
