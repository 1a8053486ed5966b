"""Jobs whose rows could be shown wrongly. Each is made once for a service."""

from functools import cache

from tests.support.api import make_rows, ok

_OTHER = {"zebra": "apple", "apple": "zebra"}


def _flipped(row):
    return row | {"label": _OTHER[row["label"]]}


@cache
def leaky_job(api):
    """Test rows 40 to 69 are new, and 70 to 99 repeat. Rows 40, 41 and 99 are mislabelled."""
    rows, new = make_rows(40, length=12), make_rows(30, seed=1, length=12)
    test = [*map(_flipped, new[:2]), *new[2:], *rows[:29], _flipped(rows[29])]
    return api.train(rows, test_dataset=api.upload(test), layers=[0])


@cache
def sparse_job(api):
    """Its first and last rows are wrong and flagged, with more between them than a page searches.

    One probe under many long names makes each row large, so that few rows are needed.
    """
    trained = api.train_probe(layers=[0], positive_label="apple")
    probe = api.calibrate(trained, threshold=0.5)["result"]["probe"]
    names = [f"sparse-{at}-{'x' * 100}" for at in range(48)]
    for name in names:
        ok(api.put(f"/v1/aliases/{name}", json={"probe": probe}))
    rows = [{"text": "warm kind lovely", "label": "zebra"}] * 520
    rows[0] = rows[-1] = {"text": "cold rude stale", "label": "zebra"}
    job = api.finished(api.start_bulk(names, rows))
    for name in names:
        ok(api.delete(f"/v1/aliases/{name}"), 204)
    return job, [0, len(rows) - 1]


@cache
def small_regression(api):
    """Its labels run from -0.00002 to 0.0005."""
    values = {"zebra": 0.0005, "apple": -2e-05}
    rows = [row | {"label": values[row["label"]]} for row in make_rows()]
    return api.train(rows, task="regression", layers=[0])
