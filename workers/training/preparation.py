"""A training job's plan and tokens. Each worker that takes part derives the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from planning import plans, sizes
from planning.controls import control_plans
from planning.schedules import schedule
from probeserve.errors import InvalidInput
from probeserve.tokens.encoding import Encoded, TokenHandling
from schemas.base import Notice
from schemas.rows import RowInput
from schemas.settings import Settings
from schemas.texts import plain_span
from schemas.training import TrainRequest
from store import datasets
from store.database import Database
from workers.activations.cache import ActivationCache
from workers.activations.extraction import Extraction
from workers.activations.model import Transformer
from workers.fitting.methods.registry import METHODS
from workers.training.mixes import Mixer
from workers.training.monitors import Monitoring
from workers.training.trials import Trials

Report = Callable[[str, int, int], None]  # stage, done, total; raises if the job must stop


@dataclass
class Prepared:
    job_id: str
    request: TrainRequest
    model: Transformer
    cache: ActivationCache
    settings: Settings
    database: Database
    report: Report

    def __post_init__(self) -> None:
        request, info = self.request, self.model.info
        with self.database() as session:
            rows = datasets.read_training_facts(session, request)
            self.warnings = datasets.label_warnings(session, request.dataset)
        plans.check_model(request, info, *rows)
        self.plan = plans.make_plan(request, *rows, self.settings.max_classes)
        self._settle_sizes()
        self.steps = schedule(self.request, info)
        self.controls = list(control_plans(request, self.plan))
        max_tokens, roles = min(request.max_tokens, info.max_tokens), tuple(request.roles or ())
        self.handling = TokenHandling(max_tokens, request.overflow, roles or None)
        self.memory_bytes, self.num_fitted = self.settings.fit_memory_mb << 20, 0
        self.inputs, self.row_texts = self._tokenize()
        self.mixer = self._make_mixer() if request.purpose == "monitor" else None
        self.monitoring = (
            Monitoring(request, self.plan, self.mixer, self.check_stop) if self.mixer else None
        )
        self.texts = self.mixer.texts if self.mixer else self.row_texts
        self._extraction: Extraction | None = None

    def check_stop(self) -> None:
        self.report("fitting", self.num_fitted, len(self.steps) * (1 + len(self.controls)))

    def warn(self, code: str, message: str) -> None:
        self.warnings.append(Notice(code=code, message=message))

    def extraction(self, layers: Sequence[int]) -> Extraction:
        if not (self._extraction and self._extraction.layers == layers):
            keep_tokens = self.request.purpose == "monitor" or any(
                spec.method == "blend" or METHODS[spec.method].needs_tokens
                for spec in self.request.specs
            )
            self._extraction = Extraction(self.model, self.cache, self.texts, layers, keep_tokens)
        return self._extraction

    def trials(self, round: int) -> Trials:
        """Round 0 is the job's own, and then come its controls."""
        if round == 0:
            means = self.memory_bytes, self.check_stop, self.monitoring
            return Trials(self.request, self.plan, *means)
        request = self.request.model_copy(update={"num_seeds": 1, "target_fpr": None})
        return Trials(request, self.controls[round - 1][1], self.memory_bytes, self.check_stop)

    def _settle_sizes(self) -> None:
        """The extras are never a reason to refuse a job."""
        info = self.model.info
        try:
            sizes.check_request(self.request, self.settings, info)
            sizes.check_probes(self.request, self.plan, info.width, self.settings)
            sizes.check_memory(self.request, self.plan, info, self.settings)
        except InvalidInput as error:
            if not self.request.extras:
                raise
            self.request = self.request.without_extras()
            self._settle_sizes()
            self.warn("extras_left_out", f"attention and blend were left out: {error.message}")

    def _tokenize(self) -> tuple[list[RowInput], list[Encoded]]:
        with self.database() as session:
            inputs = datasets.read_inputs(session, self.request.dataset, "dataset")
            if test_dataset := self.request.test_dataset:
                inputs += datasets.read_inputs(session, test_dataset, "test_dataset")
        texts = []
        for at, (_, content, span) in enumerate(inputs):
            self.report("tokenizing", at, len(inputs))
            try:
                texts.append(self.model.encoder.encode(content, self.handling, plain_span(span)))
            except InvalidInput as error:
                part = "text" if isinstance(content, str) else "messages"
                raise error.at(f"{self.plan.field(at)}.{part}") from None
        return inputs, texts

    def _make_mixer(self) -> Mixer:
        contents, texts = [row.content for row in self.inputs], self.row_texts
        mixing = partial(self.report, "tokenizing", len(texts), len(texts))
        return Mixer(
            self.plan, contents, texts, self.model, self.handling, self.request.seed, mixing
        )
