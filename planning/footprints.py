"""How large each method's probe and its fit can grow, in fp32 values."""

from collections.abc import Sequence
from typing import NamedTuple

from planning.folds import NUM_FOLDS
from schemas import specs

BATCH_TOKENS = 1024  # the most in a minibatch of a tagging fit
_MODELS = 6  # five folds and the kept probe are fitted side by side
_COPIES = 4  # a parameter, its gradient, and AdamW's two averages


class Footprint(NamedTuple):
    probe: int
    fit: int  # the part that cannot shrink to suit the memory


def footprints(
    all_specs: Sequence[specs.Spec], rows: int, width: int, outputs: int
) -> list[Footprint]:
    """A blend may hold one of each other probe, beside its members that are made of folds."""
    every = [footprint(spec, rows, width, outputs) for spec in all_specs]
    pairs = list(zip(all_specs, every, strict=True))
    others = sum(needs.probe for spec, needs in pairs if not spec.is_ensemble)
    return [
        needs._replace(probe=needs.probe + others) if spec.is_ensemble else needs
        for spec, needs in pairs
    ]


def footprint(spec: specs.Spec, rows: int, width: int, outputs: int) -> Footprint:
    if isinstance(spec, specs.TokenSpec):
        return _of_tokens(spec, width, outputs)
    probe, own, axes = (outputs + 1) * width, 0, min(width, specs.MAX_MOMENT_AXES)
    match spec:
        case specs.AttentionSpec(heads=heads):
            probe *= heads
            own = _MODELS * _COPIES * probe
        case specs.RollingSpec(heads=heads, window=window):
            probe *= heads
            runs = 4096 * heads * (window + outputs)  # of the tokens in one piece of a minibatch
            own = _MODELS * _COPIES * (probe + runs)
        case specs.QuadraticSpec(rank=rank) | specs.CovarianceSpec(rank=rank):
            probe += 2 * rank * width + outputs * rank**2
            by_descent = _MODELS * _COPIES * (probe + 16 * rank**2)
            own = max(by_descent, _COPIES * outputs * axes**2)
        case specs.MomentKernelSpec():
            probe += axes * width + outputs * axes**2
            own = _COPIES * probe
        case specs.BhattacharyyaSpec(dimensions=size, landmarks=landmarks):
            probe += size * width + min(landmarks, rows) * ((size + 1) ** 2 + outputs)
            own = rows * size**2 + _COPIES * probe
        case specs.SignatureSpec(depth=depth, rank=rank):
            probe += depth * rank * (width + outputs)
            products = 4096 * depth * rank  # of the tokens in one piece of a minibatch
            own = _MODELS * _COPIES * (probe + products)
        case specs.BlendSpec():
            probe = specs.MAX_BLEND_LAYERS * _MODELS * (4 * probe + 64 * (width + 24 * outputs))
            own = _COPIES * probe + 4 * specs.MAX_BLEND_LAYERS * rows * width
        case specs.RfmSpec(landmarks=landmarks):
            probe = width**2 + min(landmarks, rows) * (width + outputs)
            own = _MODELS * 2 * (rows * width + probe)
    pooled_and_their_axes = 6 * rows * width + 6 * width**2
    return Footprint(probe, own + pooled_and_their_axes + _MODELS * _COPIES * rows * outputs)


def _of_tokens(spec: specs.TokenSpec, width: int, outputs: int) -> Footprint:
    """`width` is of all its layers."""
    features, taps = outputs, 0
    match spec:
        case specs.TokenQuadraticSpec(rank=rank):
            features += 2 * rank
        case specs.TokenNetworkSpec(units=units):
            features, taps = units, spec.num_taps
    probe = 2 * width + NUM_FOLDS * features * (width + taps * features + outputs + 1)
    a_token = 3 * width + NUM_FOLDS * _COPIES * (features * (taps + 3) + outputs)
    return Footprint(probe, _COPIES * probe + 2 * BATCH_TOKENS * a_token)
