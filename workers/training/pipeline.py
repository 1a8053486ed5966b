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
from schemas.texts import Content, count_chars
from schemas.training import (
    AtLength,
    Baseline,
    ExtractionReport,
    FailedFit,
    FittedProbe,
    TrainRequest,
    TrainResult,
)
from store import datasets
from store.columns import new_id, utc_now
from store.database import Database
from store.planning import plans, sizes
from workers.activations.cache import ActivationCache
from workers.activations.extraction import Extraction
from workers.activations.layer import Activations
from workers.activations.model import Transformer
from workers.evaluation.bootstrap import Measured
from workers.evaluation.plots import make_plots
from workers.evaluation.verdicts import Contender, deciding_metric, judge
from workers.faults import device_lost, name_error
from workers.fitting.methods.registry import METHODS
from workers.scoring.scorer import Scorer
from workers.training.mixes import Mixer
from workers.training.monitors import Monitoring
from workers.training.promotion import Move, Promoter
from workers.training.trials import Trial, Trials
from workers.training.warnings import fit_warnings, job_warnings, monitor_warnings

Report = Callable[[str, int, int], None]  # stage, done, total; raises if the job must stop


class Trained(NamedTuple):
    result: TrainResult
    warnings: list[Notice]
    probes: list[StoredProbe]
    move: Move | None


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
        contents, own_texts = self._tokenize()
        texts, monitoring = own_texts, None
        if request.purpose == "monitor":
            mixing = partial(self.report, "tokenizing", len(texts), len(texts))
            mixer = Mixer(plan, contents, texts, self.model, self._handling, request.seed, mixing)
            monitoring = Monitoring(request, plan, mixer, self._report_fitting)
            texts = mixer.texts
        trials = Trials(request, plan, memory_bytes, self._report_fitting, monitoring)
        keep_tokens = bool(monitoring) or any(METHODS[s.method].needs_tokens for s in request.specs)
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

        best = min(self._entries, key=lambda entry: entry.trial.validation_loss(plan.select_by))
        baselines = trials.baselines([count_chars(content) for content in contents])
        result = self._conclude(trials, best.card.id, baselines, report)
        warnings = job_warnings(request, plan, own_texts, self._handling.max_tokens)
        warnings += fit_warnings([entry.card for entry in self._entries], self._failed)
        if monitoring:
            warnings += monitor_warnings(best.card, best.trial.by_length, mixer.num_refused)
        move, doubts = self._promote(best, contents, baselines)
        stored = [entry.as_stored() for entry in self._entries]
        return Trained(result, warnings + self._label_warnings + doubts, stored, move)

    def _promote(
        self, best: _Entry, contents: list[Content], baselines: dict[str, Measured]
    ) -> tuple[Move | None, list[Notice]]:
        if not self.request.alias:
            return None, []
        return Promoter(
            request=self.request,
            plan=self._plan,
            contents=contents,
            best=best.card,
            test=best.trial.test,
            baselines=baselines,
            database=self.database,
            scorer=Scorer(self.settings, self.database, self.model),
            checkpoint=self._report_fitting,
        ).decide(self.request.alias)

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

    def _tokenize(self) -> tuple[list[Content], list[Encoded]]:
        with self.database() as session:
            contents = datasets.read_contents(session, self.request.dataset, "dataset")
            if test_dataset := self.request.test_dataset:
                contents += datasets.read_contents(session, test_dataset, "test_dataset")
        texts = []
        for at, content in enumerate(contents):
            self.report("tokenizing", at, len(contents))
            try:
                texts.append(self.model.encoder.encode(content, self._handling))
            except InvalidInput as error:
                part = "text" if isinstance(content, str) else "messages"
                raise error.at(f"{self._plan.field(at)}.{part}") from None
        return contents, texts

    def _card(self, spec: Spec, layer: int, trial: Trial) -> ProbeCard:
        request, plan, info, form = self.request, self._plan, self.model.info, trial.kept.form
        return ProbeCard(
            id=new_id("probe"),
            method=spec.method,
            spec=spec,
            task=plan.head.name,
            purpose=request.purpose,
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
        self,
        trials: Trials,
        best: str,
        baselines: dict[str, Measured],
        extraction: ExtractionReport,
    ) -> TrainResult:
        plan, entries = self._plan, self._entries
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
                long_validation=trial.long_validation and trial.long_validation.evaluation,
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
            baselines=[
                Baseline.model_validate({"name": name, "test": measured.evaluation})
                for name, measured in baselines.items()
            ],
            extraction=extraction,
            by_length=[
                AtLength(probe=card.id, num_tokens=length, test=test)
                for _, trial, card in entries
                for length, test in trial.by_length
            ],
        )
