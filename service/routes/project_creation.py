"""Checking a new project, and storing it with its examples and the job that reads it."""

import hashlib
from contextlib import ExitStack

from sqlalchemy import delete
from sqlalchemy.exc import IntegrityError

from planning import plans, projects, sizes
from probeserve.errors import InvalidInput
from probeserve.labels import Truth
from schemas.datasets import RowOmissions
from schemas.projects import Definition, Project, ProjectCreate, ReadRequest
from schemas.rows import truth_of
from service.dispatch.costs import result_bytes
from service.routes.context import Deployment
from service.routes.submissions import check_loaded
from store import datasets, jobs, models, probes
from store.columns import new_id
from store.dataset_writer import writing
from store.projects import creation, records
from store.rows import in_batches
from store.tables import DatasetRecord


def create_once(body: ProjectCreate, context: Deployment, key: str | None) -> Project:
    digest = hashlib.sha256(body.model_dump_json().encode()).hexdigest()
    try:
        return _find_repeated(context, key, digest) or _create(body, context, key, digest)
    except IntegrityError:  # two tries with one key arrived together
        if project := _find_repeated(context, key, digest):
            return project
        raise


def _find_repeated(context: Deployment, key: str | None, digest: str) -> Project | None:
    with context.database() as session:
        if not (job := jobs.with_key(session, key)):
            return None
        if job.request.get("digest") != digest:
            raise jobs.key_reused(job)
        return records.describe(session, records.get(session, job.request["project"]))


def _create(body: ProjectCreate, context: Deployment, key: str | None, digest: str) -> Project:
    settings, project_id = context.settings, new_id("project")
    examples, own = _examples(body, context), list[creation.Source]()
    given = {f"examples[{at}].label": truth for at, truth in examples.items()}
    with context.database() as session:
        card = probes.get_card(session, body.probe, "probe") if body.probe else None
        if card:
            check_loaded(session, card, "probe")
        for at, dataset_id in enumerate(body.datasets):
            room, field = max(settings.max_given_labels - len(given), 0), f"datasets[{at}]"
            own.append(creation.read_source(session, dataset_id, field, room))
            given |= {f"{field}.rows[{k}].label": truth for k, truth in own[-1].given.items()}
        definition = projects.define(body, card, given, settings)
        _check_rows(definition, body, own, context)
    cards = {card.id: card} if card else {}
    counts = [*(source.size for source in own), len(examples)]
    chunk_rows = sizes.rows_per_chunk(counts, result_bytes(cards), settings)
    warnings = RowOmissions(body.examples).notices()

    with ExitStack() as unfinished:
        if examples:
            name = f"examples of {body.name or project_id}"[:256]
            with writing(context.database, settings, name) as writer:
                for batch in in_batches(body.examples):
                    writer.add(batch)
                writer.finish(warnings)
            unfinished.callback(_delete_dataset, context, writer.id)
            definition.examples, definition.datasets = writer.id, [*body.datasets, writer.id]
            own.append(creation.Source(writer.id, len(examples), examples))
        request = ReadRequest(
            project=project_id, datasets=definition.datasets, probe=definition.probe, digest=digest
        )
        with context.database.begin() as session:
            found = [datasets.get(session, dataset_id) for dataset_id in definition.datasets]
            ids = {probe_id: probe_id for probe_id in cards}
            job = jobs.submit_scoring(
                session, request, definition.model, ids, found, chunk_rows, key
            )
            record = creation.add(session, project_id, definition, job.id, own)
            record.warnings = [notice.model_dump() for notice in warnings]
            project = records.describe(session, record)
        unfinished.pop_all()
    return project


def _examples(body: ProjectCreate, context: Deployment) -> dict[int, Truth]:
    truths = {}
    for at, row in enumerate(body.examples):
        context.settings.check_length(row.content, f"examples[{at}]")
        if (truth := truth_of(row.label, row.labels)) is None:
            reason = "an example needs a label; unlabelled rows go in a data set"
            raise InvalidInput("label_missing", reason).at(f"examples[{at}].label")
        truths[at] = truth
    return truths


def _check_rows(
    definition: Definition, body: ProjectCreate, own: list[creation.Source], context: Deployment
) -> None:
    if not any(source.is_pool for source in own):
        reason = "every row has a label already, so there is nothing to label; train on them"
        raise InvalidInput("no_unlabelled_rows", reason).at("datasets")
    num_rows = sum(source.size for source in own) + len(body.examples)
    projects.check_size(definition, num_rows, context.settings)
    has_chats = any(source.has_chats for source in own) or any(r.messages for r in body.examples)
    plans.check_roles(body.roles, has_chats)
    with context.database() as session:
        info = models.find(session, definition.model)
    if has_chats and info:
        info.check_chat_template("model")


def _delete_dataset(context: Deployment, dataset_id: str) -> None:
    with context.database.begin() as session:
        session.execute(delete(DatasetRecord).filter_by(id=dataset_id))
