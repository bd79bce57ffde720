"""Calls prediction routes past FastAPI's routing and dependencies, which take longer than a small model."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from colonnade_service.api import predictions
from colonnade_service.api.v2 import routes as v2

# POSTs that take nothing but `request` and their path's parameters.
_ENDPOINTS = (predictions.classify, v2.infer, v2.infer_version)
_ROUTES = [
    route
    for route in (*predictions.router.routes, *v2.router.routes)
    if isinstance(route, APIRoute) and route.endpoint in _ENDPOINTS
]


class Shortcut:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            for route in _ROUTES:
                if match := route.path_regex.fullmatch(scope["path"]):
                    scope["route"] = route
                    response = await route.endpoint(request=Request(scope, receive), **match.groupdict())
                    return await response(scope, receive, send)
        return await self._app(scope, receive, send)
