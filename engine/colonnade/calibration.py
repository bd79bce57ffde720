"""Turns class scores into probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from colonnade.splits import Positions
from colonnade.tensors import PreciseVector

_OFFSET_PENALTY = 2.0
_SCALE_PENALTY = 0.02


@dataclass(frozen=True, eq=False)
class Calibration:
    """softmax(scale × scores + offsets)."""

    scale: float
    offsets: PreciseVector

    @classmethod
    def fit(cls, scores: NDArray[Any], targets: Positions) -> "Calibration":
        """Maximise the likelihood of held-out `scores`, of shape (samples, classes).

        Weak priors keep a few well-separated samples from giving certainty.
        """
        scores = scores.astype(np.float64)
        scores -= scores.mean(axis=1, keepdims=True)
        unit = scores.std() or 1.0
        scores /= unit
        truth = np.arange(len(targets)), targets
        # Offsets can overrule the scores, so a handful of samples must not set them.
        offset_penalty = _OFFSET_PENALTY * max(1, 200 / len(targets))

        def objective(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            scale, offsets = point[0], point[1:]
            logs = log_softmax(scale * scores + offsets, axis=1)
            errors = np.exp(logs)
            errors[truth] -= 1
            loss = -logs[truth].sum() + (_SCALE_PENALTY * scale**2 + offset_penalty * (offsets**2).sum()) / 2
            by_scale = (errors * scores).sum() + _SCALE_PENALTY * scale
            return loss, np.append(by_scale, errors.sum(axis=0) + offset_penalty * offsets)

        n_classes = scores.shape[1]
        start = np.append(1.0, np.zeros(n_classes))
        bounds = [(0.05, None)] + [(None, None)] * n_classes
        best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(float(best[0] / unit), best[1:].copy())

    def logits(self, scores: NDArray[Any]) -> NDArray[np.float64]:
        return self.scale * scores.astype(np.float64) + self.offsets

    def probabilities(self, scores: NDArray[Any]) -> NDArray[np.float64]:
        logits = self.logits(scores)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def log_loss(self, scores: NDArray[Any], targets: Positions) -> float:
        given = self.probabilities(scores)[np.arange(len(targets)), targets]
        return float(-np.log(given.clip(1e-12)).mean())
