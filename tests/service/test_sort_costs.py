"""Sorting holds an order and not the rows, and finds it once."""

import tracemalloc

from service.exports.sorting import order_of


def test_an_order_is_found_once_in_a_few_bytes_a_row():
    count, reads = 50_000, []

    def read_scores():
        reads.append(1)
        return ((index, index // 2) for index in range(count))

    tracemalloc.start()
    order = order_of("counted", read_scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert order[:3].tolist() == [count - 2, count - 1, count - 4]
    assert peak < 32 * count
    assert (order_of("counted", read_scores) is order, len(reads)) == (True, 1)
