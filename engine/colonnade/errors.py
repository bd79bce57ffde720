"""Errors whose message is written for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The data, a parameter or a model file is unusable."""


class TrainingError(RuntimeError):
    """Training went wrong, for instance by diverging."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


@contextmanager
def blaming_input() -> Iterator[None]:
    """Pass on a library's complaint about the user's data as an InputError."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
