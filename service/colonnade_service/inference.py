"""Predictions by a loaded model. Knows no protocol, and touches neither the database nor the disk."""

import asyncio
import copy
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from colonnade import Connectivity, Estimator, Table
from colonnade_service import limits
from colonnade_service.errors import Invalid
from colonnade_service.model_files import ModelFile, class_names, warm_up

T = TypeVar("T")
Samples = NDArray[np.uint8] | Table
Probabilities = NDArray[np.float64]

# Bounds the memory of one reply. Batch jobs have no such limit.
MAX_ANSWER_VALUES = 10_000_000

# Work shorter than this stays on the event loop, where it costs less than a hand-over to a thread.
_QUICK_SECONDS = 0.005
# Work longer than this is spread over all cores.
_LONG_SECONDS = 0.05
_MAX_SHARED_SAMPLES = 16
_ENCODE_CHUNK = 256

_threads = ThreadPoolExecutor(joblib.cpu_count(), "inference")


async def compute(quick: bool, function: Callable[..., T], *args: Any) -> T:
    if quick:
        return function(*args)
    return await asyncio.get_running_loop().run_in_executor(_threads, function, *args)


class LoadedModel:
    def __init__(self, file: ModelFile, estimator: Estimator) -> None:
        self.file = file
        self.input = estimator.input_
        self.classes = class_names(estimator) or []
        self._on_one_core: Any = estimator.set_params(n_jobs=1)
        warm_up(estimator)
        self._seconds_per_sample = min(self._time_one_answer() for _ in range(3))
        self._on_all_cores: Any = copy.copy(estimator).set_params(n_jobs=-1)
        self._waiting: list[tuple[Samples, asyncio.Future[Probabilities]]] = []
        self._calls: set[asyncio.Task[None]] = set()  # the event loop holds tasks only weakly

    def require_classifier(self) -> None:
        if not self.classes:
            raise Invalid(
                f"The model {self.file.name} is an encoder, so it cannot classify. "
                "Use encode, or train a classifier."
            )

    async def classify(self, samples: Samples) -> Probabilities:
        """Small requests that arrive in one turn of the event loop share a call. A lone one never waits."""
        self.require_classifier()
        if len(samples) > _MAX_SHARED_SAMPLES:
            _check_answer_size(len(samples) * len(self.classes))
            return await compute(False, self._estimator_for(samples).predict_proba, samples)
        loop = asyncio.get_running_loop()
        if not self._waiting:
            self._calls.add(call := loop.create_task(self._classify_waiting()))
            call.add_done_callback(self._calls.remove)
        answer: asyncio.Future[Probabilities] = loop.create_future()
        self._waiting.append((samples, answer))
        return await answer

    async def encode(self, samples: Samples, output: str, level: int | None) -> sparse.csr_array:
        return await compute(self._is_quick(samples), self._encode, samples, output, level)

    def connectivity(self) -> Connectivity:
        return self._on_one_core.connectivity()

    async def _classify_waiting(self) -> None:
        requests, self._waiting = self._waiting, []
        samples = joined([samples for samples, _ in requests])
        predict = self._estimator_for(samples).predict_proba
        try:
            rows = await compute(self._is_quick(samples), predict, samples)
        except Exception as error:
            for _, answer in requests:
                if not answer.cancelled():
                    answer.set_exception(error)
            return
        for own, answer in requests:
            if not answer.cancelled():
                answer.set_result(rows[: len(own)])
            rows = rows[len(own) :]

    def _encode(self, samples: Samples, output: str, level: int | None) -> sparse.csr_array:
        parts = []
        for start in range(0, len(samples), _ENCODE_CHUNK):
            parts.append(
                self._estimator_for(samples).encode(samples[start : start + _ENCODE_CHUNK], output, level)
            )
            _check_answer_size(sum(part.nnz for part in parts))
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def _is_quick(self, samples: Samples) -> bool:
        return len(samples) * self._seconds_per_sample < _QUICK_SECONDS

    def _estimator_for(self, samples: Samples) -> Any:
        is_long = len(samples) * self._seconds_per_sample > _LONG_SECONDS
        return self._on_all_cores if is_long else self._on_one_core

    def _time_one_answer(self) -> float:
        """In CPU time, which leaves out any waiting for other work."""
        answer = self._on_one_core.predict_proba if self.classes else self._on_one_core.encode
        started = time.thread_time()
        answer(self.input.blank())
        return time.thread_time() - started


def _check_answer_size(n_values: int) -> None:
    limits.check(n_values, MAX_ANSWER_VALUES, "values in one reply (a batch job has no such limit)")


def joined(parts: list[Any]) -> Samples:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], Table):
        return Table(parts[0].columns, np.concatenate([part.values for part in parts]))
    return np.concatenate(parts)
