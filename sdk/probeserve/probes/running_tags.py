"""A tagging probe's way through one text. A token at a window's edge waits for its neighbours."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from probeserve.probes.doubts import damping_doubts
from probeserve.probes.forms.base import State
from probeserve.probes.forms.tokens import TokenForm
from probeserve.probes.probe import Probe
from probeserve.probes.running import Running, RunningScore, Snapshot
from probeserve.tags.decoding import WordScores, tag_scores
from probeserve.tags.words import string_numbers, words_of
from probeserve.tokens.vocabulary import Token
from probeserve.types import Content, Notice, Prediction


class RunningTags(Running):
    def __init__(self, probe: Probe, content: Content, tokens: Sequence[Token]) -> None:
        self.probe, self._form = probe, cast(TokenForm, probe.form)
        self._content, self._tokens = content, tokens
        self._strings = torch.from_numpy(string_numbers(tokens))
        # The last features, and the chances of the tokens that the last feed changed.
        self._latest: State | None = None
        self._chances: dict[int, Tensor] = {}  # of every feed, by the token at which it ended
        self._num_damped: Tensor | int = 0

    def feed(self, activations: Tensor) -> None:
        activations, num_damped = self.probe.damped(activations)
        self._num_damped = self._num_damped + num_damped
        features, reach, end = self._form.features(activations), self._form.reach, len(activations)
        if latest := self._latest:
            features, end = torch.cat([latest.parts[0], features], 1), end + latest.num_tokens
        count = features.shape[1]
        strings = self._strings[end - count : end].to(features.device, non_blocking=True)
        changed = self._form.token_outputs(features, strings)[-len(activations) - reach :]
        last = features[:, max(count - 2 * reach, 0) :].clone()
        self._keep(State(end, (last, self.probe.head.link(changed))))

    def _keep(self, state: State) -> None:
        self._latest, self._chances[state.num_tokens] = state, state.parts[1]

    def snapshot(self) -> Snapshot:
        """Of the latest window alone."""
        return Snapshot(self._latest, None, {}, self._num_damped, ())

    def restore(self, *snapshots: Snapshot) -> None:
        self._latest, self._chances = None, {}
        for state in filter(None, (one.state for one in snapshots)):
            self._keep(state)
        self._num_damped = snapshots[-1].num_damped

    def word_scores(self) -> list[WordScores]:
        by_token = np.empty((len(self._tokens), len(self.probe.head.labels) + 1))
        for end, chances in self._chances.items():
            by_token[end - len(chances) : end] = chances.detach().cpu().numpy()
        if not np.isfinite(by_token).all():
            raise self.probe.not_finite()
        return [WordScores.of(own, by_token) for own in words_of(self._content, self._tokens)]

    def prediction(self) -> Prediction:
        strings, labels = self.word_scores(), self.probe.head.labels
        scores = tag_scores(strings, labels, self.probe.card["tag_threshold"]["value"])
        return cast(Prediction, {"probe": self.probe.card["id"], **scores})

    def doubts(self) -> list[Notice]:
        return list(damping_doubts(self.probe, int(self._num_damped), len(self._tokens)))


def running_for(
    probe: Probe,
    content: Content,
    tokens: Sequence[Token],
    explains: bool = False,
    per_message: bool = False,
) -> Running:
    """Tags already say where they are, so `per_message` adds nothing to them."""
    if probe.head.is_per_token:
        return RunningTags(probe, content, tokens)
    return RunningScore(probe, tokens, explains, per_message)
