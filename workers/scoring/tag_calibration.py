"""A tagging probe's threshold for a stated recall, from the caller's own tagged rows."""

from collections.abc import Iterator
from functools import partial
from typing import cast

from planning.calibrations import no_tags
from probeserve import types
from probeserve.advice import READ_WHOLE
from probeserve.errors import InvalidInput
from probeserve.notices import Summary
from probeserve.tags.decoding import tag_scores
from schemas.base import ErrorDetail, Notice, notice
from schemas.calibration_jobs import CalibrateResult
from schemas.probes import ProbeCard
from schemas.scoring import Prediction
from schemas.scoring_jobs import RowResult
from schemas.tags import TagThreshold
from store import datasets, results
from workers.evaluation.tag_thresholds import TagSearch, recall_warnings
from workers.evaluation.verdicts import few_groups
from workers.scoring.chunks import as_chunk
from workers.scoring.labelled_tags import LabelledTags
from workers.scoring.overlaps import choice_warnings, overlap_warnings
from workers.scoring.word_reading import ReadWords, read_words
from workers.scoring.work import Ending, Work

_CHUNK_TAGS = 10_000


class TaggedRows:
    """Their words' scores are held, within the size that `planning.calibrations` allows."""

    def __init__(self, work: Work, card: ProbeCard, dataset_id: str) -> None:
        """`card` is of the stored probe, with the new one's `overflow` and `roles`."""
        self._work, self._card, self._dataset_id = work, card, dataset_id
        with work.database() as session:
            self._facts = datasets.read_facts(session, dataset_id, "dataset")
            inputs = datasets.read_inputs(session, dataset_id, "dataset")
        self._ids = [row.id for row in inputs]
        self._read: list[ReadWords | InvalidInput] = []
        work.report("scoring", 0, len(inputs))
        for read in read_words(work.scorer, card, inputs, work.check_stop, work.disk):
            self._read.append(read)
            work.report("scoring", len(self._read), len(inputs))
        work.report("evaluating", len(inputs), len(inputs))

    def threshold_for(self, target_recall: float) -> TagThreshold:
        known, scores = [], []
        for facts, read in zip(self._facts, self._read, strict=True):
            if facts.tags is not None and isinstance(read, ReadWords):
                known.append(facts.tags)
                scores.append(read.strings)
        if not any(known):
            raise no_tags("".join(f"; {cause.message}" for cause in self._of_errors()))
        search = TagSearch(known, scores, self._card.labels, self._work.check_stop)
        return search.choose(target_recall=target_recall)

    def judge(self, probe_id: str, threshold: TagThreshold) -> Ending:
        """The figures and the rows of the new probe."""
        labelled, chunks = LabelledTags(self._card), []
        waiting, num_tags = list[RowResult](), 0
        for index in range(len(self._read)):
            self._work.check_stop()
            waiting.append(row := self._row(index, probe_id, threshold.value))
            for found in (row.predictions or {}).values():
                labelled.add(index, self._facts[index], found.as_dict())
                num_tags += len(found.tags or ())
            if num_tags + len(waiting) >= _CHUNK_TAGS or index == len(self._read) - 1:
                chunks.append(as_chunk(waiting, 0).lines)
                waiting, num_tags = [], 0

        figures = labelled.measure(self._work.check_stop).evaluation
        recall = figures.metrics["char_recall"]
        by_label = {name: own.metrics.get("char_recall") for name, own in figures.by_label.items()}
        result = CalibrateResult(
            probe=probe_id,
            threshold=None,
            tag_threshold=threshold,
            recall=recall,
            precision=figures.metrics.get("char_precision"),
            recall_by_label={name: found for name, found in by_label.items() if found},
        )
        warnings = [*recall_warnings(threshold, recall.value, "these rows"), *labelled.warnings()]
        warnings += [*self._of_errors(), *self._of_reading(), *few_groups(figures)]
        save = partial(results.save, job_id=self._work.claim.task.job_id, chunks=chunks)
        return Ending(result, warnings, save=save)

    def _row(self, index: int, probe_id: str, threshold: float) -> RowResult:
        if isinstance(read := self._read[index], InvalidInput):
            return RowResult(index=index, id=self._ids[index], error=ErrorDetail.of(read))
        scores = tag_scores(read.strings, self._card.labels, threshold)
        row = RowResult(index=index, id=self._ids[index], **dict(read.result))
        row.predictions = {probe_id: Prediction.model_validate({"probe": probe_id, **scores})}
        return row

    def _of_errors(self) -> Iterator[Notice]:
        failed = [(at, one) for at, one in enumerate(self._read) if isinstance(one, InvalidInput)]
        for at, error in failed[:1]:
            fact = f"{len(failed)} rows are left out for an error"
            yield notice("row_errors", f"{fact}, such as row {at}: {error.message}")

    def _of_reading(self) -> Iterator[Notice]:
        noted, num_truncated = Summary("row {}".format), 0
        for at, read in enumerate(self._read):
            if isinstance(read, ReadWords):
                num_truncated += read.result.truncated
                own = (warning.model_dump() for warning in read.result.warnings or ())
                noted.add(at, cast(list[types.Notice], list(own)))
        if num_truncated:
            fact = f"{num_truncated} rows were cut at {self._card.max_tokens} tokens"
            yield notice("truncated", f"{fact}, and the tags beyond count as missed", READ_WHOLE)
        effect = "the recall on new texts may be lower"
        yield from overlap_warnings(self._work.database, [self._dataset_id], self._card, effect)
        yield from choice_warnings(self._work.database, [self._dataset_id])
        yield from map(Notice.model_validate, noted)
