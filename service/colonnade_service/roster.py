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


def count_workers(backend: Backend) -> int:
    recently = time.time() - backend.settings.worker_timeout_seconds
    with backend.transaction() as session:
        return session.scalars(sa.select(sa.func.count()).where(Heartbeat.seen_at >= recently)).one()


class Roster:
    def __init__(self, backend: Backend, worker: str) -> None:
        self._backend, self._worker = backend, worker
        self._last_outage = 0.0

    def beat(self) -> None:
        try:
            self._write(time.time())
        except DATABASE_OUTAGES as error:
            log.warning("Could not send a heartbeat: %s", error)
            self._last_outage = time.time()

    def leave(self) -> None:
        """Lets the others take over without waiting for the timeout."""
        with suppress(*DATABASE_OUTAGES):
            self._write(_LEFT)

    def take_over_from_absentees(self) -> None:
        deadline = time.time() - self._backend.settings.worker_timeout_seconds
        if self._last_outage > deadline:  # the others could not be heard either
            return
        is_absent = (Heartbeat.seen_at < deadline) & (Heartbeat.worker != self._worker)
        with suppress(*DATABASE_OUTAGES):
            with self._backend.transaction() as session:
                absentees = session.scalars(sa.select(Heartbeat.worker).where(is_absent)).all()
            for worker in absentees:
                log.info("Taking over from a worker that is gone", extra={"worker": worker})
                job_queue.requeue_from(worker)
                with self._backend.transaction() as session:
                    session.execute(sa.delete(Heartbeat).filter_by(worker=worker).where(is_absent))

    def _write(self, seen_at: float) -> None:
        with self._backend.transaction() as session:
            session.merge(Heartbeat(worker=self._worker, seen_at=seen_at))
