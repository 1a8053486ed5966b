from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from sqlalchemy import delete, select

from schemas.base import Name, Page
from schemas.datasets import Dataset, DatasetCreate, Row
from schemas.uploads import UploadOptions
from service.http.paging import Paging
from service.routes.context import Context
from service.uploads.ingest import ingest
from store import datasets, jobs
from store.dataset_writer import writing
from store.tables import DatasetRecord, RowRecord

router = APIRouter(prefix="/v1/datasets", tags=["data sets"])


class UploadForm(UploadOptions):
    file: UploadFile


@router.post("", status_code=201)
def create_dataset(body: DatasetCreate, context: Context) -> Dataset:
    """Store rows. A data set never changes afterwards."""
    for at, row in enumerate(body.rows):
        context.settings.check_length(row.content, f"rows[{at}]")
    with writing(context.database, context.settings, body.name) as writer:
        writer.add(body.rows)
        return writer.finish()


@router.post("/upload", status_code=201)
def upload_dataset(
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")], context: Context
) -> Dataset:
    """Store the rows of a CSV, TSV, JSON, JSONL, XLSX or Parquet file."""
    filename = form.file.filename or ""
    name = form.name or "".join(filter(str.isprintable, filename))[:256] or None
    with writing(context.database, context.settings, name) as writer:
        return ingest(form.file.file, filename, form, context.settings, writer)


@router.get("")
def list_datasets(page: Paging, context: Context) -> Page[Dataset]:
    """Newest first."""
    query, key = select(DatasetRecord).where(DatasetRecord.num_rows.is_not(None)), DatasetRecord.id
    return page.read(context.database, query, key, Dataset.model_validate, descending=True)


@router.get("/{dataset_id}")
def get_dataset(dataset_id: Name, context: Context) -> Dataset:
    with context.database() as session:
        return Dataset.model_validate(datasets.get(session, dataset_id))


@router.get("/{dataset_id}/rows")
def list_rows(dataset_id: Name, page: Paging, context: Context) -> Page[Row]:
    """In the order they were sent."""
    get_dataset(dataset_id, context)
    query = select(RowRecord).where(RowRecord.dataset_id == dataset_id)
    as_row = partial(Row.model_validate, from_attributes=True)
    return page.read(context.database, query, RowRecord.position, as_row)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: Name, context: Context) -> None:
    """Refused while a job needs it. Probes trained on it stay."""
    with context.database.begin() as session:
        jobs.refuse_if_needed(session, datasets.get(session, dataset_id).id, "dataset_in_use")
        session.execute(delete(DatasetRecord).filter_by(id=dataset_id))
