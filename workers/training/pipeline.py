"""A training job, once it is prepared: extract once, fit every step of its schedule, report."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from planning.schedules import asked_layers, extra_layers, schedule
from probeserve.errors import InvalidInput
from probeserve.probes.file import StoredProbe
from schemas.base import ErrorDetail, Notice, notice
from schemas.training_results import ControlResult, ExtractionReport, FailedFit, TrainResult
from store.database import Database
from store.promotions import Offer
from workers.activations.extraction import Extraction, Shard
from workers.scoring.scorer import Scorer
from workers.training.cards import TrainedProbe, with_card
from workers.training.datasets import by_dataset
from workers.training.held_out import HeldOutRows
from workers.training.preparation import Prepared
from workers.training.promotion import Promoter
from workers.training.results import conclude
from workers.training.rounds import BaseRound, Failed, Round
from workers.training.subtasks import ExtractTask, Share
from workers.training.tag_rounds import TagRound
from workers.training.tag_warnings import tag_warnings
from workers.training.warnings import fit_warnings, job_warnings


class Trained(NamedTuple):
    result: TrainResult
    warnings: list[Notice]
    probes: list[StoredProbe]
    held_out: HeldOutRows
    offer: Offer | None


class Training:
    def __init__(self, job: Prepared, share: Share, database: Database, scorer: Scorer) -> None:
        self._job, self._share, self._database, self._scorer = job, share, database, scorer
        self._steps = schedule(job.request, job.source.model.info)
        self._warnings = list(job.warnings)

    def run(self) -> Trained:
        job = self._job
        request, plan, texts = job.request, job.plan, job.texts
        with ExitStack() as pinned:
            extraction, extracted = self._extract(pinned)
            job.progress.num_fits = len(self._steps) * (1 + len(job.controls))
            fitted = self._fit(0, extraction)
            if not fitted.done:
                raise fitted.failed[0].error
            probes = [with_card(done, job) for done in fitted.done]
            controls = list(self._run_controls(probes, extraction))

        best = min(probes, key=lambda probe: probe.trial.validation_loss(plan.select_by))
        baselines = fitted.baselines()
        result = conclude(plan, probes, best, baselines, controls, extracted)
        result.failed_fits = list(map(self._as_failed, fitted.failed))
        if request.datasets:
            result.by_dataset = by_dataset(plan, best.trial, job.progress.check_stop)
        by_probe = [(probe.card, probe.trial.held_out) for probe in probes]
        held_out = HeldOutRows(plan, job.inputs, texts, by_probe, best.card.id)

        warnings = job_warnings(request, plan, texts, job.handling.max_tokens)
        warnings += fit_warnings([probe.card for probe in probes], result.failed_fits)
        warnings += job.purpose.warnings(best.card, best.trial.by_length)
        warnings += tag_warnings(plan, job.tagged, best.card)
        warnings += self._warnings + held_out.warnings
        offer = None
        if request.alias:
            promoter = Promoter(job, best, self._database, self._scorer)
            offer = promoter.offer(request.alias, baselines)
        return Trained(result, warnings, [probe.as_stored() for probe in probes], held_out, offer)

    def _extract(self, pinned: ExitStack) -> tuple[Extraction, ExtractionReport]:
        job, started = self._job, time.perf_counter()
        request, info = job.request, job.source.model.info

        def extract(layers: list[int], within_the_cap: bool) -> Extraction:
            extraction = job.source.extraction(layers)
            if within_the_cap and extraction.num_bytes > job.source.cache.max_bytes:
                reason = f"the activations need {extraction.num_bytes >> 20} MB of disk"
                raise InvalidInput("disk_too_small", f"{reason}, which is over PROBESERVE_CACHE_MB")
            report = partial(job.progress.report, "extracting")
            pinned.enter_context(extraction.run(report, partial(self._share_shards, layers)))
            return extraction

        asked, extra = asked_layers(request, info), extra_layers(request, info)
        try:
            extraction = extract(asked + extra, within_the_cap=bool(extra))
        except InvalidInput as error:
            if not (extra and error.code == "disk_too_small"):
                raise
            self._steps = schedule(request, info, has_room=False)
            reason = f"with them {error.message}"
            self._warn("extras_left_out", f"layers {extra} were left out; {reason}")
            extraction = extract(asked, within_the_cap=False)
        return extraction, ExtractionReport(
            num_tokens=sum(text.num_tokens for text in job.source.texts),
            num_cached_tokens=extraction.num_cached_tokens,
            num_truncated=sum(text.truncated for text in job.source.texts),
            seconds=time.perf_counter() - started,
        )

    def _share_shards(self, layers: list[int], shards: list[Shard]) -> Iterator[Shard]:
        payloads = [ExtractTask(layers, *shard)._asdict() for shard in shards]
        return (shards[at] for at in self._share("extract", payloads))

    def _fit(self, number: int, extraction: Extraction) -> BaseRound:
        kind = TagRound if self._job.plan.head.is_per_token else Round
        return kind(self._job, number, self._steps, extraction, self._share).run()

    def _warn(self, code: str, message: str) -> None:
        self._warnings.append(notice(code, message))

    def _run_controls(
        self, probes: list[TrainedProbe], extraction: Extraction
    ) -> Iterator[ControlResult]:
        job, num_failed = self._job, 0
        ids = {probe.step: probe.card.id for probe in probes}
        for number, ((name, plan, part), _) in enumerate(job.controls, 1):
            fitted = self._fit(number, extraction)
            num_failed += len(fitted.failed)
            for step, _, trial in fitted.done:
                if step in ids and trial.test:
                    yield ControlResult(
                        name=name,
                        probe=ids[step],
                        num_rows=len(plan.train),
                        dataset=part.id if part else None,
                        test=trial.test.evaluation,
                    )
        if num_failed:
            self._warn("controls_left_out", f"{num_failed} of the controls' fits gave no probe")

    def _as_failed(self, failed: Failed) -> FailedFit:
        at, error = failed.step.spec_index, ErrorDetail.of(failed.error)
        method = self._job.request.specs[at].method
        return FailedFit(spec_index=at, method=method, layers=failed.layers, error=error)
