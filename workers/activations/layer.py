"""One layer's activations for a list of texts, as the fits read them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from probeserve.models.batching import plan_batches
from probeserve.probes.forms.base import Form
from probeserve.probes.sampling import spread


def summarise(tokens: Tensor) -> dict[str, Tensor]:
    """Of [T, D]: the text's row in each tensor of `Activations`, in fp32."""
    x = tokens.float()
    return {"mean": x.mean(0), "last": x[-1].clone(), "norm": x.norm(dim=1).mean()}


@dataclass(frozen=True)
class Activations:
    mean: Tensor  # [N, D]
    last: Tensor  # [N, D]
    norm: Tensor  # [N] the mean norm of a text's tokens
    lengths: Sequence[int]
    read: Callable[[int], Tensor]  # [T, D], perhaps from disk and in bf16

    @classmethod
    def of(cls, tokens: Sequence[Tensor]) -> Self:
        summaries = [summarise(x) for x in tokens]
        parts = {name: torch.stack([one[name] for one in summaries]) for name in summaries[0]}
        return cls(**parts, lengths=[len(x) for x in tokens], read=tokens.__getitem__)

    @classmethod
    def side_by_side(cls, layers: Sequence[Self]) -> Self:
        """As a blend reads them. The norms are the first layer's."""
        mean = torch.cat([one.mean for one in layers], 1)
        last = torch.cat([one.last for one in layers], 1)

        def read(row: int) -> Tensor:
            return torch.cat([one.read(row) for one in layers], 1)

        return cls(mean, last, layers[0].norm, layers[0].lengths, read)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def width(self) -> int:
        return self.mean.shape[1]

    @property
    def device(self) -> torch.device:
        return self.mean.device

    @property
    def typical_norm(self) -> Tensor:
        lengths = torch.tensor(self.lengths).to(self.norm)
        return (self.norm * lengths).sum() / lengths.sum()

    def tokens(self, row: int) -> Tensor:
        return self.read(row).to(self.device).float()

    def outputs(self, form: Form) -> Tensor:
        """[N, K]."""
        if form.reads == "tokens":
            return torch.stack([form.output(self.tokens(row)) for row in range(len(self))])
        return form.terms(getattr(self, form.reads)) + form.bias

    def subset(self, rows: Sequence[int]) -> Self:
        index = list(rows)
        return type(self)(
            self.mean[index],
            self.last[index],
            self.norm[index],
            [self.lengths[row] for row in index],
            lambda row: self.read(index[row]),
        )

    def as_means(self) -> Self:
        """Each text as one token: its mean."""
        tokens = self.mean[:, None]
        return replace(self, last=self.mean, lengths=[1] * len(self), read=tokens.__getitem__)

    def as_lasts(self) -> Self:
        """Each text as one token: its last."""
        return replace(self, mean=self.last, norm=self.last.norm(dim=1)).as_means()

    def padded(self, rows: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Batches of bounded size: rows [B], tokens [B, T, D] padded with zeros, a mask [B, T]."""
        index = rows.tolist()
        lengths = [self.lengths[row] for row in index]
        if max(lengths) == 1:
            yield rows, self.mean[rows, None], self.mean.new_ones(len(rows), 1, dtype=torch.bool)
            return
        max_values = 1 << (27 if self.device.type == "cuda" else 21)
        for batch in plan_batches(lengths, max_values // self.width, max_padding=0.25):
            tokens = pad_sequence([self.tokens(index[at]) for at in batch], batch_first=True)
            sizes = torch.tensor([lengths[at] for at in batch], device=self.device)
            yield rows[batch], tokens, torch.arange(tokens.shape[1]).to(sizes) < sizes[:, None]

    def sample(self, max_texts: int = 512, per_text: int = 64) -> Tensor:
        """[n, D] tokens spread evenly over the texts, and over each text."""
        if max(self.lengths) == 1:
            return self.mean[spread(len(self), max_texts * per_text)]
        rows = spread(len(self), max_texts)
        return torch.cat([self.tokens(row)[spread(self.lengths[row], per_text)] for row in rows])
