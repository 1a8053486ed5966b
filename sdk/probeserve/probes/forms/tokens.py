"""Forms that give outputs for each token. Each holds M members, and takes their mean.

Only `features` reads the activations, so a running score keeps only a few numbers for a token.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import gelu, pad

from probeserve.probes.forms.base import Form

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
        """[M, T, K], less the bias. `strings` [T] is the same for the tokens of one string."""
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

    kernel: Tensor  # [M, 2 · reach + 1, F, F]
    readout: Tensor  # [M, F, K]

    @property
    def reach(self) -> int:
        return self.kernel.shape[1] // 2

    def by_member(self, features: Tensor, strings: Tensor) -> Tensor:
        units, reach, count = gelu(features), self.reach, len(strings)
        padded = pad(units, (0, 0, reach, reach))
        is_alike = pad(strings, (reach, reach), value=-1).unfold(0, count, 1) == strings
        around = [padded[:, at : at + count] * own[:, None] for at, own in enumerate(is_alike)]
        mixed = torch.cat(around, -1) @ self.kernel.flatten(1, 2)
        return (units + gelu(mixed)) @ self.readout
