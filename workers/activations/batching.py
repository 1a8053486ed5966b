"""Which inputs share a forward pass. Plain Python, no tensors."""

from collections.abc import Sequence

# A little padding is cheaper than another pass; this much is allowed on top of the share.
_FREE_PADDING_TOKENS = 32


def plan_batches(lengths: Sequence[int], max_tokens: int, max_padding: float) -> list[list[int]]:
    """Indices grouped by length, longest first, so that running out of memory shows early.

    Padded, a batch holds at most `max_tokens`, unless a single input is longer than that.
    """
    batches: list[list[int]] = []
    real = 0
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        if batches:
            padded = lengths[batches[-1][0]] * (len(batches[-1]) + 1)
            padding = padded - real - lengths[index]
            if padded <= max_tokens and padding <= max_padding * padded + _FREE_PADDING_TOKENS:
                batches[-1].append(index)
                real += lengths[index]
                continue
        batches.append([index])
        real = lengths[index]
    return batches
