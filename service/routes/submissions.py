from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Depends, Header, Response
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from planning import calibrations, comparisons, plans, sizes
from schemas.base import Name
from schemas.calibration_jobs import CalibrateRequest
from schemas.comparison_jobs import CompareRequest
from schemas.datasets import LabelSummary
from schemas.jobs import ChunkedRequest, Job, JobRequest
from schemas.probes import ProbeCard
from schemas.scoring_jobs import ScoreJobRequest
from schemas.settings import Settings
from schemas.training import TrainRequest
from service.dispatch.costs import result_bytes
from service.http.bodies import BoundedRoute
from service.routes.context import Context, Deployment
from store import aliases, datasets, jobs, models, probes
from store.tables import DatasetRecord, JobRecord

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=BoundedRoute)

Submit = Callable[..., JobRecord]
IdempotencyKey = Annotated[
    Name | None, Header(description="A retry with the same key returns what the first try made.")
]


class Submission:
    """Commit, then wake a worker. Once the row is committed, the answer is 202."""

    def __init__(
        self,
        response: Response,
        afterwards: BackgroundTasks,
        context: Context,
        idempotency_key: IdempotencyKey = None,
    ) -> None:
        self._response, self._afterwards, self._context = response, afterwards, context
        self.key = idempotency_key

    def make(self, body: JobRequest, check: Callable[[], Submit]) -> Job:
        """`check` runs outside any transaction, since planning a million rows takes a while."""

        def find_repeated() -> JobRecord | None:
            with self._context.database() as session:
                return jobs.find_repeated(session, self.key, body)

        if not (record := find_repeated()):
            submit = check()
            try:
                with self._context.database.begin() as session:
                    record = submit(session, key=self.key)
            except IntegrityError:  # two tries with one key arrived together
                if not (record := find_repeated()):
                    raise
        self._afterwards.add_task(self._context.wake, record.model)
        self._response.headers["Location"] = f"/v1/jobs/{record.id}"
        return Job.model_validate(record)


Submitting = Annotated[Submission, Depends()]


@router.post("/train", status_code=202)
def submit_training(body: TrainRequest, submission: Submitting, context: Context) -> Job:
    """Queue a job that fits every spec at every layer."""
    settings = context.settings
    with context.database() as session:
        if not body.task and datasets.has_tags(session, body.training_datasets):
            body = body.with_task("tagging")
    body.model = model = settings.source(body.model).name
    if body.extras and "num_extra_specs" not in body.model_fields_set:
        body.num_extra_specs = 0  # the caller listed them all
    needed = body.without_extras()  # the worker leaves the extras out if they do not fit
    sizes.check_request(needed, settings)

    def check() -> Submit:
        with context.database() as session:
            sizes.check_rows(body, datasets.count_training_rows(session, body), settings)
            facts = datasets.read_training_facts(session, body)
            info = models.find(session, model)
        plan = plans.make_plan(body, *facts, max_classes=settings.max_classes)
        if info:  # unknown until a worker has loaded the model; then the worker checks
            plans.check_model(body, info, facts)
            sizes.check_request(needed, settings, info)
            sizes.check_probes(needed, plan, info, settings)
        return partial(jobs.submit_training, request=body)

    return submission.make(body, check)


@router.post("/score", status_code=202)
def submit_scoring(body: ScoreJobRequest, submission: Submitting, context: Context) -> Job:
    """Queue a job that scores whole data sets. With labels, it also compares the probes."""

    def check() -> Submit:
        cards = context.cards.find(body.probes)
        with context.database() as session:
            for at, card in enumerate(map(cards.__getitem__, body.probes)):
                check_loaded(session, card, f"probes[{at}]")
            named = enumerate(body.datasets)
            found = [datasets.get(session, dataset, f"datasets[{at}]") for at, dataset in named]
        submit = _in_chunks(body, cards, found, context.settings)
        return partial(submit, chunk_sizes=_sizes_for_tags(cards, body.datasets, context))

    return submission.make(body, check)


@router.post("/calibrate", status_code=202)
def submit_calibration(body: CalibrateRequest, submission: Submitting, context: Context) -> Job:
    """Queue a job that copies a probe, with a threshold that is stated or set on your rows."""

    def check() -> Submit:
        with context.database() as session:
            card = probes.get_card(session, body.probe, "probe")
            found = [datasets.get(session, body.dataset, "dataset")] if body.dataset else []
            if found:
                check_loaded(session, card, "probe")
            weights = probes.load(session, card.id).weights
        calibrations.check_request(body, card, weights)
        submit = _in_chunks(body, {body.probe: card}, found, context.settings)
        if not body.target_recall:
            return submit
        with context.database() as session:
            lengths = datasets.stream_lengths(session, found[0].id)
            calibrations.check_rows(card, LabelSummary(**found[0].labels), lengths)
        return partial(submit, chunk_sizes={found[0].id: []})  # one worker must hold all the rows

    return submission.make(body, check)


@router.post("/compare", status_code=202)
def submit_comparison(body: CompareRequest, submission: Submitting, context: Context) -> Job:
    """Queue a job that tests a candidate against the probe in use, on each data set apart."""

    def check() -> Submit:
        with context.database() as session:
            candidate = probes.get_card(session, body.probe, "probe")
            live = probes.get_card(session, body.against, "against")
            labels = comparisons.labels_to_compare(candidate, live)
            comparisons.check_size(len(body.datasets), labels)
            check_loaded(session, candidate, "probe")
            check_loaded(session, live, "against")
            if body.alias:
                comparisons.check_alias(body.alias, aliases.target(session, body.alias), live.id)
            named = enumerate(body.datasets)
            found = [datasets.get(session, dataset, f"datasets[{at}]") for at, dataset in named]
        cards = {body.probe: candidate, body.against: live}
        return _in_chunks(body, cards, found, context.settings)

    return submission.make(body, check)


def _in_chunks(
    body: ChunkedRequest,
    cards: dict[str, ProbeCard],
    records: list[DatasetRecord],
    settings: Settings,
) -> Submit:
    dataset_sizes = [record.num_rows or 0 for record in records]
    return partial(
        jobs.submit_scoring,
        request=body,
        model=settings.source(next(iter(cards.values())).model).name,
        probe_ids={name: card.id for name, card in cards.items()},
        records=records,
        chunk_rows=sizes.rows_per_chunk(dataset_sizes, result_bytes(cards), settings),
    )


def _sizes_for_tags(
    cards: dict[str, ProbeCard], dataset_ids: list[str], context: Deployment
) -> dict[str, list[int]] | None:
    """Tags grow with the text, so long texts make shorter chunks."""
    if not (per_char := sizes.bytes_per_char(cards.values())):
        return None
    per_row, settings, found = result_bytes(cards), context.settings, {}
    with context.database() as session:
        for dataset_id in set(dataset_ids):
            lengths = datasets.stream_lengths(session, dataset_id)
            row_bytes = (per_row + per_char * length for length in lengths)
            found[dataset_id] = list(sizes.cut_into_chunks(row_bytes, settings.chunk_rows))
    count = sum(len(found[dataset_id]) for dataset_id in dataset_ids)
    sizes.check_chunks(count, "rows and their tags", settings)
    return found


def check_loaded(session: Session, card: ProbeCard, field: str) -> None:
    info = models.find(session, card.model)
    if info and info.max_layer:
        info.check_layer(max(card.layers), field)
