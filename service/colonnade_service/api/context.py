"""What the routes of one API process share."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request

from colonnade_service.api.bodies import Admission
from colonnade_service.backend import Backend
from colonnade_service.errors import Unavailable
from colonnade_service.inference import LoadedModel
from colonnade_service.limits import MIB
from colonnade_service.model_cache import ModelCache
from colonnade_service.references import References
from colonnade_service.settings import Settings


class Context:
    def __init__(self, settings: Settings, is_preparing: Callable[[], bool]) -> None:
        self.is_preparing = is_preparing
        self.is_draining = False
        self.backend = Backend(settings)
        self.admission = Admission(settings.max_requests)
        self._models = ModelCache(self.backend.storage, settings.model_cache_mb * MIB)
        self.references = References(self.backend, self._models.keep_only)

    async def model(self, ref: str) -> LoadedModel:
        file = await self.references.resolve(ref)
        try:
            return await self._models.get(file)
        except Unavailable:
            # The version may have been deleted a moment ago, and `ref` may now stand for another.
            if (successor := await self.references.resolve_afresh(ref)) == file:
                raise
        return await self._models.get(successor)


async def context_of(request: Request) -> Context:
    return request.scope["state"]["context"]


Shared = Annotated[Context, Depends(context_of)]
