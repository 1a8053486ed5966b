"""One run of tokens decides, whichever class it speaks for and however long the text is."""

import pytest
import torch

from tests.support.activations import WIDTH, accuracy, fit


def with_needles(count, length, sought, classes=2, seed=0):
    """Noise, in which three tokens of the texts of one class stand out."""
    generator = torch.Generator().manual_seed(seed)
    tokens, labels = torch.randn(count, length, WIDTH, generator=generator), torch.arange(count)
    labels %= classes
    for x in (x for x, label in zip(tokens, labels, strict=True) if label == sought):
        start = int(torch.randint(length - 2, (), generator=generator))
        x[start : start + 3, :4] += 4
    return list(tokens), labels


@pytest.mark.parametrize(("sought", "named"), [(1, 1), (0, 0), (0, None), (1, None)])
def test_what_was_learned_on_short_texts_is_found_in_long_ones(sought, named):
    train, test = with_needles(90, 12, sought), with_needles(40, 600, sought, seed=1)
    assert accuracy(fit({"method": "rolling"}, *train, positive=named).form, *test) >= 0.9
    assert accuracy(fit({"method": "mean"}, *train).form, *test) <= 0.6


def test_among_many_classes_only_the_positive_one_gains_from_more_text():
    train = with_needles(90, 12, sought=1, classes=3)
    form, x = fit({"method": "rolling"}, *train, positive=1).form, torch.cat(train[0][:30])
    assert (form.output(x) - form.output(x[:12])).sign().tolist() == [-1, 1, -1]


def test_nan_in_an_early_window_is_not_forgotten():
    tokens, labels = with_needles(24, 12, sought=1)
    form = fit({"method": "rolling"}, tokens, labels, "fixed").form
    state = form.update(None, tokens[0].index_fill(0, torch.tensor([0]), torch.nan))
    assert form.read(form.update(state, tokens[1])).isnan().all()
