"""Checking a new project, and storing it with its own data sets and the job that reads it."""

import hashlib
from contextlib import ExitStack

from sqlalchemy import delete
from sqlalchemy.exc import IntegrityError

from planning import plans, projects, sizes
from probeserve.errors import InvalidInput, NotFound
from probeserve.labels import Truth
from schemas.base import Notice, notice
from schemas.datasets import RowOmissions
from schemas.projects import Definition, Project, ProjectCreate, ReadRequest
from schemas.rows import truth_of
from service.dispatch.costs import result_bytes
from service.guarding.policies import ResolvedGuard
from service.routes.context import Deployment
from service.routes.submissions import check_loaded
from store import datasets, jobs, models, probes
from store.columns import new_id
from store.dataset_writer import writing
from store.projects import creation, log_copies, records
from store.rows import in_batches
from store.tables import DatasetRecord

_TAGS_IGNORED = notice(
    "tags_ignored", "a project labels whole texts, so it neither reads nor keeps its rows' tags"
)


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
    guard = _find_guard(body.guard, context) if body.guard else None
    probe = projects.starting_probe(body, guard.rules) if guard else body.probe
    with context.database() as session:
        card = probes.get_card(session, probe, "probe") if probe else None
        if card:
            card.head.require_whole_text("a project", "probe" if body.probe else "guard")
            check_loaded(session, card, "probe")
        for at, dataset_id in enumerate(body.datasets):
            room, field = max(settings.max_given_labels - len(given), 0), f"datasets[{at}]"
            own.append(creation.read_source(session, dataset_id, field, room))
            given |= {f"{field}.rows[{k}].label": truth for k, truth in own[-1].given.items()}
        definition = projects.define(body, card, given, settings)
        has_tags = datasets.has_tags(session, body.datasets)
    cards, warnings = {card.id: card} if card else {}, list[Notice]()
    omitted = RowOmissions(body.examples).notices()
    unused = [_TAGS_IGNORED] if has_tags or any(row.tags for row in body.examples) else []

    with ExitStack() as unfinished:
        if guard:
            definition.roles = body.roles or projects.roles_in_guard(definition, guard.rules)
            num_others = sum(source.size for source in own) + len(examples)
            projects.check_size(definition, num_others + 1, settings)
            room_left = log_copies.Room(
                rows=projects.most_rows(definition, settings) - num_others,
                labels=max(settings.max_given_labels - len(given), 0),
            )
            log_copy, warnings = log_copies.take(
                context.database, settings, definition, probe, room_left
            )
            unfinished.callback(_delete_dataset, context, log_copy.dataset_id)
            definition.log_copy = log_copy.dataset_id
            own.append(log_copy)
        _check_rows(definition, body, own, context)
        counts = [*(source.size for source in own), len(examples)]
        chunk_rows = sizes.rows_per_chunk(counts, result_bytes(cards), settings)
        if examples:
            name = f"examples of {body.name or project_id}"[:256]
            with writing(context.database, settings, name) as writer:
                for batch in in_batches(body.examples):
                    writer.add(batch)
                writer.finish(omitted)
            unfinished.callback(_delete_dataset, context, writer.id)
            definition.examples = writer.id
            own.append(creation.Source(writer.id, len(examples), examples))
        definition.datasets = [source.dataset_id for source in own]
        request = ReadRequest(
            project=project_id, datasets=definition.datasets, probe=definition.probe, digest=digest
        )
        with context.database.begin() as session:
            found = [datasets.get(session, dataset_id) for dataset_id in definition.datasets]
            ids = {probe_id: probe_id for probe_id in cards}
            job = jobs.submit_scoring(
                session, request, definition.model, ids, found, chunk_rows, key
            )
            record = creation.add(
                session, project_id, definition, job.id, own, [*warnings, *omitted, *unused]
            )
            project = records.describe(session, record)
        unfinished.pop_all()
    return project


def _find_guard(name: str, context: Deployment) -> ResolvedGuard:
    try:
        return context.policies.find(name)
    except NotFound as error:
        raise NotFound(error.code, error.message, "guard") from None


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
