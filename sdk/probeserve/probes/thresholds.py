"""From probabilities to decisions."""

from collections.abc import Sequence

from probeserve.types import ProbeCard, Scores, Threshold


def thresholds_of(card: ProbeCard) -> list[Threshold]:
    """None, one for the positive class, or one for each category."""
    return [card["threshold"]] if card["threshold"] else list(card.get("thresholds", {}).values())


def judged(scores: Scores, thresholds: Sequence[Threshold]) -> Scores:
    if not thresholds:
        return scores
    chances = scores["probabilities"]
    passed = [one["label"] for one in thresholds if chances[one["label"]] > one["value"]]
    scores["flagged"] = bool(passed)
    if "labels" in scores:
        scores["labels"] = passed
    floors = {t["label"]: floor for t in thresholds if (floor := t.get("review_value")) is not None}
    if floors:
        scores["review"] = not passed and any(chances[label] > floors[label] for label in floors)
    return scores
