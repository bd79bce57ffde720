"""The outermost layer: gives each request an id, answers its errors, and counts and logs it."""

import logging
import random
import re
import time
from functools import cache

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from colonnade_service import logs
from colonnade_service.api import problems

log = logging.getLogger(__name__)

_USABLE_ID = re.compile(rb"[\w.:-]{1,128}")
_SECONDS = Histogram(
    "colonnade_request_seconds",
    "Time taken by HTTP requests.",
    ["operation", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30),
    registry=None,
)
_timer = cache(_SECONDS.labels)
# A log line would cost as much as one of these requests.
_FREQUENT = {"classify", "encode", "infer", "infer_version"}


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0
        id = dict(scope["headers"]).get(b"x-request-id")
        if not (id and _USABLE_ID.fullmatch(id)):
            id = b"%016x" % random.getrandbits(64)
        logs.request_id.set(id.decode())

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", id)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise
            await problems.response_to(error, scope["path"])(scope, receive, send_with_id)
        finally:
            _record(scope, status, time.perf_counter() - started)
        return None


def _record(scope: Scope, status: int, seconds: float) -> None:
    operation = getattr(scope.get("route"), "name", "other")
    _timer(operation, status).observe(seconds)
    is_routine = status < 400 and (operation in _FREQUENT or scope["method"] == "GET")
    if log.isEnabledFor(level := logging.DEBUG if is_routine else logging.INFO):
        facts = {"method": scope["method"], "path": scope["path"], "status": status}
        log.log(level, "Request", extra={**facts, "ms": round(seconds * 1000, 1)})
