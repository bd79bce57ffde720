"""Logs as one JSON object per line, on standard error."""

import logging
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "traceback": record.exc_info and self.formatException(record.exc_info),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        present = {name: value for name, value in entry.items() if value is not None}
        return orjson.dumps(present, default=str).decode()


def configure(level: str) -> None:
    """`level` applies to Colonnade's own messages. Libraries only get to warn."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("colonnade_service").setLevel(level.upper())
    # DBOS gives its logger a plain-text handler unless it has one.
    logging.getLogger("dbos").handlers = [handler]
    logging.getLogger("dbos").propagate = False
