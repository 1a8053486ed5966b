"""Probes that flag "zebra" with the same weights, and thresholds that are known to differ."""

from functools import cache
from types import SimpleNamespace

from tests.support.api import make_rows, ok

POSITIVES, NEGATIVES = make_rows(20, ["zebra"], seed=1), make_rows(20, ["apple"], seed=2)
MIXED = [row for pair in zip(POSITIVES, NEGATIVES, strict=True) for row in pair]
TRAFFIC = [{"text": row["text"]} for row in NEGATIVES]


@cache
def candidates(api):
    """`live` and `twin` are right on every row. `strict` misses 4, and `lax` flags 3 too many."""
    trained = api.train_probe(layers=[0], recipe="fixed", positive_label="zebra")
    chances = sorted(api.chances(trained, [row["text"] for row in MIXED]))

    def flagging(count, **options):
        ends = [0, *chances, 1][len(MIXED) - count :][:2]
        return api.calibrate(trained, threshold=sum(ends) / 2, **options)["result"]["probe"]

    counts = {"live": 20, "twin": 20, "strict": 16, "lax": 23, "everything": 40, "nothing": 0}
    made = {name: flagging(count) for name, count in counts.items()}
    return SimpleNamespace(trained=trained, flagging=flagging, **made)


def submit(api, probe, against, *rows_by_dataset, **options):
    datasets = [api.upload(rows) for rows in rows_by_dataset or [MIXED]]
    request = {"probe": probe, "against": against, "datasets": datasets, **options}
    return api.post("/v1/jobs/compare", json=request)


def compare(api, *arguments, **options):
    return api.finished(ok(submit(api, *arguments, **options), 202)["id"])
