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
        """The same object until it changes."""
        self.catch_up()
        if not self._latest or self._latest[0] != self._running.outputs:
            self._latest = self._running.outputs, self.prediction
        return self._latest[1]
