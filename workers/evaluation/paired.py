"""Two probes' flags on the same rows: their shares, and their recalls at one false-flag rate."""

from math import hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from schemas.comparison_jobs import AtEqualFpr, PairedShares
from schemas.estimates import Share
from workers.evaluation.heads.base import Array
from workers.evaluation.intervals import effective_count, wilson

_Z = 1.96


class PairedRows(NamedTuple):
    """The positives of one label, or its negatives. The candidate is the first of each pair."""

    chances: Array  # [2, N]
    flags: NDArray[np.bool_]  # [2, N]
    clusters: NDArray[np.int64]  # [N]

    @property
    def size(self) -> int:
        return len(self.clusters)


def paired_shares(flags: NDArray[np.bool_], clusters: NDArray[np.int64]) -> PairedShares:
    count = effective_count(clusters)
    ours, theirs = (_share(share, *wilson(share, count), least=0) for share in flags.mean(1))
    return PairedShares(probe=ours, against=theirs, difference=_difference(flags, count))


def _difference(flags: NDArray[np.bool_], count: float) -> Share:
    """Bonett and Price's interval, which rests on the rows where the two disagree."""
    only = (flags & ~flags[::-1]).mean(1)
    up, down = (only * count + 1) / (count + 2)
    half = _Z * ((up + down - (up - down) ** 2) / (count + 2)) ** 0.5
    return _share(only[0] - only[1], up - down - half, up - down + half, least=-1)


def at_equal_fpr(positives: PairedRows, negatives: PairedRows, num_flagged: int) -> AtEqualFpr:
    """Each probe may flag that many negatives. The intervals allow for its threshold's own luck."""
    size, weight = negatives.size, effective_count(negatives.clusters) / negatives.size
    # Where the threshold for that rate on all such texts may stand, in ranks among these.
    ends = betaincinv(num_flagged * weight + 1, (size - num_flagged) * weight + 1, [0.025, 0.975])
    strictest = min(int(np.floor(ends[0] * size)), num_flagged)
    laxest = max(int(np.ceil(ends[1] * size)), num_flagged)
    descending = np.pad(-np.sort(-negatives.chances), [(0, 0), (0, 1)], constant_values=-np.inf)

    def caught(rank: int) -> NDArray[np.bool_]:
        return positives.chances > descending[:, [rank]]

    found = paired_shares(caught(num_flagged), positives.clusters)
    recalls = caught(num_flagged).mean(1)
    falls, rises = recalls - caught(strictest).mean(1), caught(laxest).mean(1) - recalls
    below, above = hypot(falls[0], rises[1]), hypot(rises[0], falls[1])
    recall = PairedShares(
        probe=_widened(found.probe, falls[0], rises[0], least=0),
        against=_widened(found.against, falls[1], rises[1], least=0),
        difference=_widened(found.difference, below, above, least=-1),
    )
    return AtEqualFpr(fpr=num_flagged / size, recall=recall)


def _widened(share: Share, below: float, above: float, least: int) -> Share:
    """Independent errors add in squares."""
    value, (low, high) = share.value, share.interval
    return _share(
        value, value - hypot(value - low, below), value + hypot(high - value, above), least
    )


def _share(value: float, low: float, high: float, least: int) -> Share:
    return Share(value=value, interval=(max(min(low, value), least), min(max(high, value), 1)))
