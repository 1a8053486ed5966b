"""A training job: plan, tokenize, extract once, fit every step of its schedule, report."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from probeserve.errors import InvalidInput
from probeserve.probes.file import StoredProbe
from probeserve.tokens.encoding import Encoded, TokenHandling
from schemas.base import Notice
from schemas.errors import ErrorDetail
from schemas.settings import Settings
from schemas.texts import count_chars, plain_span
from schemas.training import ControlResult, ExtractionReport, FailedFit, TrainRequest, TrainResult
from store import datasets
from store.database import Database
from store.datasets import RowInput
from store.planning import plans, sizes
from store.planning.controls import control_plans
from store.planning.schedules import asked_layers, extra_layers, schedule
from workers.activations.cache import ActivationCache
from workers.activations.extraction import Extraction
from workers.activations.model import Transformer
from workers.evaluation.bootstrap import Measured
from workers.fitting.bag_of_words import Words
from workers.fitting.methods.registry import METHODS
from workers.scoring.scorer import Scorer
from workers.training.cards import Entry, enter
from workers.training.held_out import HeldOutRows
from workers.training.mixes import Mixer
from workers.training.monitors import Monitoring
from workers.training.promotion import Move, Promoter
from workers.training.results import conclude
from workers.training.rounds import Failed, Round
from workers.training.trials import Trials
from workers.training.warnings import fit_warnings, job_warnings, monitor_warnings

Report = Callable[[str, int, int], None]  # stage, done, total; raises if the job must stop


class Trained(NamedTuple):
    result: TrainResult
    warnings: list[Notice]
    probes: list[StoredProbe]
    held_out: HeldOutRows
    move: Move | None


@dataclass
class Training:
    job_id: str
    request: TrainRequest
    model: Transformer
    settings: Settings
    database: Database
    report: Report

    def __post_init__(self) -> None:
        request, info = self.request, self.model.info
        with self.database() as session:
            rows = plans.read_rows(session, request)
            self._warnings = datasets.label_warnings(session, request.dataset)
        plans.check_model(request, info, *rows)
        self._plan = plans.make_plan(request, *rows, self.settings.max_classes)
        self._settle_sizes()
        self._steps = schedule(self.request, info.depth)
        self._controls = list(control_plans(request, self._plan))
        max_tokens, roles = min(request.max_tokens, info.max_tokens), tuple(request.roles or ())
        self._handling = TokenHandling(max_tokens, request.overflow, roles or None)
        self._memory_bytes, self._num_fitted = self.settings.fit_memory_mb << 20, 0

    def run(self, cache: ActivationCache) -> Trained:
        request, plan = self.request, self._plan
        inputs, own_texts = self._tokenize()
        texts, monitoring = own_texts, None
        if request.purpose == "monitor":
            mixing = partial(self.report, "tokenizing", len(texts), len(texts))
            contents = [row.content for row in inputs]
            mixer = Mixer(plan, contents, texts, self.model, self._handling, request.seed, mixing)
            monitoring = Monitoring(request, plan, mixer, self._report_fitting)
            texts = mixer.texts
        trials = Trials(request, plan, self._memory_bytes, self._report_fitting, monitoring)
        with ExitStack() as pinned:
            extraction, extracted = self._extract(cache, texts, pinned)
            fitted = self._fit(trials, extraction)
            if not fitted.done:
                raise fitted.failed[0].error
            entries = [enter(done, self.job_id, request, plan, self.model) for done in fitted.done]
            controls = list(self._run_controls(entries, extraction))

        best = min(entries, key=lambda entry: entry.trial.validation_loss(plan.select_by))
        words = Words(own_texts, self.model.encoder.decode)
        baselines = trials.baselines(list(map(_length, inputs)), words)
        result = conclude(plan, entries, best, baselines, extracted)
        result.controls, result.failed_fits = controls, list(map(self._as_failed, fitted.failed))
        by_probe = [(entry.card, entry.trial.held_out) for entry in entries]
        held_out = HeldOutRows(plan, inputs, own_texts, by_probe, best.card.id)

        warnings = job_warnings(request, plan, own_texts, self._handling.max_tokens)
        warnings += fit_warnings([entry.card for entry in entries], result.failed_fits)
        if monitoring:
            warnings += monitor_warnings(best.card, best.trial.by_length, mixer.num_refused)
        move, doubts = self._promote(best, inputs, baselines)
        warnings += self._warnings + held_out.warnings + doubts
        return Trained(result, warnings, [entry.as_stored() for entry in entries], held_out, move)

    def _settle_sizes(self) -> None:
        """The extras are never a reason to refuse a job."""
        info = self.model.info
        try:
            sizes.check_request(self.request, self.settings, info.depth)
            sizes.check_probes(self.request, self._plan, info.width, self.settings)
            sizes.check_memory(self.request, self._plan, info, self.settings)
        except InvalidInput as error:
            if not self.request.extras:
                raise
            self.request = self.request.without_extras()
            self._settle_sizes()
            self._warn("extras_left_out", f"attention and blend were left out: {error}")

    def _extract(
        self, cache: ActivationCache, texts: Sequence[Encoded], pinned: ExitStack
    ) -> tuple[Extraction, ExtractionReport]:
        request, depth, started = self.request, self.model.info.depth, time.perf_counter()
        keep_tokens = request.purpose == "monitor" or any(
            spec.method == "blend" or METHODS[spec.method].needs_tokens for spec in request.specs
        )

        def extract(layers: list[int], within_the_cap: bool) -> Extraction:
            extraction = Extraction(self.model, cache, texts, layers, keep_tokens)
            if within_the_cap and extraction.num_bytes > cache.max_bytes:
                reason = f"the activations need {extraction.num_bytes >> 20} MB of disk"
                raise InvalidInput("disk_too_small", f"{reason}, which is over PROBESERVE_CACHE_MB")
            pinned.enter_context(extraction.run(partial(self.report, "extracting")))
            return extraction

        asked, extra = asked_layers(request, depth), extra_layers(request, depth)
        try:
            extraction = extract(asked + extra, within_the_cap=bool(extra))
        except InvalidInput as error:
            if not (extra and error.code == "disk_too_small"):
                raise
            self._steps = schedule(request, depth, has_room=False)
            self._warn("extras_left_out", f"layers {extra} were left out; with them {error}")
            extraction = extract(asked, within_the_cap=False)
        return extraction, ExtractionReport(
            num_tokens=sum(text.num_tokens for text in texts),
            num_cached_tokens=extraction.num_cached_tokens,
            num_truncated=sum(text.truncated for text in texts),
            seconds=time.perf_counter() - started,
        )

    def _fit(self, trials: Trials, extraction: Extraction) -> Round:
        def count() -> None:
            self._num_fitted += 1

        fitting = Round(self.request.specs, trials, extraction, self._memory_bytes)
        fitting.run(self._steps, count)
        return fitting

    def _run_controls(
        self, entries: list[Entry], extraction: Extraction
    ) -> Iterator[ControlResult]:
        request = self.request.model_copy(update={"num_seeds": 1, "target_fpr": None})
        ids, num_failed = {entry.step: entry.card.id for entry in entries}, 0
        for name, plan in self._controls:
            trials = Trials(request, plan, self._memory_bytes, self._report_fitting)
            fitted = self._fit(trials, extraction)
            num_failed += len(fitted.failed)
            for step, _, trial in fitted.done:
                if step in ids and trial.test:
                    size, test = len(plan.train), trial.test.evaluation
                    yield ControlResult(name=name, probe=ids[step], num_rows=size, test=test)
        if missing := sorted(set(request.controls) - {name for name, _ in self._controls}):
            self._warn("controls_left_out", f"there are too few rows for {' or '.join(missing)}")
        if num_failed:
            self._warn("controls_left_out", f"{num_failed} of the controls' fits gave no probe")

    def _promote(
        self, best: Entry, inputs: list[RowInput], baselines: dict[str, Measured]
    ) -> tuple[Move | None, list[Notice]]:
        if not self.request.alias:
            return None, []
        return Promoter(
            request=self.request,
            plan=self._plan,
            inputs=inputs,
            best=best.card,
            test=best.trial.test,
            baselines=baselines,
            database=self.database,
            scorer=Scorer(self.settings, self.database, self.model),
            checkpoint=self._report_fitting,
        ).decide(self.request.alias)

    def _as_failed(self, failed: Failed) -> FailedFit:
        at, error = failed.step.spec_index, ErrorDetail.of(failed.error)
        method = self.request.specs[at].method
        return FailedFit(spec_index=at, method=method, layers=failed.layers, error=error)

    def _warn(self, code: str, message: str) -> None:
        self._warnings.append(Notice(code=code, message=message))

    def _report_fitting(self) -> None:
        self.report("fitting", self._num_fitted, len(self._steps) * (1 + len(self._controls)))

    def _tokenize(self) -> tuple[list[RowInput], list[Encoded]]:
        with self.database() as session:
            inputs = datasets.read_inputs(session, self.request.dataset, "dataset")
            if test_dataset := self.request.test_dataset:
                inputs += datasets.read_inputs(session, test_dataset, "test_dataset")
        texts = []
        for at, (_, content, span) in enumerate(inputs):
            self.report("tokenizing", at, len(inputs))
            try:
                texts.append(self.model.encoder.encode(content, self._handling, plain_span(span)))
            except InvalidInput as error:
                part = "text" if isinstance(content, str) else "messages"
                raise error.at(f"{self._plan.field(at)}.{part}") from None
        return inputs, texts


def _length(row: RowInput) -> int:
    return row.span.end - row.span.start if row.span else count_chars(row.content)
