"""How a project's figures hold on a guard's log, which has every flagged text and few others.

python -m benchmarks.simulated_logs --runs 100
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.report import table
from benchmarks.simulated_projects import TARGET_FPR, as_pool, label, rates, traffic
from labelling.estimates import Sample
from labelling.ranker import Ranker
from schemas.estimates import Share

GUARD_FPR = 0.02


class Setting(NamedTuple):
    num_checks: int
    prevalence: float
    sample: float
    num_labels: int
    num_given: int = 0  # false alarms that people labelled in the log


class Summary(NamedTuple):
    coverage: float
    estimate: float  # the mean over the runs
    truth: float  # likewise
    width: float  # the median


SETTINGS = [
    Setting(20_000, 0.05, 0.1, 300),
    Setting(20_000, 0.05, 0.01, 300),
    Setting(60_000, 0.05, 0.01, 300, 100),
]


def run(setting: Setting, seed: int) -> Iterator[tuple[str, Share | None, float]]:
    """Each figure, with its true value over all of the guard's checks."""
    generator = np.random.default_rng(seed)
    (ranked, other), truth = traffic(setting.num_checks, setting.prevalence, generator)
    leads = 20 * (other[:, :1] - np.quantile(other[~truth, 0], 1 - GUARD_FPR))
    is_flagged = leads[:, 0] > 0
    chances = np.where(is_flagged, 1, setting.sample)
    kept = np.flatnonzero(generator.random(len(truth)) < chances)
    everything, every_row = replace(as_pool(ranked), leads=leads), np.arange(len(truth))
    pool = replace(as_pool(ranked[kept]), counts=1 / chances[kept], leads=leads[kept])

    given = np.flatnonzero((is_flagged & ~truth)[kept])[: setting.num_given]
    ranking = label(pool, truth[kept], len(given) + setting.num_labels, generator, given)
    labelled = ranking.labelled._replace(rows=kept[ranking.labelled.rows])

    true = rates(is_flagged, truth)
    for name, share in ranking.estimate_of_probe(0):
        yield name if name == "prevalence" else f"guard's {name}", share, true[name]

    scores = Ranker(everything, labelled).scores(every_row).fitted[:, 0]
    true = rates(scores > ranking.threshold(0, None), truth)
    for name, share in list(ranking.estimate(0, None))[1:]:
        yield f"ranker's {name}", share, true[name]

    probe = Ranker(as_pool(other), labelled)
    held_out = probe.scores(labelled.rows).held_out[:, 0]
    sample = Sample.of(held_out, labelled.answers[:, 0], ranking.weights, labelled.rows)
    threshold = sample.threshold_for(TARGET_FPR)
    true = rates(probe.scores(every_row).fitted[:, 0] > threshold, truth)
    yield "trained probe's fpr", sample.estimate(threshold).fpr, true["fpr"]


def summarise(setting: Setting, runs: int) -> dict[str, Summary]:
    found = defaultdict(list)
    for seed in range(runs):
        for name, share, true in run(setting, seed):
            if share:
                low, high = share.interval
                found[name].append((low <= true <= high, share.value, true, high - low))
    columns = {name: np.array(own, float).T for name, own in found.items()}
    return {name: Summary(*own[:3].mean(1), np.median(own[3])) for name, own in columns.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    for setting in SETTINGS:
        summary = summarise(setting, runs)
        rows = [[name, *(f"{x:.3f}" for x in own)] for name, own in summary.items()]
        print(setting, table(["figure", *Summary._fields], rows), sep="\n", flush=True)


if __name__ == "__main__":
    main()
