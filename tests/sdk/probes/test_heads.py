"""Each head against torch's own losses, and against itself."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from probeserve.probes.heads import make_head


def plain_loss(num_labels, outputs, target):
    if num_labels == 2:
        return functional.binary_cross_entropy_with_logits(outputs[0], target.double())
    if num_labels:
        return functional.cross_entropy(outputs, target)
    return functional.mse_loss(outputs[0], target) / 2


@given(num_labels=st.sampled_from([0, 2, 3, 5]), seed=st.integers(0, 1000))
def test_the_loss_its_slopes_the_link_and_the_prediction_agree(num_labels, seed):
    head = make_head("classification" if num_labels else "regression", list("abcde"[:num_labels]))
    generator = torch.Generator().manual_seed(seed)
    outputs = 4 * torch.randn(head.num_outputs, generator=generator, dtype=torch.double)
    (value,) = head.target(head.labels[seed % num_labels] if num_labels else "1.5")
    target = torch.tensor(value, dtype=torch.long if num_labels else torch.double)
    expected = plain_loss(num_labels, outputs.requires_grad_(), target)
    expected.backward()
    assert head.losses(outputs[None, None], target[None]).item() == pytest.approx(expected.item())
    assert head.slopes(outputs.tolist(), value) == pytest.approx(outputs.grad.tolist())

    prediction = head.scores(outputs.tolist())
    assert head.read(prediction) == pytest.approx(head.link(outputs).tolist())
    chances = prediction.get("probabilities", {None: 1})
    assert prediction.get("label") == max(chances, key=chances.get)
    assert head.target("unknown") is None


@given(st.lists(st.tuples(st.floats(-30, 30), st.booleans() | st.none()), min_size=1, max_size=4))
def test_categories_are_two_classes_each_and_an_unknown_costs_nothing(pairs):
    head = make_head("multi_label", list("abcd"[: len(pairs)]))
    outputs = torch.tensor([output for output, _ in pairs], dtype=torch.double, requires_grad=True)
    target = head.target(dict(zip(head.labels, (answer for _, answer in pairs), strict=True)))
    known = [(outputs[k, None], torch.tensor(y)) for k, (_, y) in enumerate(pairs) if y is not None]
    expected = sum((plain_loss(2, *one) for one in known), 0 * outputs.sum())
    expected.backward()
    loss = head.losses(outputs[None, None], torch.tensor([target]))
    assert loss.item() == pytest.approx(expected.item(), abs=1e-9)
    assert head.slopes(outputs.tolist(), target) == pytest.approx(outputs.grad.tolist(), abs=1e-9)
    prediction = head.scores(outputs.tolist())
    assert list(prediction["probabilities"].values()) == pytest.approx(outputs.sigmoid().tolist())
    assert head.read(prediction) == pytest.approx(outputs.tolist(), abs=0.01)
