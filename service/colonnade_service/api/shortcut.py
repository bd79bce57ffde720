"""Calls prediction routes past FastAPI's routing and dependencies, which take longer than a small model."""

from collections.abc import Callable, Sequence
from typing import Any

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send


class Shortcut:
    """The `endpoints`, found among `routes`, are POSTs that take only `request` and path parameters."""

    def __init__(
        self, app: ASGIApp, routes: Sequence[BaseRoute], endpoints: Sequence[Callable[..., Any]]
    ) -> None:
        self._app = app
        self._routes = [r for r in routes if isinstance(r, APIRoute) and r.endpoint in endpoints]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            for route in self._routes:
                if match := route.path_regex.fullmatch(scope["path"]):
                    scope["route"] = route
                    response = await route.endpoint(request=Request(scope, receive), **match.groupdict())
                    return await response(scope, receive, send)
        return await self._app(scope, receive, send)
