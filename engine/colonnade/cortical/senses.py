"""Turns rows into the first level's input."""

from dataclasses import dataclass

import numpy as np

from colonnade.cortical.kernels import Floats, Signals
from colonnade.inputs import Rows
from colonnade.lanes import kernel
from colonnade.tensors import Vector

SQUARE_DEVIATION = 0.7


@dataclass(frozen=True, eq=False)
class Senses:
    """Each input times its gain, and then one more: the standardised squared length of those.

    With the squared length a neuron can answer to a ball, and not only to a half-space.
    """

    gains: Vector
    square_mean: float
    square_scale: float

    @classmethod
    def learn(cls, rows: Rows, gains: Floats) -> "Senses":
        squares = np.square(rows * gains).sum(axis=1, dtype=np.float64)
        mean = float(squares.mean())
        # One-hot rows all have the same length, and rounding errors must not be magnified.
        return cls(gains, mean, SQUARE_DEVIATION / max(float(squares.std()), 0.05 * mean, 1e-3))

    def __call__(self, rows: Rows) -> Floats:
        return _sense(rows, self.gains, self.square_mean, self.square_scale)


@kernel
def _sense(rows: Rows, gains: Floats, square_mean: float, square_scale: float) -> Floats:
    sensed = np.empty((len(rows), len(gains) + 1), dtype=np.float32)
    for sample in range(len(rows)):
        square = np.float32(0)
        for position in range(len(gains)):
            value = rows[sample, position] * gains[position]
            sensed[sample, position] = value
            square += value * value
        sensed[sample, -1] = (square - square_mean) * square_scale
    return sensed


@kernel
def perturb(signals: Signals, dropout: float, noise: Floats, seed: np.uint64) -> Signals:
    """Drop a share of the non-zero inputs, and add to the others noise with each input's deviation."""
    starts, inputs, values = np.zeros_like(signals.starts), signals.inputs.copy(), signals.values.copy()
    count, boost, state = np.uint32(0), np.float32(1 / (1 - dropout)), seed
    for sample in range(len(starts) - 1):
        for at in range(signals.starts[sample], signals.starts[sample + 1]):
            # Knuth's congruential generator; the sum of two uniform numbers is close enough to a bell.
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            bits = np.int64(state >> np.uint64(16))
            bell = np.float32((bits & 0xFFFF) - (bits >> 16 & 0xFFFF)) * np.float32(6**0.5 / 65536)
            inputs[count] = signals.inputs[at]
            values[count] = signals.values[at] * boost + noise[signals.inputs[at]] * bell
            count += np.uint32(bits >> 32 >= dropout * 65536)
        starts[sample + 1] = count
    return Signals(starts, inputs[:count], values[:count])
