"""How long-running work tells its caller where it stands."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NotRequired

from typing_extensions import TypedDict


class CurvePoint(TypedDict):
    """One point of a training curve. `step` counts within the stage."""

    stage: str
    step: int
    loss: float
    validation_accuracy: NotRequired[float]


@dataclass(frozen=True)
class Progress:
    """Passes on the stage, the fraction of all the work that is done, and curve points."""

    on_advance: Callable[[str, float], None] = lambda stage, fraction: None
    on_point: Callable[[CurvePoint], None] = lambda point: None
    start: float = 0.0
    end: float = 1.0

    def advance(self, stage: str, fraction: float) -> None:
        self.on_advance(stage, self._overall(fraction))

    def part(self, start: float, end: float) -> "Progress":
        """The progress of a step that takes up this span of the work."""
        return replace(self, start=self._overall(start), end=self._overall(end))

    def _overall(self, fraction: float) -> float:
        return self.start + fraction * (self.end - self.start)


SILENT = Progress()
