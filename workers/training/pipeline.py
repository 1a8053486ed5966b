"""A training job: plan, tokenize, extract once, fit every spec at every layer, report."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from probeserve.errors import InvalidInput, ProbeserveError
from probeserve.probes import directions
from probeserve.probes.file import StoredProbe
from probeserve.tokens.encoding import Encoded, TokenHandling
from schemas.base import Notice
from schemas.errors import ErrorDetail
from schemas.probes import Capabilities, ProbeCard, Tokenization
from schemas.settings import Settings
from schemas.specs import Spec
from schemas.texts import count_chars, for_encoder
from schemas.training import ExtractionReport, FailedFit, FittedProbe, TrainRequest, TrainResult
from store import datasets
from store.columns import new_id, utc_now
from store.database import Database
from store.planning import plans, sizes
from workers.activations.cache import ActivationCache
from workers.activations.extraction import Extraction
from workers.activations.layer import Activations
from workers.activations.model import Transformer
from workers.evaluation.plots import make_plots
from workers.evaluation.verdicts import Contender, deciding_metric, judge
from workers.faults import device_lost, name_error
from workers.fitting.methods.registry import METHODS
from workers.training.trials import Trial, Trials
from workers.training.warnings import fit_warnings, job_warnings

Report = Callable[[str, int, int], None]  # stage, done, total; raises if the job must stop


class Trained(NamedTuple):
    result: TrainResult
    warnings: list[Notice]
    probes: list[StoredProbe]


class _Entry(NamedTuple):
    spec_index: int
    trial: Trial
    card: ProbeCard

    def as_stored(self) -> StoredProbe:
        found, norm = self.trial.directions, self.trial.typical_norm
        packed = directions.to_bytes(found, self.card.labels, norm) if found else None
        return StoredProbe(self.card.as_dict(), self.trial.kept.form.to_bytes(), packed)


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
            self._label_warnings = datasets.label_warnings(session, request.dataset)
        plans.check_model(request, info, *rows)
        self._plan = plans.make_plan(request, *rows, self.settings.max_classes)
        sizes.check_probes(request, self._plan, info.width, self.settings)
        sizes.check_memory(request, self._plan, info.width, self.settings)
        self._layers = list(dict.fromkeys(request.layers or [info.depth // 2]))
        max_tokens, roles = min(request.max_tokens, info.max_tokens), tuple(request.roles or ())
        self._handling = TokenHandling(max_tokens, request.overflow, roles or None)
        self._entries: list[_Entry] = []
        self._failed: list[FailedFit] = []
        self._errors: list[ProbeserveError] = []

    def run(self, cache: ActivationCache) -> Trained:
        request, plan, memory_bytes = self.request, self._plan, self.settings.fit_memory_mb << 20
        texts, lengths_in_chars = self._tokenize()
        trials = Trials(request, plan, memory_bytes, self._report_fitting)
        keep_tokens = any(METHODS[spec.method].needs_tokens for spec in request.specs)
        extraction = Extraction(self.model, cache, texts, self._layers, keep_tokens)
        started = time.perf_counter()
        with extraction.run(partial(self.report, "extracting")):
            report = ExtractionReport(
                num_tokens=sum(text.num_tokens for text in texts),
                num_cached_tokens=extraction.num_cached_tokens,
                num_truncated=sum(text.truncated for text in texts),
                seconds=time.perf_counter() - started,
            )
            for layer in self._layers:
                activations = extraction.open_layer(layer, memory_bytes)
                for index in range(len(request.specs)):
                    self._try_fit(trials, index, layer, activations)
        if not self._entries:
            raise self._errors[0]

        result = self._conclude(trials, report, lengths_in_chars)
        warnings = job_warnings(request, plan, texts, self._handling.max_tokens)
        warnings += fit_warnings([entry.card for entry in self._entries], self._failed)
        stored = [entry.as_stored() for entry in self._entries]
        return Trained(result, warnings + self._label_warnings, stored)

    def _try_fit(self, trials: Trials, index: int, layer: int, activations: Activations) -> None:
        """A fit that goes wrong by itself is recorded, and the job goes on."""
        spec = self.request.specs[index]
        try:
            trial = trials.run(spec, activations)
        except (InvalidInput, ArithmeticError, MemoryError, RuntimeError) as unnamed:
            error = name_error(unnamed).at(f"specs[{index}]")
            if device_lost.is_set():
                raise error from None
            self._errors.append(error)
            place = {"spec_index": index, "method": spec.method, "layers": [layer]}
            self._failed.append(FailedFit.model_validate(place | {"error": ErrorDetail.of(error)}))
        else:
            self._entries.append(_Entry(index, trial, self._card(spec, layer, trial)))

    def _report_fitting(self) -> None:
        done = len(self._entries) + len(self._failed)
        self.report("fitting", done, len(self._layers) * len(self.request.specs))

    def _tokenize(self) -> tuple[list[Encoded], list[int]]:
        with self.database() as session:
            contents = datasets.read_contents(session, self.request.dataset, "dataset")
            if test_dataset := self.request.test_dataset:
                contents += datasets.read_contents(session, test_dataset, "test_dataset")
        texts = []
        for at, content in enumerate(contents):
            self.report("tokenizing", at, len(contents))
            try:
                texts.append(self.model.encoder.encode(for_encoder(content), self._handling))
            except InvalidInput as error:
                part = "text" if isinstance(content, str) else "messages"
                raise error.at(f"{self._plan.field(at)}.{part}") from None
        return texts, [count_chars(content) for content in contents]

    def _card(self, spec: Spec, layer: int, trial: Trial) -> ProbeCard:
        request, plan, info, form = self.request, self._plan, self.model.info, trial.kept.form
        return ProbeCard(
            id=new_id("probe"),
            method=spec.method,
            spec=spec,
            task=plan.head.name,
            labels=plan.head.labels,
            positive_label=plan.positive_label,
            model=info.name,
            revision=info.revision,
            dtype=info.dtype,
            model_depth=info.depth,
            tokenization=Tokenization(**self.model.encoder.tokenization),
            layers=[layer],
            max_tokens=self._handling.max_tokens,
            overflow=request.overflow,
            roles=request.roles,
            recipe=request.recipe,
            seed=request.seed,
            hyperparameters=trial.kept.hyperparameters,
            memory_cuts=trial.memory_cuts,
            validation=trial.validation and trial.validation.evaluation,
            test=trial.test and trial.test.evaluation,
            test_with_overlap=trial.test_with_overlap and trial.test_with_overlap.evaluation,
            threshold=trial.threshold,
            capabilities=Capabilities(explain=form.explains, directions=bool(trial.directions)),
            job=self.job_id,
            dataset=request.dataset,
            test_dataset=request.test_dataset,
            created_at=utc_now(),
        )

    def _conclude(
        self, trials: Trials, extraction: ExtractionReport, lengths_in_chars: list[int]
    ) -> TrainResult:
        plan, entries = self._plan, self._entries
        best = min(entries, key=lambda e: e.trial.validation_loss(plan.select_by)).card.id
        contenders = [
            Contender(card.id, card.spec, card.layers[0], trial.test)
            for _, trial, card in entries
            if trial.test
        ]
        metric = deciding_metric(trials.targets.constant(plan.test or plan.train))
        comparisons, verdicts = judge(contenders, best, metric)
        probes = [
            FittedProbe(
                **dict(card),
                spec_index=index,
                plots=trial.test and make_plots(trial.test.kept, plan.positive_label),
                fit_seconds=trial.fit_seconds,
            )
            for index, trial, card in entries
        ]
        return TrainResult(
            probes=probes,
            failed_fits=self._failed,
            labels=plan.head.labels,
            best_probe=best,
            comparisons=comparisons,
            verdicts=verdicts,
            baselines=trials.baselines(lengths_in_chars),
            extraction=extraction,
        )
