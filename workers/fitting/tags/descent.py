"""AdamW on tokens. A probe's members are fitted side by side, each without one fold."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from planning.footprints import BATCH_TOKENS
from probeserve.probes.forms.tokens import TokenForm
from probeserve.probes.heads import Head
from probeserve.probes.heads.tags import NO_TAG
from workers.fitting.problem import Fit
from workers.fitting.tags.methods import Layout
from workers.fitting.tags.texts import TaggedText
from workers.fitting.tags.tokens import PIECE_TOKENS, Piece, TokenActivations

# These were chosen by cross-validation on the training rows of the sets in docs/results.md.
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP = 2e-3, 0.1, 0.1
_INPUT_DROPOUT = 0.5
_DAMPS_LONG_TAGS = 0.5
_EPOCHS_SCALE, _MIN_EPOCHS, _MAX_EPOCHS = 56_000, 2, 30
_BATCHES_AN_EPOCH = 48


@dataclass(frozen=True)
class TagProblem:
    activations: TokenActivations
    texts: Sequence[TaggedText]
    head: Head
    train: list[int]
    check_stop: Callable[[], None]


class TagDescent:
    """Its random numbers are its own, and drawn on the CPU, so devices agree."""

    def __init__(self, problem: TagProblem, held_out: Sequence[Sequence[int]], seed: int) -> None:
        """`held_out` has, for each member, the rows that it does not learn from."""
        self._problem, self._device = problem, problem.activations.device
        self._random, self._generator = random.Random(seed), torch.Generator().manual_seed(seed)
        self._pieces = [one for row in problem.train for one in problem.activations.pieces(row)]
        self._weights = torch.zeros(len(held_out), len(problem.texts))
        self._weights[:, problem.train] = torch.tensor(list(map(self._weight, problem.train)))
        for member, rows in enumerate(held_out):
            self._weights[member, list(rows)] = 0
        self._num_tokens = sum(piece.size for piece in self._pieces)

    def fit(self, layout: Layout) -> Fit:
        form = self._start(layout)
        learned = [getattr(form, name) for name in ("weight", "offset", *layout.shapes)]
        optimizer = torch.optim.AdamW(
            [x.requires_grad_() for x in learned], weight_decay=_WEIGHT_DECAY, fused=True
        )
        epochs = round(_EPOCHS_SCALE / self._num_tokens**0.75)  # more text needs fewer passes
        epochs = min(max(epochs, _MIN_EPOCHS), _MAX_EPOCHS)
        of_inputs = self._dropout(_INPUT_DROPOUT, len(form.gain))
        of_features = self._dropout(layout.dropout, len(form.offset), layout.num_features)
        done = 0
        for batch in (batch for _ in range(epochs) for batch in self._batches()):
            self._problem.check_stop()
            tokens = torch.cat([self._problem.activations.standard(piece) for piece in batch])
            share = (done + len(tokens) / 2) / (epochs * self._num_tokens)
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * _rise_and_fall(share)
            with torch.enable_grad():
                features = form.project(tokens * of_inputs(len(tokens)))
                features = features * of_features(len(tokens)).transpose(0, 1)
                self._loss(form, features, batch).backward()
            optimizer.step()
            optimizer.zero_grad()
            done += len(tokens)
        kept = form.of({name: x.detach() for name, x in form.tensors.items()})
        return Fit(kept, None, {"epochs": epochs, "members": len(form.offset)})

    def _weight(self, row: int) -> float:
        """Otherwise a few texts that are tagged from end to end would outweigh all the others."""
        num_tagged = int((self._problem.texts[row].targets[:, 0] != NO_TAG).sum())
        return float(max(num_tagged, 1) ** -_DAMPS_LONG_TAGS)

    def _start(self, layout: Layout) -> TokenForm:
        problem, count = self._problem, len(self._weights)
        center, gain = problem.activations.center, problem.activations.gain

        def draw(*shape: int, fan_in: int) -> Tensor:
            values = 2 * torch.rand(count, *shape, generator=self._generator) - 1
            return values.to(self._device) / fan_in**0.5

        own = {k: draw(*shape, fan_in=math.prod(shape[:-1])) for k, shape in layout.shapes.items()}
        weight = draw(layout.num_features, len(gain), fan_in=len(gain))
        offset = weight.new_zeros(count, layout.num_features)
        return layout.form(center, self._base_rates(), gain, weight, offset, **own)

    def _base_rates(self) -> Tensor:
        """The outputs that are right for a token of which nothing is known."""
        problem = self._problem
        classes = torch.cat([problem.texts[row].targets[:, 0] for row in problem.train])
        counts = classes.bincount(minlength=problem.head.num_outputs - 1) + 1
        return torch.cat([(counts / counts.sum()).log(), torch.zeros(1)]).to(self._device)

    def _dropout(self, share: float, *shape: int) -> Callable[[int], Tensor]:
        """Gives factors for so many tokens. Drawing anew for each batch would double its cost."""
        is_kept = torch.rand(2 * BATCH_TOKENS, *shape, generator=self._generator) >= share
        factors = is_kept.to(self._device) / (1 - share)
        return lambda count: factors.narrow(0, self._random.randrange(BATCH_TOKENS), count)

    def _batches(self) -> Iterator[list[Piece]]:
        enough = min(self._num_tokens / _BATCHES_AN_EPOCH, BATCH_TOKENS - PIECE_TOKENS)
        batch, size = list[Piece](), 0
        for piece in self._random.sample(self._pieces, len(self._pieces)):
            batch.append(piece)
            size += piece.size
            if size >= enough:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _loss(self, form: TokenForm, features: Tensor, batch: list[Piece]) -> Tensor:
        texts, sizes = self._problem.texts, torch.tensor([piece.size for piece in batch])
        targets = torch.cat([piece.of(texts[piece.row].targets) for piece in batch])
        strings = torch.cat([piece.of(texts[piece.row].strings) for piece in batch])
        strings += (torch.arange(len(batch)) << 32).repeat_interleave(sizes)  # pieces stay apart
        weights = self._weights[:, [piece.row for piece in batch]].repeat_interleave(sizes, 1)
        outputs = form.by_member(features, strings.to(self._device)) + form.bias
        losses = self._problem.head.losses(outputs, targets.to(self._device))
        return (losses * weights.to(self._device)).sum() / BATCH_TOKENS


def _rise_and_fall(share: float) -> float:
    return min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))
