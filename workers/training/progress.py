"""Telling how far a training job is. Each report raises if the job must stop."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class ProgressReporter:
    report: Callable[[str, int, int], None]  # stage, done, total
    num_fitted: int = 0
    num_fits: int = 0

    def check_stop(self) -> None:
        self.report("fitting", self.num_fitted, self.num_fits)
