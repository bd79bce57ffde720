"""Under /v2 an error is `{"error": cause}`, which is all that the protocol's clients can read."""

import json
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.types import ASGIApp, Receive, Scope, Send

from colonnade_service.api import problems


class InferenceError(BaseModel):
    error: str


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"description": HTTPStatus(status).phrase, "model": InferenceError} for status in statuses
    }


async def handle(request: Request, error: Exception) -> Response:
    """For the errors that FastAPI catches itself, under any path."""
    return _response_to(error) if _is_v2(request.scope) else problems.response_to(error)


class ProtocolErrors:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except Exception as error:
            if not _is_v2(scope):
                raise
            await _response_to(error)(scope, receive, send)


def _is_v2(scope: Scope) -> bool:
    return f"{scope.get('path')}/".startswith("/v2/")


def _response_to(error: Exception) -> Response:
    problem = problems.response_to(error)
    headers = {name: value for name, value in problem.headers.items() if not name.startswith("content-")}
    return JSONResponse({"error": json.loads(bytes(problem.body))["detail"]}, problem.status_code, headers)
