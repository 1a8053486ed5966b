from functools import partial
from types import SimpleNamespace
from typing import Annotated, cast

from anyio import from_thread, to_thread
from fastapi import APIRouter, Form, Request, Response, UploadFile
from sqlalchemy import select

from schemas.base import Name, Page
from schemas.datasets import Dataset, DatasetCreate, Preview, Revision, Row, RowOmissions
from schemas.uploads import UploadOptions
from service.http.bodies import BoundedRoute
from service.http.hangups import while_connected
from service.http.paging import Paging
from service.routes.context import Context
from service.uploads.protocol import Findings
from store import datasets, jobs
from store.dataset_writer import writing
from store.revisions import revise
from store.rows import in_batches
from store.tables import DatasetRecord, RowRecord

router = APIRouter(prefix="/v1/datasets", tags=["data sets"], route_class=BoundedRoute)


class UploadForm(UploadOptions):
    file: UploadFile


@router.post("", status_code=201)
async def create_dataset(body: DatasetCreate, request: Request, context: Context) -> Dataset:
    """Store rows. A data set never changes afterwards."""

    def store() -> Dataset:
        for at, row in enumerate(body.rows):
            context.settings.check_length(row.content, f"rows[{at}]")
        with writing(context.database, context.settings, body.name) as writer:
            for batch in in_batches(body.rows):
                from_thread.check_cancelled()
                writer.add(batch)
            return writer.finish(RowOmissions(body.rows).notices())

    with while_connected(request):
        return await to_thread.run_sync(store, limiter=context.readers.turns)


@router.post(
    "/upload",
    status_code=201,
    response_model=Dataset,
    responses={200: {"model": Preview, "description": "A dry run."}},
)
async def upload_dataset(
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")],
    request: Request,
    context: Context,
) -> Dataset | Response:
    """Store the rows of a table, or of a file with a text a line."""
    filename = form.file.filename or ""
    name = form.name or "".join(filter(str.isprintable, filename))[:256] or None
    read = partial(context.readers.read, form.file.file, filename, form)

    def store() -> Dataset | Response:
        if form.dry_run:
            preview = read(take=lambda _: None)
            return Response(preview.model_dump_json(), media_type="application/json")
        with writing(context.database, context.settings, name) as writer:
            findings = cast(Findings, read(take=writer.add))
            if findings.respelling.merged or findings.respelling.unwraps:
                writer.relabel(findings.respelling.apply)
            return writer.finish(findings.warnings, findings.read)

    with while_connected(request):
        return await to_thread.run_sync(store, limiter=context.readers.turns)


@router.post("/{dataset_id}/revise", status_code=201)
async def revise_dataset(
    dataset_id: Name, body: Revision, request: Request, context: Context
) -> Dataset:
    """Store a copy with some rows added, relabelled, retagged or removed. The original stays."""
    copy = partial(revise, context.database, context.settings, dataset_id, body)
    with while_connected(request):
        check_stop = from_thread.check_cancelled
        return await to_thread.run_sync(copy, check_stop, limiter=context.readers.turns)


@router.get("")
def list_datasets(page: Paging, context: Context) -> Page[Dataset]:
    """Newest first."""
    query, key = select(DatasetRecord).where(DatasetRecord.num_rows.is_not(None)), DatasetRecord.id
    return page.read(context, query, key, Dataset.model_validate, descending=True)


@router.get("/{dataset_id}")
def get_dataset(dataset_id: Name, context: Context) -> Dataset:
    with context.database() as session:
        return Dataset.model_validate(datasets.get(session, dataset_id))


@router.get("/{dataset_id}/rows")
def list_rows(dataset_id: Name, page: Paging, context: Context) -> Page[Row]:
    """In the order they were sent."""
    get_dataset(dataset_id, context)
    query = select(RowRecord).where(RowRecord.dataset_id == dataset_id)
    return page.read(context, query, RowRecord.position, _as_row)


def _as_row(record: RowRecord) -> Row:
    # As an object, so that the messages are not read a second time.
    stored = SimpleNamespace(**record.fields(Row.model_fields))
    return Row.model_validate(stored, from_attributes=True)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: Name, context: Context) -> None:
    """Refused while a job or a project needs it. Probes trained on it stay."""
    with context.database.begin() as session:
        datasets.get(session, dataset_id)
        jobs.delete_input(session, DatasetRecord, dataset_id, "dataset_in_use")
