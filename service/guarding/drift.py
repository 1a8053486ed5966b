"""Whether a rule flags clearly more or less often than it was calibrated to."""

from scipy.special import betaincinv

from probeserve.errors import quote
from schemas.base import Notice, notice
from schemas.decisions import Calibrated
from schemas.guard_stats import Drift, RuleStats

_CONFIDENCE = 0.999  # high, since an alert asks again every minute
_CAUSES = {
    "above": "there are more false flags than planned, or many real ones",
    "below": "the traffic is unlike the texts that set the threshold, which may miss things",
}


def rate_interval(hits: int, count: int, confidence: float = 0.95) -> tuple[float, float]:
    """Clopper and Pearson's."""
    tail = (1 - confidence) / 2
    low = betaincinv(hits, count - hits + 1, tail) if hits else 0
    high = betaincinv(hits + 1, count - hits, 1 - tail) if hits < count else 1
    return float(low), float(high)


def drift_of(hits: int, count: int, calibrated: Calibrated | None) -> Drift | None:
    if not (count and calibrated):
        return None
    (low, high), (least, most) = rate_interval(hits, count, _CONFIDENCE), calibrated.usual
    if low > most:
        return "above"
    return "below" if high < least else None


def drift_warning(rule: RuleStats, when: str) -> Notice:
    assert rule.calibrated
    assert rule.drift
    rate = rule.num_flagged / rule.num_scored
    fact = f"{quote(rule.probe)} flagged {100 * rate:.3g}% of {rule.num_scored}"
    fact += f" checks {when}, and was calibrated for {100 * rule.calibrated.rate:.3g}%"
    return notice("flag_rate_drift", f"{fact}; {_CAUSES[rule.drift]}, so label some decisions")
