"""What the training loops share."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise

import numpy as np
from threadpoolctl import ThreadpoolController

from colonnade.errors import TrainingError
from colonnade.splits import Positions

# Below this many multiplications, a product is done before a second thread could help.
_WORTH_THREADS = 10_000_000


def batches(positions: Positions, size: int, rng: np.random.Generator) -> Iterator[Positions]:
    """Endless passes over the positions, each in a new order and in batches of nearly one size."""
    while True:
        yield from np.array_split(rng.permutation(positions), steps_per_epoch(len(positions), size))


def steps_per_epoch(n_samples: int, batch_size: int) -> int:
    return math.ceil(n_samples / batch_size)


def stretches(n_steps: int, count: int) -> list[range]:
    """The steps, in at most `count` runs of nearly one length."""
    ends = sorted({n_steps * part // count for part in range(count + 1)})
    return [range(start, stop) for start, stop in pairwise(ends)]


def check_loss(loss: float, limit: float, stage: str) -> None:
    if not loss <= limit:
        raise TrainingError(
            f"Training diverged during {stage}: the loss is {loss:.3g}. Lower the learning rate."
        )


@contextmanager
def arithmetic(threads: int, multiplications: int) -> Iterator[None]:
    """Set the BLAS threads for products of this size. Overflow is left to `check_loss`."""
    limit = threads if multiplications >= _WORTH_THREADS else 1
    with _thread_pools().limit(limits=limit, user_api="blas"), np.errstate(all="ignore"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
