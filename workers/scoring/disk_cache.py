"""A job's rows from the activation cache, which training fills too."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from torch import Tensor

from probeserve.errors import ProbeserveError
from probeserve.probes.probe import Probe
from workers.activations.cache import ActivationCache
from workers.activations.extraction import Extraction
from workers.activations.model import Transformer
from workers.scoring.items import TokenizedItem, read_afresh

_MOST_ROWS_KEPT = 5000  # a larger job is seldom run again, and would leave a file for each row
_ROUNDING = 0.05  # between a limit as it was measured in two precisions


class DiskCache:
    def __init__(self, model: Transformer, cache: ActivationCache, num_job_rows: int) -> None:
        self._model, self._cache, self._num_job_rows = model, cache, num_job_rows

    def read(self, texts: Sequence[TokenizedItem], check_stop: Callable[[], None]) -> None:
        """Feeds each text's running scores, and counts its cached tokens."""
        probes = {running.probe for text in texts for running in text.scores}
        if not all(map(self._is_damped_alike, probes)):
            read_afresh(self._model, texts, False, check_stop)
            return
        by_needs = defaultdict[tuple[tuple[int, ...], bool], list[TokenizedItem]](list)
        for text in texts:
            by_needs[text.layers, text.needs_tokens].append(text)
        groups = [
            (own, Extraction(self._model, self._cache, [t.encoded for t in own], *needs))
            for needs, own in by_needs.items()
        ]
        # A back-fill would push out all that training has cached, and then its own first rows.
        bytes_a_row = sum(e.num_bytes for _, e in groups) / max(len({t.index for t in texts}), 1)
        has_room = bytes_a_row * self._num_job_rows <= self._cache.max_bytes / 2
        is_worth_keeping = has_room and self._num_job_rows <= _MOST_ROWS_KEPT
        for own, extraction in groups:
            unread = [at for at, text in enumerate(own) if not _feed(text, extraction, at)]
            for at in set(range(len(own))) - set(unread):
                own[at].num_cached_tokens = own[at].encoded.num_tokens
            check_stop()
            if unread and is_worth_keeping:
                # A full disk must not fail the job, nor one bad text the rest.
                with suppress(ProbeserveError, OSError), extraction.run(lambda *_: check_stop()):
                    unread = [at for at in unread if not _feed(own[at], extraction, at)]
            read_afresh(self._model, [own[at] for at in unread], False, check_stop)

    def _is_damped_alike(self, probe: Probe) -> bool:
        """The cache holds damped tokens, and an older probe may need some that it has lost."""
        limits = probe.damping.limit.tolist() if probe.damping else []
        own = (float(self._model.damping[layer].limit) for layer in probe.layers)
        return all(map(partial(math.isclose, rel_tol=_ROUNDING), limits, own))


def _feed(text: TokenizedItem, extraction: Extraction, at: int) -> bool:
    """False, with nothing fed, unless every layer is there."""
    found: dict[int, dict[str, Tensor]] = {}
    for layer in text.layers:
        if not (stored := extraction.find(at, layer)):
            return False
        found[layer] = stored
    if "tokens" not in found[text.layers[0]]:
        text.feed_summaries(found)
        return True
    sizes = [len(window.pooled) for window in text.encoded.windows]
    for window in zip(*(parts["tokens"].split(sizes) for parts in found.values()), strict=True):
        text.feed(dict(zip(found, window, strict=True)))
    return True
