"""The table of tagging methods. They share one solver, and differ in their forms."""

from collections.abc import Callable
from typing import Any, NamedTuple

from probeserve.probes.forms.tokens import (
    TokenContextForm,
    TokenForm,
    TokenLinearForm,
    TokenNetworkForm,
    TokenQuadraticForm,
)
from schemas.specs import TokenLinearSpec, TokenNetworkSpec, TokenQuadraticSpec


class Layout(NamedTuple):
    form: type[TokenForm]
    num_features: int
    shapes: dict[str, tuple[int, ...]]  # of one member's tensors that read the features
    dropout: float = 0  # of the features


def _linear(spec: TokenLinearSpec, outputs: int) -> Layout:
    return Layout(TokenLinearForm, outputs, {})


def _quadratic(spec: TokenQuadraticSpec, outputs: int) -> Layout:
    return Layout(TokenQuadraticForm, outputs + 2 * spec.rank, {"readout": (spec.rank, outputs)})


def _network(spec: TokenNetworkSpec, outputs: int) -> Layout:
    form, units = TokenContextForm if spec.context else TokenNetworkForm, spec.units
    shapes = {"kernel": (spec.num_taps, units, units), "readout": (units, outputs)}
    return Layout(form, units, shapes, dropout=0.2)


LAYOUTS: dict[str, Callable[[Any, int], Layout]] = {
    "token_linear": _linear,
    "token_quadratic": _quadratic,
    "token_network": _network,
}
