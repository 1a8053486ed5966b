"""One file per form. Importing a file enters its forms in `Form.by_name`."""

# ruff: noqa: F401
from . import (
    attention,
    bhattacharyya,
    blend,
    covariance,
    linear,
    moment,
    network,
    quadratic,
    rfm,
    rolling,
    signature,
    tokens,
)
