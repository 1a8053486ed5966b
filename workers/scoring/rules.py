"""A guard's rules in one forward pass: a text is read once, and each pools its own roles."""

from collections.abc import Collection
from itertools import compress

from probeserve.errors import InvalidInput, ProbeserveError
from probeserve.probes.probe import Probe
from probeserve.probes.running import Running
from probeserve.probes.running_tags import running_for
from probeserve.tokens.encoding import Encoder, TokenHandling
from probeserve.tokens.vocabulary import Token
from probeserve.types import Role
from schemas.base import ErrorDetail
from schemas.batches import RulesItem
from schemas.scoring import Prediction
from store.database import OUTAGES, database_unavailable
from workers.scoring.items import TokenizedItem
from workers.scoring.loaded_probes import LoadedProbes


class Rules:
    """Each rule fails alone. Texts are read whole, so no rule's roles change what the model reads.

    A rule with nothing to pool yet still takes part, so that the prefix cache holds its layers.
    """

    def __init__(self, index: int, item: RulesItem, probes: LoadedProbes, encoder: Encoder) -> None:
        self._index, self._item = index, item
        self.texts: list[TokenizedItem] = []
        self._scores: dict[int, Running] = {}
        self._errors: dict[int, ProbeserveError] = {}

        each = item.roles_by_probe
        pooled = tuple(sorted({role for own in each for role in own or ()})) if all(each) else None
        by_handling: dict[TokenHandling, dict[int, Probe]] = {}
        for at, probe_id in enumerate(item.probes):
            try:
                probe = probes.get(probe_id)
            except ProbeserveError as error:
                self._errors[at] = error
                continue
            except OUTAGES:  # the probes that are already loaded need no database
                self._errors[at] = database_unavailable()
                continue
            handling = probe.handling._replace(overflow="window", roles=pooled)
            by_handling.setdefault(handling, {})[at] = probe
        for handling, own in by_handling.items():
            try:
                self._add(self._tokenize(encoder, handling), own)
            except InvalidInput as error:
                self._errors |= dict.fromkeys(own, error)

    def predictions(self) -> dict[str, Prediction]:
        """Once its texts have been read."""
        return {str(at): self._prediction(at) for at in range(len(self._item.probes))}

    def _tokenize(self, encoder: Encoder, handling: TokenHandling) -> TokenizedItem:
        """Windows of different lengths are the same tokens, until the text outgrows the shorter."""
        encoded, tokens = encoder.encode_with_tokens(self._item.content, handling)
        if same := next((text for text in self.texts if text.encoded == encoded), None):
            return same
        self.texts.append(TokenizedItem(self._index, self._item, encoded, tokens, []))
        return self.texts[-1]

    def _add(self, text: TokenizedItem, probes: dict[int, Probe]) -> None:
        for at, probe in probes.items():
            mask = self._mask(text.tokens, self._item.roles_by_probe[at])
            tokens = list(compress(text.tokens, mask))
            running = running_for(probe, self._item.content, tokens)
            self._scores[at], text.masks[running] = running, mask
            text.scores.append(running)
            if not tokens:
                self._errors[at] = InvalidInput("no_tokens", "no message of its roles has tokens")

    def _mask(self, tokens: list[Token], roles: Collection[Role] | None) -> bytes:
        if roles is None or isinstance(messages := self._item.content, str):
            return b"\1" * len(tokens)
        is_read = [message["role"] in roles for message in messages]
        return bytes(is_read[token.message or 0] for token in tokens)

    def _prediction(self, at: int) -> Prediction:
        if at not in self._errors:
            try:
                return Prediction.model_validate(self._scores[at].prediction())
            except InvalidInput as error:
                self._errors[at] = error
        return Prediction(probe=self._item.probes[at], error=ErrorDetail.of(self._errors[at]))
