"""The database and the storage, kept in step.

A folder is noted as litter before it is written, and again when its owner goes. A crash at any point
therefore leaves no file for good, and nothing is ever deleted merely because the database does not know it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa
from sqlalchemy.orm import Session, sessionmaker

from colonnade_service import database, job_queue
from colonnade_service.database import Litter
from colonnade_service.errors import DATABASE_OUTAGES, Unavailable
from colonnade_service.settings import Settings
from colonnade_service.storage import Storage

_LONGEST_WRITE_SECONDS = 6 * 3600
# A cancelled task may write for a moment longer, so a discarded folder is deleted a second time.
_SECOND_SWEEP_SECONDS = 60


def prepare(settings: Settings) -> None:
    """Create or upgrade what a Backend needs."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = database.connect(settings)
    database.migrate(engine)
    job_queue.migrate(engine)
    engine.dispose()


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.engine = database.connect(settings)
        self.storage = Storage(settings)
        self.queue = job_queue.Producer(self.engine)
        self._sessions = sessionmaker(self.engine, expire_on_commit=False)

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        with self._sessions.begin() as session:
            yield session
        for folder in session.info.get("discarded", ()):
            with suppress(Unavailable, OSError):  # left to `sweep`
                self.storage.delete(folder)

    def discard(self, session: Session, folder: str) -> None:
        """Delete a folder if the transaction commits."""
        session.merge(Litter(folder=folder, due_at=time.time() + _SECOND_SWEEP_SECONDS))
        session.info.setdefault("discarded", []).append(folder)

    @contextmanager
    def new_folder(self, folder: str) -> Iterator[None]:
        """What the block writes to the folder is deleted again, unless it commits a call of `keep`."""
        with self.transaction() as session:
            session.add(Litter(folder=folder, due_at=time.time() + _LONGEST_WRITE_SECONDS))
        try:
            yield
        finally:
            with suppress(*DATABASE_OUTAGES), self.transaction() as session:
                if session.get(Litter, folder):
                    self.discard(session, folder)

    def keep(self, session: Session, folder: str) -> None:
        session.execute(sa.delete(Litter).filter_by(folder=folder))

    def sweep(self) -> None:
        with self.transaction() as session:
            due = session.scalars(sa.select(Litter.folder).where(Litter.due_at < time.time())).all()
        for folder in due:
            self.storage.delete(folder)
            with self.transaction() as session:
                session.execute(sa.delete(Litter).filter_by(folder=folder))
