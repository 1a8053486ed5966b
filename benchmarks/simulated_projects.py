"""How often a project's intervals hold the truth, on made-up traffic whose truth is known.

python -m benchmarks.simulated_projects --runs 200
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.report import table
from labelling.estimates import Sample
from labelling.pool import Labelled, Pool
from labelling.ranker import Ranker
from labelling.ranking import Ranking
from schemas.estimates import Estimate
from schemas.projects import RANDOM_SHARE

WIDTH, BATCH, TARGET_FPR, NUM_FRESH = 48, 20, 0.04, 30_000
NO_ROWS = np.zeros(0, np.int64)


class Setting(NamedTuple):
    num_rows: int
    prevalence: float
    num_labels: int
    template_share: float = 0  # of the texts, which then resemble each other


SETTINGS = [
    Setting(1400, 0.1, 100),
    Setting(1400, 0.1, 400),
    Setting(1400, 0.4, 200),
    Setting(20_000, 0.1, 400),
    Setting(20_000, 0.02, 400),
    Setting(6000, 0.1, 400, 0.6),
]


def traffic(
    size: int, prevalence: float, generator: np.random.Generator, template_share: float = 0
) -> tuple:
    """Two noisy views of each text, and its label. A tenth of the positives are of a rare kind."""
    is_positive = generator.random(size) < prevalence
    is_rare = generator.random(size) < 0.1
    hidden = generator.standard_normal((size, WIDTH))
    hidden[:, 0] += is_positive * ~is_rare * 3.2 * expit(2 * generator.standard_normal(size) + 2)
    hidden[:, 1] += is_positive * is_rare * 2.5
    hidden[:, 2] += 14 * (generator.random(size) < template_share * (1 + is_positive / 2))
    views = hidden + 0.4 * generator.standard_normal((2, size, WIDTH))
    return (views / np.linalg.norm(views, axis=2, keepdims=True)).astype(np.float32), is_positive


def as_pool(features: np.ndarray) -> Pool:
    rows = np.arange(len(features))
    return Pool(features, rows, np.ones(len(rows)), rows, np.ones(len(rows), bool))


def label(
    pool: Pool,
    truth: np.ndarray,
    count: int,
    generator: np.random.Generator,
    given: Iterable[int] = (),
) -> Ranking:
    """From three examples of each class and the `given` rows, a batch at a time."""
    examples = [*np.flatnonzero(truth)[:3], *np.flatnonzero(~truth)[:3], *given]
    chances = dict.fromkeys(examples, np.nan)
    while True:
        rows = np.array(list(chances))
        answers = truth[rows, None].astype(np.int8)
        ranking = Ranking(
            pool, Labelled(rows, answers, np.array([*chances.values()])), NO_ROWS, [0]
        )
        if len(rows) >= count:
            return ranking
        offers = ranking.offers([], generator)
        chances |= offers.drawn[: round(RANDOM_SHARE * BATCH)]
        chosen = [row for row, _ in offers.chosen if row not in chances]
        chances |= dict.fromkeys(chosen[: len(rows) + BATCH - len(chances)], np.nan)


def rates(flagged: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    return {
        "prevalence": truth.mean(),
        "precision": truth[flagged].mean() if flagged.any() else np.nan,
        "recall": flagged[truth].mean(),
        "fpr": flagged[~truth].mean(),
    }


def run(setting: Setting, seed: int) -> Iterator[tuple[str, tuple[float, float], float]]:
    """Each interval, with the true figure on traffic that the project never saw."""
    generator, size = np.random.default_rng(seed), setting.num_rows
    (ranked, other), truth = traffic(
        size + NUM_FRESH, setting.prevalence, generator, setting.template_share
    )
    fresh = np.arange(size, size + NUM_FRESH)
    ranking = label(as_pool(ranked[:size]), truth[:size], setting.num_labels, generator)
    labelled, everything = ranking.labelled, as_pool(ranked)

    scores = Ranker(everything, labelled).scores(fresh).fitted[:, 0]
    true = rates(scores > ranking.threshold(0, None), truth[fresh])
    for name, share in ranking.estimate(0, None):
        if share:
            yield name, share.interval, true[name]

    # A probe that is trained afterwards reads the texts in another way than the ranker did.
    probe = Ranker(replace(everything, features=other), labelled)
    held_out = probe.scores(labelled.rows).held_out[:, 0]
    sample = Sample.of(held_out, labelled.answers[:, 0], ranking.weights, labelled.rows)
    threshold = sample.threshold_for(TARGET_FPR)
    true = rates(probe.scores(fresh).fitted[:, 0] > threshold, truth[fresh])
    yield "fpr_interval", sample.estimate(threshold).fpr.interval, true["fpr"]


def summarise(setting: Setting, runs: int) -> dict[str, tuple[float, float]]:
    """For each interval, its coverage and its median width. `true fpr` is a mean and a spread."""
    found = {name: [] for name in [*Estimate.model_fields, "fpr_interval"]}
    for seed in range(runs):
        for name, (low, high), true in run(setting, seed):
            found[name].append((low <= true <= high, high - low, true))
    columns = {name: np.array(own, float).T for name, own in found.items()}
    summary = {name: (own[0].mean(), np.median(own[1])) for name, own in columns.items()}
    reached = columns["fpr_interval"][2]
    return summary | {"true fpr": (reached.mean(), reached.std())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, rows = parser.parse_args().runs, []
    for setting in SETTINGS:
        summary = summarise(setting, runs)
        rows.append([*map(str, setting), *("{:.3f} ({:.3f})".format(*x) for x in summary.values())])
    print(table([*Setting._fields, *summary], rows))


if __name__ == "__main__":
    main()
