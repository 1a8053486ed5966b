"""Forms that give outputs for each token. Each holds M members, and takes their mean.

Only `features` reads the activations, so a running score keeps only a few numbers for a token.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import gelu, pad

from probeserve.probes.forms.base import Form

# Stored probes depend on both.
CONTEXT_TOKENS = 64  # a power of two
_MOST_DEVIATIONS = 8


def standardised(tokens: Tensor, center: Tensor, gain: Tensor) -> Tensor:
    return (tokens - center).mul_(gain).clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


@dataclass(frozen=True)
class TokenForm(Form):
    is_per_token = True
    explains = False

    gain: Tensor  # [D]
    weight: Tensor  # [M, F, D]
    offset: Tensor  # [M, F]

    @property
    def reach(self) -> int:
        """How many tokens on each side an output depends on."""
        return 0

    def member(self, at: int) -> Self:
        shared = ("center", "bias", "gain")
        return self.of({k: x if k in shared else x[at, None] for k, x in self.tensors.items()})

    def features(self, tokens: Tensor) -> Tensor:
        """[T, D] to [M, T, F]."""
        return self.project(standardised(tokens, self.center, self.gain))

    def project(self, standard: Tensor) -> Tensor:
        flat = torch.addmm(self.offset.flatten(), standard, self.weight.flatten(0, 1).T)
        return flat.unflatten(1, self.offset.shape).transpose(0, 1)

    def by_member(self, features: Tensor, strings: Tensor) -> Tensor:
        """[M, T, K], less the bias. `strings` [T] rises wherever another string begins."""
        raise NotImplementedError

    def token_outputs(self, features: Tensor, strings: Tensor) -> Tensor:
        """[T, K]"""
        return self.by_member(features, strings).mean(0) + self.bias

    def output(self, tokens: Tensor) -> Tensor:
        """[T, D] of one string, to [T, K]."""
        return self.token_outputs(self.features(tokens), tokens.new_zeros(len(tokens)))


@dataclass(frozen=True)
class TokenLinearForm(TokenForm):
    name = "token_linear"

    def by_member(self, features: Tensor, strings: Tensor) -> Tensor:
        return features


@dataclass(frozen=True)
class TokenQuadraticForm(TokenForm):
    """The features are K linear terms, and then the two factors of each of R products."""

    name = "token_quadratic"

    readout: Tensor  # [M, R, K]

    def by_member(self, features: Tensor, strings: Tensor) -> Tensor:
        _, rank, num_outputs = self.readout.shape
        linear, left, right = features.split([num_outputs, rank, rank], -1)
        return linear.baddbmm(left * right, self.readout)


@dataclass(frozen=True)
class TokenNetworkForm(TokenForm):
    """F hidden units, to which a convolution over the neighbouring tokens is added."""

    name = "token_network"

    kernel: Tensor  # [M, 2 · lookahead + 1, F, F]
    readout: Tensor  # [M, F, K]

    @property
    def lookahead(self) -> int:
        return (self.kernel.shape[1] - 1) // 2

    @property
    def reach(self) -> int:
        return self.lookahead

    def by_member(self, features: Tensor, strings: Tensor) -> Tensor:
        units = gelu(features)
        mixed = torch.cat(self._around(units, strings), -1) @ self.kernel.flatten(1, 2)
        return (units + gelu(mixed)) @ self.readout

    def _around(self, units: Tensor, strings: Tensor) -> list[Tensor]:
        """[M, T, F] for each of the kernel's taps."""
        each_side, count = (self.lookahead, self.lookahead), len(strings)
        padded = pad(units, (0, 0, *each_side))
        is_alike = pad(strings, each_side, value=-1).unfold(0, count, 1) == strings
        return [padded[:, at : at + count] * own[:, None] for at, own in enumerate(is_alike)]


@dataclass(frozen=True)
class TokenContextForm(TokenNetworkForm):
    """One more tap reads each unit's nearby maximum: is this the worst word of its passage?"""

    name = "token_context"

    @property
    def reach(self) -> int:
        return max(self.lookahead, CONTEXT_TOKENS)

    def _around(self, units: Tensor, strings: Tensor) -> list[Tensor]:
        return [*super()._around(units, strings), _nearby_maximum(units, strings)]


def _nearby_maximum(units: Tensor, strings: Tensor) -> Tensor:
    """Over `CONTEXT_TOKENS` on each side, within a token's string. Each step doubles the radius."""
    at = torch.arange(len(strings), device=strings.device)
    first = torch.searchsorted(strings, strings)
    last = torch.searchsorted(strings, strings, right=True) - 1

    def of_both_sides(values: Tensor, distance: int) -> Tensor:
        before = values.index_select(1, (at - distance).maximum(first))
        return _larger(before, values.index_select(1, (at + distance).minimum(last)))

    highest, radius = _larger(of_both_sides(units, 1), units), 1
    while radius < min(CONTEXT_TOKENS, len(strings) - 1):
        highest, radius = of_both_sides(highest, radius), 2 * radius
    return highest


def _larger(one: Tensor, other: Tensor) -> Tensor:
    """The gradient of `maximum` is slow, since it shares out ties."""
    return one.where(one > other, other) if one.requires_grad else one.maximum(other)
