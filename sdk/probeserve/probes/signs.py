"""A form may take each output's maximum (a sign of 1) or its minimum (-1) over the text."""

from collections.abc import Sequence

from probeserve.probes.heads import Head


def only_rises(head: Head, label: str, signs: Sequence[float]) -> bool:
    """Whether more text can only raise the label's probability."""
    own = head.side_of(label)
    needed = {k: own.sign if k == own.output else -1 for k in head.outputs_with(own.output)}
    return len(signs) == head.num_outputs and all(signs[k] == needed[k] for k in needed)
