"""What a job's purpose adds to its rows, and to the way that it chooses a probe."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from planning.plans import Plan
from probeserve.probes.forms.base import Form
from probeserve.tokens.encoding import Encoded
from schemas.base import Notice
from schemas.evaluations import Evaluation
from schemas.probes import ProbeCard, Threshold
from workers.activations.layer import Activations
from workers.evaluation.bootstrap import Measured
from workers.fitting.problem import Fit
from workers.training.targets import Targets

ByLength = list[tuple[int, Evaluation]]  # by the inputs' mean number of tokens


class Purpose:
    """A classifier's, which adds nothing. `Monitoring` is the other."""

    reads_long_inputs = False  # which takes every token, and each fold's own form

    def __init__(self, plan: Plan, texts: Sequence[Encoded] = ()) -> None:
        self._plan = plan
        self.texts = texts  # the rows' own, and then any that it adds
        self.rows: Sequence[int] = range(len(plan.rows))  # for each text, a row with its label
        self.train, self.validation = plan.train, plan.validation  # places in `texts`

    @cached_property
    def targets(self) -> Targets:
        return Targets(self._plan, self.rows)

    def for_control(self, plan: Plan) -> "Purpose":
        """Any texts that it adds go at the end of this one's `texts`."""
        return Purpose(plan)

    def folds(self, seed: int) -> list[list[int]]:
        return self._plan.folds(seed)

    def validate(self, fit: Fit, activations: Activations) -> Measured | None:
        """What chooses between probes in place of the validation rows, if anything does."""
        return None

    def by_length(
        self, form: Form, thresholds: list[Threshold], activations: Activations, test: Measured
    ) -> ByLength:
        return []

    def warnings(self, best: ProbeCard, by_length: ByLength) -> Iterator[Notice]:
        yield from ()
