"""Runs GIL-free kernels on several cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_threads(work: Callable[[Item], Result], items: Sequence[Item], n_threads: int) -> Iterator[Result]:
    """Results in order, as they come. A lone item starts no thread."""
    if n_threads == 1 or len(items) == 1:
        yield from map(work, items)
    else:
        with ThreadPoolExecutor(n_threads) as pool:
            yield from pool.map(work, items)


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
