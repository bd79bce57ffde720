"""Datasets: uploads that a worker has read, or is reading."""

from pathlib import PureWindowsPath
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, Field

from colonnade_service import limits, tasks
from colonnade_service.api import common, problems
from colonnade_service.api.bodies import FILE_FORM, MULTIPART, uploaded_file
from colonnade_service.api.common import PAGE_SIZE, Limit, Offset, Page, TaskReply, Wait
from colonnade_service.api.context import Shared
from colonnade_service.database import Task
from colonnade_service.dataset import ColumnSummary
from colonnade_service.readers import ReadOptions

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_MAX_NAME = 255


class UploadOptions(ReadOptions):
    model_config = ConfigDict(extra="forbid")

    name: str | None = Field(None, max_length=_MAX_NAME, description="By default the file's name.")
    wait: Wait = 0


class Dataset(TaskReply):
    """The fields from `kind` on are filled in once the dataset is ready."""

    name: str
    filename: str
    status: Literal["processing", "ready", "failed"]
    kind: Literal["images", "table"] | None = None
    samples: int | None = None
    classes: dict[str, int] = Field({}, description="Samples per class.")
    splits: dict[str, int] = Field({}, description="Samples per split, if the upload has its own.")
    columns: list[ColumnSummary] = Field([], description="Of a table, used or not.")
    label: str | None = Field(None, description="The column that holds the classes.")
    image_shape: list[int] | None = Field(None, description="Height, width and channels.")
    warnings: list[str] = Field([], description="What was left out or guessed.")


class DatasetPage(Page[Dataset]):
    pass


@router.post(
    "",
    status_code=202,
    responses=problems.documented(413, 415),
    openapi_extra={"requestBody": {"required": True, "content": {MULTIPART: FILE_FORM}}},
)
async def create_dataset(
    context: Shared, request: Request, response: Response, options: Annotated[UploadOptions, Query()]
) -> Dataset:
    """Upload a zip or tar of class folders, an .npz, or a table in CSV, TSV, XLSX or Parquet."""
    reading = options.model_dump(include=set(ReadOptions.model_fields))
    async with uploaded_file(request, limits.MAX_UPLOAD_BYTES) as upload:
        filename = PureWindowsPath(upload.filename or "").name[-_MAX_NAME:] or "upload"
        task = await run_in_threadpool(
            tasks.submit_upload, context.backend, upload.file, options.name or filename, filename, reading
        )
    response.headers["Location"] = f"{router.prefix}/{task.id}"
    return _reply(await common.waited_for(context, task, options.wait))


@router.get("")
def list_datasets(context: Shared, limit: Limit = PAGE_SIZE, offset: Offset = 0) -> DatasetPage:
    """Newest first."""
    found, total = tasks.page(context.backend, tasks.DATASETS, limit, offset)
    return DatasetPage(items=list(map(_reply, found)), total=total)


@router.get("/{id}", responses=problems.documented(404))
async def get_dataset(context: Shared, id: str, wait: Wait = 0) -> Dataset:
    """A dataset's status and what was found in it."""
    task = await run_in_threadpool(tasks.get, context.backend, tasks.DATASETS, id)
    return _reply(await common.waited_for(context, task, wait))


@router.delete("/{id}", status_code=204, responses=problems.documented(404, 409))
def delete_dataset(context: Shared, id: str) -> None:
    """Refused while a job needs the dataset. Models that were trained on it stay."""
    tasks.delete(context.backend, tasks.get(context.backend, tasks.DATASETS, id))


def _reply(task: Task) -> Dataset:
    return Dataset(
        **common.task_fields(task),
        **(task.result or {}),
        name=task.request["name"],
        filename=task.request["filename"],
        status="ready" if task.status == "succeeded" else "failed" if task.finished else "processing",
    )
