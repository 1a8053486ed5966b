"""`signature`: for each m up to `depth`, the mean over t₁ < … < t_m of Π_k z_k(t_k).

z_k(t) = w_k·(x_t − c) + o_k, for `rank` such products. Under `fixed`, c and o are zero.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from probeserve.probes.forms.base import Form, State


def _steps(z: Tensor, lengths: Tensor) -> list[Tensor]:
    """Each z_m times C(T, m − 1) / C(T, m), so that no sum grows with the text."""
    return [z_m * (m / (lengths - m + 1).clamp(min=1)) for m, z_m in enumerate(z.unbind(-3), 1)]


def _before(x: Tensor) -> Tensor:
    """The exclusive cumulative sum over positions, which come last."""
    return torch.nn.functional.pad(x[..., :-1].cumsum(-1), (1, 0))


def tuple_means(z: Tensor, lengths: Tensor) -> list[Tensor]:
    """z [..., depth, rank, T], zero where padded. For each m, the tuples that end at each t."""
    first, *rest = _steps(z, lengths)
    levels = [first]
    for step in rest:
        levels.append(step * _before(levels[-1]))
    return levels


@dataclass(frozen=True)
class SignatureForm(Form):
    name = "signature"
    output_weights = ("weight", "linear")

    functionals: Tensor  # w [depth, rank, D]
    offsets: Tensor  # o [depth, rank]
    weight: Tensor  # [K, depth, rank]
    linear: Tensor  # [K, D]

    def _z(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.functionals @ x.T + self.offsets[..., None], x.new_full((), len(x))

    def update(self, state: State | None, tokens: Tensor) -> State:
        """Sums over tuples [depth, rank] and of the linear term [K]. They grow, and need fp64."""
        x = tokens - self.center
        z, linear = self._z(x)[0].double(), (self.linear @ x.sum(0)).double()
        count, (earlier, earlier_linear) = state or (0, (z.new_zeros(z.shape[:2]), 0.0))
        endings = [z[0]]  # for each length, the tuples that end at each token
        for z_m, shorter in zip(z[1:], earlier, strict=False):
            endings.append(z_m * (shorter[:, None] + _before(endings[-1])))
        sums = earlier + torch.stack(endings).sum(-1)
        return State(count + len(x), (sums, linear + earlier_linear))

    def read(self, state: State) -> Tensor:
        count, (sums, linear) = state
        num_tuples = [float(max(math.comb(count, m), 1)) for m in range(1, len(sums) + 1)]
        features = sums / sums.new_tensor(num_tuples)[:, None]
        return ((self.weight * features).sum((1, 2)) + linear / count).float() + self.bias

    def contributions(self, tokens: Tensor) -> Tensor:
        """Each tuple's term is shared equally among its tokens."""
        x = tokens - self.center
        steps, levels = _steps(*self._z(x)), tuple_means(*self._z(x))
        shares = x @ self.linear.T / len(x)
        for k, weight in enumerate(self.weight):
            onward = torch.zeros_like(levels[0])  # the worth of every way to go on from t
            for m in reversed(range(len(levels))):
                worth = weight[m, :, None] / (m + 1) + onward
                shares[:, k] += (levels[m] * worth).sum(0)
                onward = _before((steps[m] * worth).flip(-1)).flip(-1)
        return shares
