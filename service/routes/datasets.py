from functools import partial

from fastapi import APIRouter
from sqlalchemy import or_, select

from schemas.base import Name, Page
from schemas.datasets import Dataset, DatasetCreate, Row
from schemas.errors import Conflict
from schemas.jobs import UNFINISHED
from service.context import Context
from service.paging import Paging
from store import datasets
from store.tables import DatasetRecord, JobRecord, RowRecord

router = APIRouter(prefix="/datasets", tags=["data sets"])


@router.post("", status_code=201)
def create_dataset(body: DatasetCreate, context: Context) -> Dataset:
    """Store rows. A data set never changes afterwards."""
    record, rows = datasets.prepare(body.name, body.rows)
    with context.database.begin() as session:
        datasets.save(session, record, rows)
    return Dataset.model_validate(record)


@router.get("")
def list_datasets(page: Paging, context: Context) -> Page[Dataset]:
    """Newest first."""
    query, key = select(DatasetRecord), DatasetRecord.id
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
    uses = (JobRecord.request[key].as_string() == dataset_id for key in ("dataset", "test_dataset"))
    needing = select(JobRecord.id).where(JobRecord.status.in_(UNFINISHED), or_(*uses))
    with context.database.begin() as session:
        record = datasets.get(session, dataset_id)
        if job_id := session.scalar(needing.limit(1)):
            reason = f"job {job_id} needs this data set; wait for it or cancel it"
            raise Conflict("dataset_in_use", reason)
        session.delete(record)
