"""Which workers are alive. The queue does not notice one that never returns, so its peers have to."""

import logging
import time
from contextlib import suppress

import sqlalchemy as sa

from colonnade_service import job_queue
from colonnade_service.backend import Backend
from colonnade_service.database import Heartbeat
from colonnade_service.errors import DATABASE_OUTAGES

log = logging.getLogger(__name__)

_LEFT = 0.0
# An absentee may wake up, take a task and be gone again before its next heartbeat.
_WATCHED_SECONDS = 3600


def count_workers(backend: Backend) -> int:
    recently = time.time() - backend.settings.worker_timeout_seconds
    with backend.transaction() as session:
        return session.scalars(sa.select(sa.func.count()).where(Heartbeat.seen_at >= recently)).one()


class Roster:
    def __init__(self, backend: Backend, worker: str) -> None:
        self._backend, self._worker = backend, worker
        self._timeout = backend.settings.worker_timeout_seconds
        self._last_beat, self._last_gap = time.time(), 0.0

    def beat(self) -> None:
        try:
            self._write(time.time())
        except DATABASE_OUTAGES as error:
            log.warning("Could not send a heartbeat: %s", error)
            return
        if self._is_overdue():
            self._last_gap = time.time()
        self._last_beat = time.time()

    def leave(self) -> None:
        """Lets the others take over without waiting for the timeout."""
        with suppress(*DATABASE_OUTAGES):
            self._write(_LEFT)

    def take_over_from_absentees(self) -> None:
        deadline = time.time() - self._timeout
        if self._is_overdue() or self._last_gap > deadline:  # the others may not have been heard either
            return
        is_absent = (Heartbeat.seen_at < deadline) & (Heartbeat.worker != self._worker)
        with self._backend.transaction() as session:
            absentees = session.scalars(sa.select(Heartbeat).where(is_absent)).all()
        for absentee in absentees:
            if job_queue.requeue_from(absentee.worker):
                log.info("Took over from a worker that is gone", extra={"worker": absentee.worker})
            if absentee.seen_at < deadline - _WATCHED_SECONDS:
                with self._backend.transaction() as session:
                    session.execute(sa.delete(Heartbeat).filter_by(worker=absentee.worker).where(is_absent))

    def _is_overdue(self) -> bool:
        return time.time() - self._last_beat > self._timeout / 2

    def _write(self, seen_at: float) -> None:
        with self._backend.transaction() as session:
            session.merge(Heartbeat(worker=self._worker, seen_at=seen_at))
