"""Errors as RFC 9457 problem documents or, under /v2, in the only form that its clients can read."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from colonnade_service import logs
from colonnade_service.errors import explain

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "2"}}
_SHOWN_MISTAKES = 5


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, with the file, row, column or parameter concerned.")
    request_id: str | None = Field(description="Finds the request in the server's log.")


class InferenceError(BaseModel):
    error: str


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def documented_for_v2(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"description": HTTPStatus(status).phrase, "model": InferenceError} for status in statuses
    }


def response_to(error: Exception, path: str) -> Response:
    status, detail = _status_and_detail(error)
    printable = detail.encode(errors="replace").decode()
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(status)
    if f"{path}/".startswith("/v2/"):
        return Response(
            InferenceError(error=printable).model_dump_json(), status, headers, "application/json"
        )
    problem = Problem(
        title=HTTPStatus(status).phrase, status=status, detail=printable, request_id=logs.request_id.get()
    )
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)


async def handle(request: Request, error: Exception) -> Response:
    return response_to(error, request.scope["path"])


def _status_and_detail(error: Exception) -> tuple[int, str]:
    match error:
        case RequestValidationError():
            return 422, " ".join(map(_mistake, error.errors()[:_SHOWN_MISTAKES]))
        case HTTPException(status_code=404):
            return 404, "There is no such route. /docs lists them."
        case HTTPException():
            return error.status_code, error.detail
        case ClientDisconnect():
            return 400, "The connection was lost before the whole body had arrived."
    if known := explain(error):
        if known.status >= 500:
            log.warning("Cannot serve a request: %s", error)
        return known.status, str(known)
    log.error("Request met an unexpected error", exc_info=error)
    return 500, "An internal error occurred. The server's log has it under this request's id."


def _mistake(mistake: dict[str, Any]) -> str:
    source, *place = mistake["loc"]
    message = "there is no such field" if mistake["type"] == "extra_forbidden" else mistake["msg"]
    return f"{'.'.join(map(str, place))[:200] or source}: {message}."
