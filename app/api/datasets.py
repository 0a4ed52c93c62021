"""Uploading, listing and deleting data sets."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import Form, Response, UploadFile
from pydantic import BaseModel, Field, model_validator
from sqlalchemy import select
from sqlalchemy.orm import defer

from app.api import readers
from app.api.guard import Owner, v1_router
from app.api.paging import DEFAULT_LIMIT, IdCursor, Limit, Page, page
from app.datasets.options import Options
from app.datasets.profile import HELD_OUT_FILES, Graphs, Label, Profile, Split, TargetProfile
from app.datasets.report import Report
from app.kind_names import KIND_NAMES, KindName
from app.kinds.reader import read_apart
from app.store import datasets, tables, usage
from app.store.database import reading

router = v1_router("datasets")


class UploadForm(Options):
    file: UploadFile = Field(description="A table (CSV, TSV, Parquet, xlsx), an .npz file or a zip.")
    validation_file: UploadFile | None = Field(None, description="Rows that replace the validation split.")
    test_file: UploadFile | None = Field(None, description="Rows that replace the test split.")
    name: str | None = Field(None, max_length=200, description="Default: the file's name.")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Browsers send the fields that were left blank, too."""
        return {
            name: value
            for name, value in fields.items()
            if value != "" and getattr(value, "filename", 1) != ""
        }


class Summary(BaseModel):
    id: str
    name: str
    kind: KindName
    task: str = Field(
        description="classification or regression; with several targets, multilabel or multitarget."
    )
    rows: int = Field(description="With a target, those of `validation_file` and `test_file` included.")
    test_rows: int
    target: str | None
    shape: list[int] = Field(description="Of one row's input. For a table, the number of columns used.")
    labels: list[Label]
    class_counts: dict[str, int]
    targets: list[TargetProfile] = Field(description="If there are several.")
    weight: str | None
    graphs: Graphs | None
    split: Split | None = Field(description="Null for an upload from release 0.1, which is split at random.")
    created_at: datetime


class Dataset(Report, Summary):
    """A data set, and how it was read."""


def _summary(row: tables.Dataset) -> Summary:
    profile = Profile.model_validate(row.profile)
    labels = (str(label).lower() if isinstance(label, bool) else str(label) for label in profile.labels)
    own = {"id": row.id, "name": row.name, "created_at": row.created_at}
    counts = {"class_counts": dict(zip(labels, profile.class_counts, strict=False))}
    return Summary.model_validate(dict(profile) | own | counts)


def _view(row: tables.Dataset) -> Dataset:
    return Dataset.model_validate(dict(_summary(row)) | row.report)


@router.post("/datasets", status_code=201)
async def upload_dataset(
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")], owner: Owner, response: Response
) -> Dataset:
    """Only `file` is needed. The reply shows how it was read; the other fields correct that."""
    size = sum(part.size or 0 for part in (form.file, form.validation_file, form.test_file) if part)
    dataset = await readers.in_turn(owner, size, partial(_store, form, owner))
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


def _store(form: UploadForm, owner: str) -> Dataset:
    with reading() as session:
        usage.check_room(session, owner)
    held_out = {role: part.file for role, field in HELD_OUT_FILES.items() if (part := getattr(form, field))}
    options = Options(**{name: getattr(form, name) for name in Options.model_fields})
    name = form.name or readers.name_of(form.file)
    with read_apart(form.file.file, held_out, options) as (read, arrays):
        return _view(datasets.add(owner, name, read.profile, read.report, arrays))


@router.get("/kinds")
def list_kinds() -> list[str]:
    """What an upload's `kind` may be."""
    return list(KIND_NAMES)


@router.get("/datasets")
def list_datasets(owner: Owner, cursor: IdCursor = None, limit: Limit = DEFAULT_LIMIT) -> Page[Summary]:
    """Uploads, newest first, without their columns and previews."""
    query = select(tables.Dataset).where(tables.Dataset.owner == owner).order_by(tables.Dataset.id.desc())
    if cursor:
        query = query.where(tables.Dataset.id < cursor)
    with reading() as session:
        rows = session.scalars(query.options(defer(tables.Dataset.report)).limit(limit + 1)).all()
        return page(rows, limit, _summary, lambda row: row.id)


@router.get("/datasets/{dataset_id}")
def get_dataset(dataset_id: str, owner: Owner) -> Dataset:
    """The same reply as the upload's."""
    with reading() as session:
        return _view(datasets.get(session, owner, dataset_id))


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, owner: Owner) -> None:
    """Refused while a job uses it. The models of finished jobs keep working."""
    datasets.remove(owner, dataset_id)
