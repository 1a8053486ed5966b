"""One caller's texts, from their wait for a worker to their results."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from structlog.contextvars import get_contextvars

from probeserve.errors import InvalidInput
from schemas.batches import Embedded, Failure, Item
from schemas.scoring import TextResult
from service.dispatch.affinity import Affinity, RoutedText


@dataclass(eq=False)
class Call:
    items: list[Item]
    costs: list[float]  # in characters; see `Cost`
    field_name: str
    unsent: dict[Affinity, deque[int]]
    routed: dict[int, RoutedText] = field(default_factory=dict)
    request_id: str = field(default_factory=lambda: get_contextvars().get("request_id", ""))
    arrived: float = field(default_factory=time.perf_counter)
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)
    results: dict[int, TextResult | Embedded] = field(default_factory=dict)
    num_cached_tokens: int = 0

    @property
    def num_unsent(self) -> int:
        return sum(map(len, self.unsent.values()))

    def take(self, may_take: Callable[["Call", Affinity, int], bool]) -> int | None:
        for affinity, indices in self.unsent.items():
            if may_take(self, affinity, indices[0]):
                if len(indices) == 1:
                    del self.unsent[affinity]
                return indices.popleft()
        return None

    def settle(self, index: int, outcome: TextResult | Embedded | Failure) -> None:
        is_reported = self.items[index].on_error == "report"
        if isinstance(outcome, Failure) and is_reported and outcome.is_of_the_text:
            outcome = TextResult.failed(outcome.error)
        if isinstance(outcome, Failure):
            error = outcome.as_error()
            blames_text = isinstance(error, InvalidInput) and error.field is None
            self.fail(error.at(f"{self.field_name}[{index}]") if blames_text else error)
            return
        self.results[index] = outcome
        if len(self.results) == len(self.items) and not self.done.done():
            self.done.set_result(None)

    def fail(self, error: Exception) -> None:
        if not self.done.done():
            self.done.set_exception(error)
