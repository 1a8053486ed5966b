"""The passage that set a monitor's score."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from probeserve.probes.heads.base import Side
from probeserve.tokens.vocabulary import Token
from probeserve.types import Peak

_PEAK_TOKENS = 10


class TokenRun(NamedTuple):
    """Some tokens in a row, and how hard each one pushed the score."""

    start: int
    pushes: Tensor | NDArray[np.floating]


Strongest = dict[Side, tuple[float, TokenRun]]  # each side's run so far, and its strength


def strongest_run(contributions: Tensor, side: Side, first: int) -> tuple[float, TokenRun]:
    """Within a window whose tokens start at `first`."""
    pushes = side.sign * contributions[:, side.output]
    runs = pushes.unfold(0, min(_PEAK_TOKENS, len(pushes)), 1)
    start = int(runs.sum(1).argmax())
    # A window's shares are of an average, so a short window's would seem the larger.
    return float(runs[start].sum()) * len(pushes), TokenRun(first + start, runs[start].clone())


def peak_of(run: TokenRun, tokens: Sequence[Token]) -> Peak:
    """A run may cross from one message into the next. The one that pushed hardest has the peak."""
    by_piece = defaultdict[tuple[int | None, str | None], list[tuple[Token, float]]](list)
    for at, push in enumerate(run.pushes.tolist(), run.start):
        by_piece[tokens[at].message, tokens[at].field].append((tokens[at], push))
    strongest = max(by_piece.values(), key=lambda pairs: sum(push for _, push in pairs))
    return place_of([token for token, _ in strongest])


def place_of(tokens: Sequence[Token]) -> Peak:
    """Of tokens from one string."""
    place = Peak(start=min(t.start for t in tokens), end=max(t.end for t in tokens))
    if tokens[0].message is not None:
        place["message"] = tokens[0].message
    if tokens[0].field is not None:
        place["field"] = tokens[0].field
    return place
