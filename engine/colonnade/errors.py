"""Errors whose message is written for the user."""


class InputError(ValueError):
    """The data, a parameter or a model file is unusable."""


class TrainingError(RuntimeError):
    """Training went wrong, for instance by diverging."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
