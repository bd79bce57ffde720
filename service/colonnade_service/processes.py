"""What the service's processes share: a private folder each, and no life after their parent's."""

import fcntl
import multiprocessing
import os
import shutil
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from uuid import uuid4


@dataclass(frozen=True)
class Seat:
    """An id that no other live process has and that a restart gets again, with an empty scratch folder."""

    id: str
    scratch: Path


def take_seat(data_dir: Path, role: str) -> Seat:
    """The seat is held by a lock, which the system releases however the process ends."""
    seats = data_dir.resolve() / "run"
    seats.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        path = seats / f"{role}-{number}.lock"
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            os.close(descriptor)
    if not path.read_text():
        path.write_text(uuid4().hex)
    scratch = path.with_suffix("")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(exist_ok=True)
    # The host's name tells apart copies of one data folder.
    return Seat(f"{socket.gethostname()}-{path.read_text()}", scratch)


def when_parent_dies(react: Callable[[], None]) -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            react()

    threading.Thread(target=watch, daemon=True).start()
