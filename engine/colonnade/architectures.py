"""The network sizes of Rizk et al., table 8."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

ARCHITECTURES = {
    "N1": (5, 5),
    "N2": (50, 50),
    "N3": (50, 50, 50),
    "N4": (500, 500, 500),
    "N5": (500, 500, 2000),
    "N6": (1000, 1000, 2000),
    "N7": (2000, 1000, 500, 250, 125, 62),
}

Architecture = (
    Literal["N1", "N2", "N3", "N4", "N5", "N6", "N7"]
    | Annotated[list[Annotated[int, Field(ge=1, le=20_000)]], Field(min_length=1, max_length=16)]
)


def level_sizes(architecture: str | Sequence[int]) -> tuple[int, ...]:
    return ARCHITECTURES[architecture] if isinstance(architecture, str) else tuple(map(int, architecture))
