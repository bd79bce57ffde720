"""Parameters and replies that several resources have in common."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Path, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from colonnade_service import tasks
from colonnade_service.api.bodies import BINARY
from colonnade_service.api.context import Context
from colonnade_service.database import Task
from colonnade_service.references import announce_change
from colonnade_service.storage import Storage

T = TypeVar("T")

Ref = Annotated[str, Path(description="`pets` (the newest version), `pets@3` or `pets@production`.")]
Wait = Annotated[
    float, Query(ge=0, le=60, description="Hold the reply until the work is finished, for so many seconds.")
]
Limit = Annotated[int, Query(ge=1, le=1000, description="How many items to list.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many items to skip.")]
PAGE_SIZE = 50


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int = Field(description="How many there are on all pages together.")


class TaskProgress(BaseModel):
    stage: str
    fraction: float
    eta_seconds: float | None


class TaskReply(BaseModel):
    id: str
    error: str | None = Field(description="Why it failed.")
    progress: TaskProgress
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


def task_fields(task: Task) -> dict[str, Any]:
    fields = {name: getattr(task, name) for name in TaskReply.model_fields}
    return fields | {"progress": task.progress or {"stage": task.status, "fraction": 0, "eta_seconds": None}}


async def watch(context: Context, task: Task, seconds: float) -> AsyncIterator[Task]:
    """The task again and again, until it is finished, the time is up or the server stops."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while True:
        if (task.kind, task.status) == ("train", "succeeded"):
            announce_change()  # whoever hears of the version may use it at once
        yield task
        left = deadline - time.monotonic()
        if task.finished or left <= 0 or context.is_draining:
            return
        await asyncio.sleep(min(left, pause := min(pause * 1.1, 0.25)))
        task = await run_in_threadpool(tasks.get, context.backend, [task.kind], task.id)


async def waited_for(context: Context, task: Task, seconds: float) -> Task:
    async for latest in watch(context, task, seconds):
        task = latest
    return task


def file_reply(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": BINARY} for media_type in media_types}}}


def download(storage: Storage, key: str, filename: str, media_type: str) -> StreamingResponse:
    size, pieces = storage.stream(key)
    headers = {"Content-Length": str(size), "Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingResponse(pieces, headers=headers, media_type=media_type)
