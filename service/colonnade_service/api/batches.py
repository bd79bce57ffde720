"""Batch jobs, which classify or encode a whole dataset for download."""

from dataclasses import asdict
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from colonnade_service import tasks
from colonnade_service.api import common, jobs, problems
from colonnade_service.api.bodies import JsonRoute
from colonnade_service.api.common import Wait
from colonnade_service.api.context import Shared
from colonnade_service.api.predictions import LEVEL_HELP, OUTPUT_HELP, Output
from colonnade_service.batch_files import FORMATS, MEDIA_TYPES, Format
from colonnade_service.errors import Conflict, Invalid, NotFound

router = APIRouter(
    prefix="/v1", tags=["jobs"], route_class=JsonRoute, responses=problems.documented(404, 409)
)


class BatchRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str = Field(description="The version that this stands for now does the job.", examples=["pets"])
    dataset: str
    task: Literal["classify", "encode"] = "classify"
    format: Format | None = Field(None, description="By default csv for classify and npz for encode.")
    output: Output = Field("code", description=OUTPUT_HELP)
    level: int | None = Field(None, ge=1, le=1000, description=LEVEL_HELP)


@router.post("/batches", status_code=202, responses=problems.documented(413, 415))
async def create_batch(
    context: Shared,
    response: Response,
    batch: BatchRequest,
    idempotency_key: jobs.IdempotencyKey = None,
    wait: Wait = 0,
) -> jobs.Job:
    """Classify or encode every sample of a dataset, in a worker."""
    formats = FORMATS[batch.task]
    batch.format = batch.format or formats[0]
    if batch.format not in formats:
        raise Invalid(f"format: {batch.task} writes {' or '.join(formats)}, not {batch.format}.")
    dataset = await jobs.ready_dataset(context, batch.dataset)
    model = await context.model(batch.model)
    if (kind := (dataset.result or {})["kind"]) != model.input.kind:
        raise Invalid(f"The model's input kind is {model.input.kind}, but the dataset's kind is {kind}.")
    if batch.task == "classify":
        model.require_classifier()
    else:  # refuses a bad option now rather than in the job
        await model.encode(model.input.blank(), batch.output, batch.level)
    inputs = {"dataset": tasks.as_input(dataset), "model": asdict(model.file)}
    return await jobs.start(context, response, "batch", batch.model_dump(), inputs, idempotency_key, wait)


@router.get(
    "/jobs/{id}/output", response_class=StreamingResponse, responses=common.file_reply(*MEDIA_TYPES.values())
)
def download_job_output(context: Shared, task: jobs.Found) -> StreamingResponse:
    """The file that a batch job wrote."""
    if task.kind != "batch":
        raise NotFound("Only a batch job has an output. A trained model is at /v1/models/{ref}/export.")
    if task.status != "succeeded":
        raise Conflict(f"The job has no output: its status is {task.status}.")
    format = task.request["format"]
    key = f"{task.folder}/{tasks.OUTPUT_FILE}"
    return common.download(context.backend.storage, key, f"{task.id}.{format}", MEDIA_TYPES[format])
