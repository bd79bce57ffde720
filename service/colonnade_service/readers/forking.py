"""Work on all cores in forked processes. Small pictures spend their time in Python, so threads lose."""

import io
import mmap
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Result = TypeVar("Result")

_work: Callable[[Any], Any]  # set in the forked processes only


def forked_map(work: Callable[[Item], Result], items: Sequence[Item], processes: int) -> Iterator[Result]:
    """Like `map`. `work` is inherited rather than pickled, so it may be a closure."""
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(min(processes, len(items)), context, _inherit, (work,)) as pool:
        yield from pool.map(_run, items)


def shared_bytes(shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """An array that forked processes can fill."""
    return np.ndarray(shape, np.uint8, buffer=mmap.mmap(-1, int(np.prod(shape))))


@contextmanager
def open_for_forks(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb") as file:
        yield io.BufferedReader(_OwnPosition(file.fileno()))


class _OwnPosition(io.RawIOBase):
    """Keeps its position in this process. The system's own would be shared by all the forks."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position = descriptor, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._descriptor, [buffer], self._position)
        self._position += count
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_CUR:
            offset, whence = self._position + offset, io.SEEK_SET
        self._position = os.lseek(self._descriptor, offset, whence)
        return self._position


def _inherit(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work


def _run(item: Any) -> Any:
    return _work(item)
