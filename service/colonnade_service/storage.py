"""Files in a folder or in S3. Keys are made of generated ids, never of users' text."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url
from pydantic import TypeAdapter

from colonnade_service.errors import StorageOutage, Unavailable, explain
from colonnade_service.settings import Settings

log = logging.getLogger(__name__)

_CHUNK_BYTES = 2**20


class Storage:
    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url or (settings.data_dir.resolve() / "files").as_uri()
        if url.startswith("file:"):
            self._store = self._impatient_store = from_url(url, mkdir=True)
        else:
            # By default a whole download has 30 seconds, however large the file.
            self._store = _remote(url, timedelta(hours=6), retries=10)
            self._impatient_store = _remote(url, timedelta(seconds=3), retries=0)
        self._root = self._store.prefix if isinstance(self._store, LocalStore) else None

    def put(self, key: str, source: Path | IO[bytes]) -> None:
        """The file appears whole or not at all."""
        with _explained():
            self._store.put(key, source, max_concurrency=4)
        if self._root:
            # The database is about to promise this file, so it has to outlast a power cut too.
            for path in (self._root / key, *(self._root / folder for folder in Path(key).parents)):
                descriptor = os.open(path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        """A local path to write to. It is stored if the block ends well."""
        with NamedTemporaryFile() as file:
            yield Path(file.name)
            self.put(key, Path(file.name))

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        """A local path that holds the file while the block lasts."""
        if self._root:
            with _explained():  # the file may also be deleted while the block lasts
                self._store.head(key)
                yield self._root / key
            return
        with NamedTemporaryFile() as file:
            with _explained():
                file.writelines(self.stream(key)[1])
            file.flush()
            yield Path(file.name)

    def stream(self, key: str) -> tuple[int, Iterator[memoryview]]:
        """The file's size, and its content in pieces."""
        with _explained():
            result = self._store.get(key)
        return result.meta["size"], map(memoryview, result.stream(_CHUNK_BYTES))

    def delete(self, folder: str) -> None:
        if self._root:  # this also takes the half-written files, which obstore does not list
            with suppress(FileNotFoundError):
                shutil.rmtree(self._root / folder)
            return
        with _explained():
            self._store.delete([file["path"] for file in self._store.list(folder).collect()])

    def check(self) -> None:
        if self._root and not os.access(self._root, os.W_OK):
            raise Unavailable("The storage folder is missing or cannot be written to.")
        with _explained():
            self._impatient_store.list_with_delimiter()


def _remote(url: str, timeout: timedelta, retries: int) -> ObjectStore:
    # Giving any client option makes obstore forget those of the environment.
    allow_http = TypeAdapter(bool).validate_python(os.environ.get("AWS_ALLOW_HTTP") or False)
    return from_url(
        url,
        client_options={"timeout": timeout, "read_timeout": "30s", "allow_http": allow_http},
        retry_config={"max_retries": retries, "retry_timeout": timedelta(seconds=10)},
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise Unavailable("A stored file is missing from the storage.") from error
    except BaseError as error:
        log.warning("The storage failed: %s", error)
        raise explain(error) or StorageOutage("The storage cannot be reached at the moment.") from error
