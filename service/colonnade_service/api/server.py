"""One API process."""

import socket
import sys
from collections.abc import Callable

import uvicorn
from threadpoolctl import threadpool_limits

from colonnade_service.api.app import create_app
from colonnade_service.settings import Settings


def listen(host: str, port: int, shared: bool) -> socket.socket:
    """With `shared`, the system spreads connections evenly over all processes that listen."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, reuse_port=shared, backlog=2048)
    # A client that vanishes in mid-request would otherwise keep its place and its upload for good.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    if sys.platform == "linux":
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10)
    return listener


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.lifespan.state["context"].is_draining = True  # ends the requests that wait for a job
        await super().shutdown(sockets)


def run(settings: Settings, is_preparing: Callable[[], bool]) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests under way."""
    # There is a process per core already, and idle BLAS threads spin.
    threadpool_limits(1)
    config = uvicorn.Config(
        create_app(settings, is_preparing),
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=settings.drain_seconds,
    )
    _Server(config).run([listen(settings.host, settings.port, shared=True)])
