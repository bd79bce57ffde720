"""Contrastive divergence."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from colonnade.belief.knobs import K
from colonnade.belief.network import Layer
from colonnade.belief.synapses import Synapses, random_layer, step_bias, warm_up
from colonnade.belief.training import check_loss
from colonnade.belief.units import column_sums, draw_seed, f32, fire, moments, squash
from colonnade.inputs import Rows
from colonnade.tensors import Vector

SAMPLE_ROWS = 1000


def climb(layers: Sequence[Layer], rows: Rows) -> Rows:
    """The top layer's probabilities, by BLAS."""
    for layer in layers:
        rows = squash(rows @ layer.weights, layer.bias)
    return rows


class Machine:
    """An RBM in training."""

    def __init__(self, sample: Rows, n_units: int, gaussian: bool, rng: np.random.Generator) -> None:
        """Start with random weights, and biases that suit a sample of the visible rows."""
        means, variance = moments(sample)
        self.layer = random_layer(len(means), n_units, K["init"] / math.sqrt(max(variance, 0.1)), rng)
        self.layer.bias[:] = K["hbias"] - means @ self.layer.weights
        self.gaussian, self.rng = gaussian, rng
        self._synapses = Synapses(self.layer, decay=K["rbm_decay"])
        # The visible units answer to the hidden units' departure from their usual activity.
        self.usual = self.hidden(sample).mean(axis=0)
        share = means.clip(0.01, 0.99)
        self._resting = means if gaussian else np.log(share / (1 - share))
        self._resting_history = np.zeros((2, len(means)), dtype=f32)
        self._steps = 0
        self._worst_error = 100 * (1 + variance / len(means))

    def downward(self) -> Layer:
        """A copy of the weights that leads from the hidden units to the visible ones."""
        weights = np.ascontiguousarray(self.layer.weights.T * f32(K["noise"] if self.gaussian else 1))
        return Layer(weights, self._resting - self.usual @ weights)

    def hidden(self, visible: Rows) -> Rows:
        return climb([self.layer], visible)

    def visible(self, states: Rows) -> Rows:
        """What the visible units expect, given hidden states."""
        drive = (states - self.usual) @ self.layer.weights.T
        return f32(K["noise"]) * drive + self._resting if self.gaussian else squash(drive, self._resting)

    def contrast(self, rows: Rows, gibbs_steps: int, rate: float) -> float:
        """One step of CD-k. Returns the mean squared error of the last reconstruction."""
        imagined = seen = self.hidden(rows)
        for _ in range(gibbs_steps):
            dream = self.visible(fire(imagined, draw_seed(self.rng)))
            imagined = self.hidden(dream)
        return self.learn(rows, seen, dream, imagined, rate)

    def learn(
        self, rows: Rows, seen: Rows, dream: Rows, imagined: Rows, rate: float, push: Rows | None = None
    ) -> float:
        """Favour the data over the dream. `push` is a further gradient of the data's hidden drive."""
        self._steps += 1
        self.usual += f32(0.05) * (column_sums(seen) / f32(len(rows)) - self.usual)
        hidden = np.concatenate([seen - self.usual, self.usual - imagined])
        if push is not None:
            hidden[: len(rows)] += push
        self._synapses.learn(np.concatenate([rows, dream]), hidden, moments(rows), rate)
        missed = rows - dream
        step_bias(self._resting, column_sums(missed), self._resting_history, rate * warm_up(self._steps))
        return float(np.einsum("ij,ij->", missed, missed)) / missed.size

    def train(
        self,
        next_rows: Callable[[], Rows],
        n_steps: int,
        gibbs_steps: int,
        rate: float,
        on_loss: Callable[[int, float], None],
    ) -> None:
        """CD-k at a rate that fades over the second half. `on_loss` hears of up to 20 stretches."""
        for stretch in np.array_split(np.arange(n_steps), min(n_steps, 20)):
            rates = rate * np.minimum(1, 2 * (1 - stretch / n_steps))
            loss = float(np.mean([self.contrast(next_rows(), gibbs_steps, float(r)) for r in rates]))
            check_loss(loss, self._worst_error, "pre-training")
            on_loss(int(stretch[-1]) + 1, loss)
