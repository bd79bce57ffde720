"""Weights while they learn."""

import math

import numpy as np

from colonnade.belief.network import Layer
from colonnade.belief.products import fastest_product
from colonnade.belief.units import Moments, column_sums, f32, kernel
from colonnade.inputs import Rows
from colonnade.tensors import Matrix, Vector

_MOMENTUM = f32(0.9)
_MEMORY = f32(0.99)
# Keeps the running averages of an idle weight clear of zero and of subnormal numbers.
_TINY = f32(1e-12)
_LEAST_VARIANCE = 0.1
_BIAS_RATE = 0.3
_ROWS_PER_MEAN = 8


class Synapses:
    """A layer that follows gradients uphill by Adam, in place.

    Steps are centred: changing a weight leaves the drive of an average input as it was. They also
    shrink with the inputs' spread, so that one learning rate suits any width and depth.
    `decay` and `sparsity` are the L2 and L1 pulls toward zero, per unit of learning rate.
    """

    def __init__(self, layer: Layer, decay: float = 0.0, sparsity: float = 0.0) -> None:
        self.layer, self.weights, self.bias = layer, layer.weights, layer.bias
        self.decay, self.sparsity = decay, sparsity
        self._history = np.zeros((2, *self.weights.shape), dtype=f32)
        self._bias_history = np.zeros((2, len(self.bias)), dtype=f32)
        self._steps, self._variance = 0, 0.0
        self._means: Vector = np.zeros(len(self.weights), dtype=f32)

    def learn(self, inputs: Rows, errors: Rows, input_moments: Moments, rate: float) -> None:
        """The delta rule: follow inputsᵀ × errors."""
        self.follow(fastest_product(inputs.T, errors), column_sums(errors), input_moments, rate)

    def follow(self, gradient: Matrix, bias_gradient: Vector, input_moments: Moments, rate: float) -> None:
        means, variance, n_rows = input_moments
        if self._steps and n_rows < _ROWS_PER_MEAN:  # too few to stand for the average input
            pooled = self._means + f32(n_rows / _ROWS_PER_MEAN) * (means - self._means)
            means, variance = pooled, variance + float(np.square(means - pooled).sum())
        self._means = means
        self._steps += 1
        self._variance += (variance - self._variance) / min(self._steps, 20)
        rate *= warm_up(self._steps)
        weight_rate = rate / math.sqrt(max(self._variance, _LEAST_VARIANCE))
        _step_weights(
            self.weights,
            self.bias,
            gradient,
            bias_gradient,
            means,
            self._history,
            weight_rate,
            rate * self.decay,
            weight_rate * self.sparsity,
        )
        step_bias(self.bias, bias_gradient, self._bias_history, rate * _BIAS_RATE)


def random_layer(n_inputs: int, n_units: int, spread: float, rng: np.random.Generator) -> Layer:
    weights = rng.standard_normal((n_inputs, n_units), dtype=f32)
    weights *= f32(spread)
    return Layer(weights, np.zeros(n_units, dtype=f32))


def warm_up(steps: int) -> float:
    """Makes up for the running mean square starting at zero."""
    return math.sqrt(1 - float(_MEMORY) ** steps)


@kernel
def step_bias(bias: Vector, gradient: Vector, history: Matrix, rate: float) -> None:
    for unit in range(len(bias)):
        slope = gradient[unit] + _TINY
        mean = history[0, unit] = _MOMENTUM * history[0, unit] + (f32(1) - _MOMENTUM) * slope
        square = history[1, unit] = _MEMORY * history[1, unit] + (f32(1) - _MEMORY) * slope * slope
        bias[unit] += f32(rate) * mean / np.sqrt(square + _TINY)


@kernel
def _step_weights(
    weights: Matrix,
    bias: Vector,
    gradient: Matrix,
    bias_gradient: Vector,
    means: Vector,
    history: Rows,
    rate: float,
    decay: float,
    shrinkage: float,
) -> None:
    speed, kept, pull = f32(rate), f32(1 - decay), f32(shrinkage)
    for i in range(len(weights)):
        row, slopes, trends, squares, centre = weights[i], gradient[i], history[0, i], history[1, i], means[i]
        for unit in range(len(row)):
            slope = slopes[unit] - centre * bias_gradient[unit] + _TINY
            trend = trends[unit] = _MOMENTUM * trends[unit] + (f32(1) - _MOMENTUM) * slope
            square = squares[unit] = _MEMORY * squares[unit] + (f32(1) - _MEMORY) * slope * slope
            old = row[unit]
            new = kept * old + speed * trend / np.sqrt(square + _TINY)
            row[unit] = new = new - min(max(new, -pull), pull)
            bias[unit] -= centre * (new - old)
