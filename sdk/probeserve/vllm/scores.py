"""A running score that is asked at every token, in a server's one event loop."""

from probeserve.local.sequences import SequenceScore
from probeserve.probes.pools import Row
from probeserve.probes.running_projected import ProjectedScore
from probeserve.types import Prediction


class ServedScore(SequenceScore):
    """It makes a prediction again only if the outputs have changed, as a monitor's seldom do."""

    _running: ProjectedScore
    _latest: tuple[list[float], Prediction] | None = None

    def add_to_reply(self, token: int, row: Row) -> None:
        self.num_tokens += 1
        if not self._prompt.pools_reply:
            return
        self._add_of_reply(token, row)
        if len(self._unfed) == 1 and self._unfed[0] is row:
            self._running.step(row)
            self._unfed, self._has_pooled = [], True

    @property
    def latest(self) -> Prediction:
        """The same object until it changes. It has only the peaks that cost nothing to find."""
        self.catch_up()
        if not self._latest or self._latest[0] != self._running.outputs:
            outputs = self._running.outputs
            omits_peaks = outputs and self._running.searches_for_peaks
            self._latest = outputs, self._probe.predict(outputs) if omits_peaks else self.prediction
        return self._latest[1]
