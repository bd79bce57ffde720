"""From pooled margins to the standardised 8-bit features that the SVM reads."""

from dataclasses import dataclass

import numpy as np

from colonnade.asp.svm import FEATURE_UNIT, Features
from colonnade.inputs import Rows
from colonnade.lanes import kernel
from colonnade.tensors import Vector

# Times the mean variance. It keeps nearly constant features from being blown up.
VARIANCE_FLOOR = 0.01


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Takes square roots, centres and scales them, and rounds to FEATURE_UNIT."""

    means: Vector
    gains: Vector

    @classmethod
    def learn(cls, pooled: Rows) -> "Standardiser":
        means, variances = _root_moments(pooled)
        spreads = np.sqrt(variances + VARIANCE_FLOOR * variances.mean() + 1e-10)
        return cls(means.astype(np.float32), (1 / FEATURE_UNIT / spreads).astype(np.float32))

    def apply(self, pooled: Rows) -> Features:
        return _standardise(pooled, self.means, self.gains)


@kernel
def _root_moments(pooled: Rows) -> tuple[np.ndarray, np.ndarray]:
    roots, squares = np.zeros(pooled.shape[1]), np.zeros(pooled.shape[1])
    for row in pooled:
        for index in range(len(row)):
            roots[index] += np.sqrt(np.float64(row[index]))
            squares[index] += row[index]
    means = roots / len(pooled)
    return means, np.maximum(squares / len(pooled) - means * means, 0)


@kernel
def _standardise(pooled: Rows, means: Vector, gains: Vector) -> Features:
    features = np.empty(pooled.shape, dtype=np.int8)
    limit = np.float32(127)
    for row in range(len(pooled)):
        for index in range(len(means)):
            value = (np.sqrt(pooled[row, index]) - means[index]) * gains[index]
            features[row, index] = np.int8(np.rint(min(max(value, -limit), limit)))
    return features
