"""What the client commands print, and how they end. Users' text passes through `plain` on its way out."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import IntEnum
from typing import Any, NoReturn

import typer
from rich.cells import cell_len

Json = dict[str, Any]

# Control characters, and those that reorder or break a line.
_UNSAFE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
_ALIGNED_WIDTH = 60


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    UNAVAILABLE = 3
    DENIED = 4


def plain(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE_CATEGORIES else c for c in text)


def say(text: str = "") -> None:
    typer.echo(plain(text))


def note(text: str) -> None:
    """To standard error, which leaves standard output to the result."""
    typer.echo(plain(text), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


def fail(reason: str, code: Exit = Exit.FAILED) -> NoReturn:
    note(f"Error: {reason}")
    raise typer.Exit(code)


def require_success(job: Json) -> None:
    if job["status"] in ("failed", "cancelled"):
        fail(job["error"] or "The job was cancelled.")


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Iterable[int] = ()) -> None:
    """`right` lists the columns of numbers. Rich's tables would cut cells short, and crawl on long lists."""
    lines = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [min(max(map(cell_len, column)), _ALIGNED_WIDTH) for column in zip(*lines, strict=True)]
    right = set(right)

    def padded(position: int, cell: str) -> str:
        padding = " " * (widths[position] - cell_len(cell))
        return padding + cell if position in right else cell + padding

    heading, *body = ("  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines)
    typer.echo("\n".join([typer.style(heading, bold=True), *body]))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def local_time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"
