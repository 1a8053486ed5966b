"""A finished comparison job, in a terminal."""

from collections.abc import Iterator
from typing import Any

from service.cli.display import print_table, say, with_interval


def print_comparison(job: Any) -> None:
    request, result = job["request"], job["result"]
    for dataset, own in result["by_dataset"].items():
        verdict = "passed" if own["passed"] else "failed"
        say(f"{own['name'] or dataset} {verdict}: {own['reason']}.")
        if rows := [[c, *cells] for c, one in own["by_label"].items() for cells in _figures(one)]:
            print_table(["label", "figure (95%)", "candidate", "live probe"], rows)
    say(f"{'Passed' if result['passed'] else 'Not passed'}: {result['reason']}.", "bold")
    if result["promotion"] and result["promotion"]["moved"]:
        say(f"{request['alias']} now points at {result['probe']}")
    if any(
        one["num_lost"] for d in result["by_dataset"].values() for one in d["by_label"].values()
    ):
        say(f"The catches that it loses: probeserve results {job['id']} --changed lost")


def _figures(own: Any) -> Iterator[list[object]]:
    def line(words: str, name: str, pair: Any) -> list[object]:
        return [words, with_interval(name, pair["probe"]), with_interval(name, pair["against"])]

    if own["recall"]:
        yield line("recall", "recall", own["recall"])
        yield ["caught by it alone", own["num_gained"], own["num_lost"]]
    if own["fpr"]:
        yield line("false flags", "fpr", own["fpr"])
    for equal in own["at_equal_fpr"]:
        yield line(f"recall at {100 * equal['fpr']:.3g}% false flags", "recall", equal["recall"])
