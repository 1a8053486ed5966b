import pytest
import torch
from torch.testing import assert_close

from workers.fitting.solvers.products import weigh_rows


@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize(
    ("models", "rows", "width"),
    [(6, 40, 9), (1, 701, 333), (6, 400, 400), (24, 257, 1031), (3, 140_000, 1)],
)
def test_weighed_rows_and_their_gradient_are_the_plain_products(models, rows, width, by_columns):
    torch.manual_seed(0)
    features = torch.randn(width, rows).T if by_columns else torch.randn(rows, width)
    weight, upstream = torch.randn(models, width, requires_grad=True), torch.randn(rows, models).T
    found = weigh_rows(weight, features)
    found.backward(upstream)
    close = {"check_dtype": False, "atol": 1e-2, "rtol": 1e-4}
    assert_close(found, weight.double() @ features.double().T, **close)
    assert_close(weight.grad, upstream.double() @ features.double(), **close)
