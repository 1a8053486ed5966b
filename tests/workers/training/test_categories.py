"""What a job adds to its probes, where a row has several labels."""

from tests.support.categories import category_rows


def test_controls_fit_again_on_shuffled_labels_and_on_fewer_rows(worker):
    controls = ["shuffled_labels", "learning_curve"]
    result = worker.train(["mean"], category_rows(), layers=[0], controls=controls).result
    shuffled, *curve = result.controls
    assert shuffled.test.metrics["auroc"].value < 0.8 < curve[-1].test.metrics["auroc"].value
    assert [one.num_rows for one in curve] == sorted({one.num_rows for one in curve})
    assert all(list(one.test.by_label) == ["rude", "warm"] for one in curve)


def test_a_worse_probe_does_not_take_the_alias(worker):
    options = {"layers": [0], "alias": "moods", "promote": "if_not_worse"}
    worker.train(["mean"], category_rows(), **options)
    promotion = worker.train(["last"], category_rows(seed=1), **options).result.promotion
    assert (promotion.moved, promotion.comparison.metric) == (False, "auroc")
    assert promotion.comparison.difference < 0
