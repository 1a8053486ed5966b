"""Which inputs share a forward pass. Plain Python, no tensors."""

from collections.abc import Sequence

# A little padding is cheaper than another pass; this much is allowed on top of the share.
_FREE_PADDING_TOKENS = 32


def default_batch_tokens(device_type: str) -> int:
    return 32_768 if device_type == "cuda" else 1024


def plan_batches(
    lengths: Sequence[int], max_tokens: int, max_padding: float | None
) -> list[list[int]]:
    """Indices grouped by length, longest first, so that running out of memory shows early.

    A batch holds at most `max_tokens`, padding included, unless one input is longer than that.
    `max_padding` is a share of the batch, or None for a pass that pads nothing.
    """
    batches: list[list[int]] = []
    real = 0
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        real += lengths[index]
        if batches:
            size = real if max_padding is None else lengths[batches[-1][0]] * (len(batches[-1]) + 1)
            spare_padding = (max_padding or 0) * size + _FREE_PADDING_TOKENS
            if size <= max_tokens and size - real <= spare_padding:
                batches[-1].append(index)
                continue
        batches.append([index])
        real = lengths[index]
    return batches
