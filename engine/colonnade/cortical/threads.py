"""Spreads a level's groups of columns over threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

Work = Callable[[int, int], Any]
#: Calls `work(first, last)` on parts that together cover `range(count)`.
Share = Callable[[Work, int], None]


def alone(work: Work, count: int) -> None:
    work(0, count)


@contextmanager
def shared(n_threads: int) -> Iterator[Share]:
    with ThreadPoolExecutor(n_threads) as pool:

        def share(work: Work, count: int) -> None:
            n_parts = min(n_threads, count)
            own, *others = pairwise(count * part // n_parts for part in range(n_parts + 1))
            started = [pool.submit(work, *part) for part in others]
            work(*own)
            for future in started:
                future.result()

        yield share
