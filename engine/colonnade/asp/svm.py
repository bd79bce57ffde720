"""A one-vs-all linear SVM with the squared hinge loss, by dual coordinate descent (Hsieh et al., 2008).

Features are int8, so that a large training set stays small and streams quickly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colonnade.lanes import convert, full, kernel, load, prefetch, store, total
from colonnade.splits import Positions
from colonnade.threads import map_on_threads

# A stored feature counts in this unit, which lets it reach about 8 standard deviations.
FEATURE_UNIT = 1 / 16
# The square of the constant feature that carries the bias, as a share of the number of features.
BIAS_SHARE = 0.02
MAX_EPOCHS = 200

_WIDTH = 64
# A sample well past its margin is skipped for one epoch per this much room, up to _LONGEST_REST.
_ROOM_PER_REST = 0.1
_LONGEST_REST = 10

Features = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Solution:
    """`weights[class, feature]` per stored unit, `biases[class]` and `duals[class, sample]`."""

    weights: NDArray[np.float32]
    biases: NDArray[np.float32]
    duals: NDArray[np.float32]

    def scores(self, features: Features, rows: Positions) -> NDArray[np.float32]:
        return linear_scores(features, rows, self.weights, self.biases)


class Solver:
    """Fits any rows of one feature matrix, at any C."""

    def __init__(
        self, features: Features, targets: Positions, n_classes: int, seed: int, n_threads: int
    ) -> None:
        self.features, self.targets, self.n_classes = features, targets, n_classes
        self.seed, self.n_threads = seed, n_threads
        self.bias_square = BIAS_SHARE * features.shape[1]
        self.squared_norms = _squared_norms(features) * FEATURE_UNIT**2 + self.bias_square

    def solve(self, rows: Positions, C: float, tolerance: float, start: Solution | None = None) -> Solution:
        """Stop at a relative duality gap of `tolerance`. `start` must come from some of the same rows."""
        if start is None:
            n_samples, n_features = self.features.shape
            shapes = (self.n_classes, n_features), (self.n_classes,), (self.n_classes, n_samples)
            solution = Solution(*(np.zeros(shape, dtype=np.float32) for shape in shapes))
        else:
            solution = Solution(start.weights.copy(), start.biases.copy(), start.duals.copy())

        def solve_class(target: int) -> None:
            signs = np.where(self.targets == target, 1.0, -1.0)
            state = solution.weights[target], solution.biases[target : target + 1], solution.duals[target]
            rng = np.random.default_rng([self.seed, target])
            rests = np.zeros(len(signs), dtype=np.int64)
            for _ in range(MAX_EPOCHS):
                rests -= 1
                awake = rng.permutation(rows[rests[rows] < 0])
                gap = _epoch(
                    self.features, awake, signs, self.squared_norms, self.bias_square, C, *state, rests
                )
                if gap <= tolerance * solution.duals[target].sum() / 2:
                    if len(awake) == len(rows):
                        return
                    rests[:] = 0

        list(map_on_threads(solve_class, range(self.n_classes), self.n_threads))
        return solution


@kernel
def _epoch(
    features: Features,
    order: Positions,
    signs: Any,
    squared_norms: Any,
    bias_square: float,
    C: float,
    weights: Any,
    bias: Any,
    duals: Any,
    rests: Any,
) -> float:
    """Minimise along each sample's dual in turn. Returns the duality gap as seen on the way."""
    gap = 0.0
    for index, row in enumerate(order):
        upcoming = features[order[min(index + 1, len(order) - 1)]]
        gradient = signs[row] * (_dot(features[row], weights, upcoming) + bias[0]) - 1 + duals[row] / (2 * C)
        if duals[row] == 0 and gradient >= 0:
            rests[row] = min(int(gradient / _ROOM_PER_REST), _LONGEST_REST)
            continue
        gap += C * gradient**2
        dual = np.float32(max(0.0, duals[row] - gradient / (squared_norms[row] + 1 / (2 * C))))
        change = signs[row] * (dual - duals[row])
        duals[row] = dual
        _add(weights, features[row], np.float32(change * FEATURE_UNIT**2))
        bias[0] += change * bias_square
    return gap


@kernel
def linear_scores(features: Features, rows: Positions, weights: Any, biases: Any) -> NDArray[np.float32]:
    """Unlike a matrix product, this gives a row the same answer alone and in a batch."""
    scores = np.empty((len(rows), len(weights)), dtype=np.float32)
    for index, row in enumerate(rows):
        for target in range(len(weights)):
            scores[index, target] = _dot(features[row], weights[target], features[row]) + biases[target]
    return scores


@kernel
def _dot(row: Features, weights: Any, upcoming: Features) -> float:
    sums, whole = full(np.float32(0), _WIDTH), len(row) // _WIDTH * _WIDTH
    for start in range(0, whole, _WIDTH):
        prefetch(upcoming, start)
        sums += convert(load(row, start, _WIDTH), np.float32) * load(weights, start, _WIDTH)
    result = total(sums)
    for index in range(whole, len(row)):
        result += row[index] * weights[index]
    return result


@kernel
def _add(weights: Any, row: Features, factor: Any) -> None:
    whole = len(row) // _WIDTH * _WIDTH
    for start in range(0, whole, _WIDTH):
        added = convert(load(row, start, _WIDTH), np.float32) * factor
        store(weights, start, load(weights, start, _WIDTH) + added)
    for index in range(whole, len(row)):
        weights[index] += row[index] * factor


@kernel
def _squared_norms(features: Features) -> NDArray[np.float64]:
    norms = np.empty(len(features))
    for index in range(len(features)):
        norm = np.int64(0)
        for position in range(features.shape[1]):
            norm += np.int64(features[index, position]) ** 2
        norms[index] = norm
    return norms
