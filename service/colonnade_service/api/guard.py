"""Decides who may make a request."""

import re
from hashlib import sha256
from hmac import compare_digest

from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from colonnade_service.errors import Forbidden, Unauthorized
from colonnade_service.settings import Settings, is_loopback

# These show nothing of the users' data. Any other path needs the key.
PUBLIC_PATHS = re.compile(r"/(healthz|readyz|v2/health/(live|ready)|docs|openapi\.json|static/.*)?")
PREDICTION_PATHS = re.compile(r"/v1/models/[^/]+/(classify|encode)|/v2(/.*)?")

_HOST = re.compile(r"(?:\[([^\]]*)\]|([^:]*))(?::\d+)?")


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._full_keys = _digests(settings.api_key)
        self._predict_keys = _digests(settings.predict_key)
        self._local_host: bytes | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            check = self._check_key if self._full_keys else self._check_origin
            check(scope["path"], dict(scope["headers"]))
        await self._app(scope, receive, send)

    def _check_key(self, path: str, headers: dict[bytes, bytes]) -> None:
        if PUBLIC_PATHS.fullmatch(path):
            return
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise Unauthorized("This service needs a key. Send it as 'Authorization: Bearer KEY'.")
        digest = sha256(key.strip()).digest()
        if _is_among(digest, self._full_keys):
            return
        if not _is_among(digest, self._predict_keys):
            raise Unauthorized("The key is not valid.")
        if not PREDICTION_PATHS.fullmatch(path):
            raise Forbidden("This is a predict-only key: it may only classify and encode.")

    def _check_origin(self, path: str, headers: dict[bytes, bytes]) -> None:
        """Without a key, keep out the web pages that the user's browser has open."""
        host = headers.get(b"host", b"localhost")
        if host != self._local_host:  # nearly every request names the same host as the one before
            match = _HOST.fullmatch(host.decode("latin-1").lower())
            if not (match and is_loopback(match[1] or match[2] or "")):
                raise Forbidden(
                    "Without COLONNADE_API_KEY, the Host must be localhost or a loopback address."
                )
            self._local_host = host
        origin = headers.get(b"origin")
        is_foreign = origin is not None and origin.partition(b"://")[2] != host
        # Browsers send no Origin when a page embeds a picture or a script.
        is_embedded = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        if is_foreign or (is_embedded and not PUBLIC_PATHS.fullmatch(path)):
            raise Forbidden("Without COLONNADE_API_KEY, requests from another Origin are refused.")


def _digests(keys: list[SecretStr]) -> list[bytes]:
    """Digests are equally long, so that comparing them gives away not even a key's length."""
    return [sha256(key.get_secret_value().encode()).digest() for key in keys]


def _is_among(digest: bytes, known: list[bytes]) -> bool:
    return sum(compare_digest(digest, other) for other in known) > 0
