def spread(count: int, most: int) -> list[int]:
    """Up to `most` evenly spaced indices below `count`."""
    taken = min(count, most)
    return [at * count // taken for at in range(taken)]
