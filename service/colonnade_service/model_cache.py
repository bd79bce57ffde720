"""The models that an API process keeps in memory, within a budget."""

import asyncio
import sys
from collections import OrderedDict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from colonnade_service.inference import LoadedModel
from colonnade_service.model_files import ModelFile
from colonnade_service.storage import Storage


class ModelCache:
    """Drops the model that was used longest ago. Requests that hold a dropped model finish with it."""

    def __init__(self, storage: Storage, budget: int) -> None:
        self._storage, self._budget = storage, budget
        self._models: OrderedDict[str, LoadedModel] = OrderedDict()
        self._sizes: dict[str, int] = {}
        self._loading: dict[str, asyncio.Task[LoadedModel]] = {}
        # Few, because a load briefly takes more memory than the model.
        self._loaders = ThreadPoolExecutor(2, "load")

    async def get(self, file: ModelFile) -> LoadedModel:
        if model := self._models.get(file.folder):
            self._models.move_to_end(file.folder)
            return model
        if file.folder not in self._loading:
            self._loading[file.folder] = asyncio.create_task(self._load(file))
        return await asyncio.shield(self._loading[file.folder])

    def keep_only(self, files: Iterable[ModelFile]) -> None:
        for folder in self._models.keys() - {file.folder for file in files}:
            del self._models[folder], self._sizes[folder]

    async def _load(self, file: ModelFile) -> LoadedModel:
        try:
            model, size = await asyncio.get_running_loop().run_in_executor(self._loaders, self._read, file)
        finally:
            del self._loading[file.folder]
        while self._models and sum(self._sizes.values()) + size > self._budget:
            del self._sizes[self._models.popitem(last=False)[0]]
        self._models[file.folder], self._sizes[file.folder] = model, size
        return model

    def _read(self, file: ModelFile) -> tuple[LoadedModel, int]:
        estimator = file.load(self._storage)
        model = LoadedModel(file, estimator)
        return model, _size(estimator, set())


def _size(value: object, seen: set[int]) -> int:
    """The memory that `value` holds on to. A model file, which leaves out zeros, says too little of it."""
    if id(value) in seen or callable(value):
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, list | tuple):
        parts = value
    else:
        parts = list((value if isinstance(value, dict) else getattr(value, "__dict__", {})).values())
    return sys.getsizeof(value) + sum(_size(part, seen) for part in parts)
