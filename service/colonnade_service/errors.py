"""Failures whose message is written for the user, each with its HTTP status."""

import re

from sqlalchemy import exc as database

from colonnade import InputError
from colonnade_service.limits import LimitError

# InternalError is PostgreSQL's answer in a session that it has ended, and on a server that is read-only.
DATABASE_OUTAGES = (
    database.OperationalError,
    database.InterfaceError,
    database.InternalError,
    database.TimeoutError,
)
# By the text, because the libraries written in Rust or C keep nothing else of the system's error.
_NO_SPACE = re.compile("No space left on device|Disk quota exceeded|File too large|disk is full")


class ServiceError(Exception):
    status = 500


class BadRequest(ServiceError):
    status = 400


class Unauthorized(ServiceError):
    status = 401


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class Conflict(ServiceError):
    status = 409


class TooLarge(ServiceError):
    status = 413


class WrongMediaType(ServiceError):
    status = 415


class Invalid(ServiceError):
    status = 422


class Overloaded(ServiceError):
    status = 429


class Unavailable(ServiceError):
    status = 503


class StorageOutage(Unavailable):
    pass


class DiskFull(ServiceError):
    status = 507


def explain(error: BaseException) -> ServiceError | None:
    """What to tell the user, or None if the error is a bug."""
    match error:
        case ServiceError():
            return error
        case LimitError():
            return TooLarge(str(error))
        case InputError():
            return Invalid(str(error))
        case _ if _NO_SPACE.search(str(error)):
            return DiskFull("The server's disk is full: there is no space left to store this.")
        case _ if isinstance(error, DATABASE_OUTAGES):
            return Unavailable("The database cannot be reached at the moment.")
    return None
