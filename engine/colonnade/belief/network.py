"""A trained network and its answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from colonnade import connectivity, lanes
from colonnade.belief.products import ordered_product
from colonnade.belief.units import label_scores, squash
from colonnade.errors import require
from colonnade.inputs import Input, Rows
from colonnade.tensors import Matrix, Vector

CHUNK_ROWS = 512


@dataclass(frozen=True, eq=False)
class Layer:
    """`weights` has a row per input and a column per unit."""

    weights: Matrix
    bias: Vector

    def __post_init__(self) -> None:
        require(self.weights.size and self.weights.shape[1] == len(self.bias), "a layer's bias does not fit")

    def by_unit(self) -> Matrix:
        return np.ascontiguousarray(self.weights.T)

    def drive(self, rows: Rows) -> Rows:
        return ordered_product(rows, self.weights) + self.bias

    def probabilities(self, rows: Rows) -> Rows:
        return squash(ordered_product(rows, self.weights), self.bias)


@dataclass(frozen=True, eq=False)
class Network:
    """Hidden layers, then label units: a softmax layer, or visible units of the top RBM."""

    hidden: tuple[Layer, ...]
    labels: Layer
    by_free_energy: bool

    @property
    def layers(self) -> tuple[Layer, ...]:
        return (*self.hidden, self.labels)

    def copy(self) -> "Network":
        *hidden, labels = (Layer(layer.weights.copy(), layer.bias.copy()) for layer in self.layers)
        return Network(tuple(hidden), labels, self.by_free_energy)

    def blend(self, other: "Network", share: float) -> None:
        """Move the weights this share of the way to the other network's."""
        for layer, goal in zip(self.layers, other.layers, strict=True):
            _blend(layer.weights.reshape(-1), goal.weights.reshape(-1), np.float32(share))
            _blend(layer.bias, goal.bias, np.float32(share))

    def scores(self, rows: Rows) -> Rows:
        if not self.by_free_energy:
            return self.labels.drive(ascend(self.hidden, rows))
        drive = self.hidden[-1].drive(ascend(self.hidden[:-1], rows))
        return label_scores(drive, self.labels.by_unit(), self.labels.bias)


def ascend(layers: Sequence[Layer], rows: Rows) -> Rows:
    for layer in layers:
        rows = layer.probabilities(rows)
    return rows


def check_chain(layers: Sequence[Layer], width: int) -> None:
    for layer in layers:
        require(len(layer.weights) == width, "the layers do not fit together")
        width = len(layer.bias)


def as_code(probabilities: Rows, output: str) -> csr_array:
    """A code holds the units that are more likely on than off, or else the likeliest."""
    if output == "code":
        threshold = np.minimum(probabilities.max(axis=1, keepdims=True), 0.5)
        probabilities = probabilities * (probabilities >= threshold)
    return csr_array(probabilities)


def report(layers: dict[str, Layer], input: Input) -> connectivity.Connectivity:
    named = [connectivity.Layer(name, layer.weights.T, len(layer.bias)) for name, layer in layers.items()]
    return connectivity.layered_report(named, input.shape if input.kind == "images" else None)


@lanes.kernel
def _blend(values: Vector, goal: Vector, share: np.float32) -> None:
    for i in range(len(values)):
        values[i] = (np.float32(1) - share) * values[i] + share * goal[i]
