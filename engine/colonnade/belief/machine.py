"""Contrastive divergence."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from colonnade.belief.network import Layer
from colonnade.belief.products import fastest_product, is_sparse
from colonnade.belief.synapses import Synapses, random_layer, step_bias, warm_up
from colonnade.belief.training import check_loss, stretches
from colonnade.belief.units import column_sums, draw_seed, f32, fire, moments, squash
from colonnade.inputs import Rows
from colonnade.progress import CurvePoint, Progress

# Enough rows to tell the visible units' means and spread.
SAMPLE_ROWS = 1000

# Hidden units start mostly off, and are nudged toward firing this often: sparse features classify better.
_START_BIAS = -3.0
_TARGET_ACTIVITY = f32(0.1)
_SPARSITY = 0.05
_DECAY = 0.015


def climb(layers: Sequence[Layer], rows: Rows) -> Rows:
    """The top layer's probabilities, as fast as they can be had."""
    for layer in layers:
        rows = squash(fastest_product(rows, layer.weights), layer.bias)
    return rows


class Machine:
    """An RBM in training. Gaussian visible units have the variance `noise`; binary ones have None."""

    def __init__(self, sample: Rows, n_units: int, gaussian: bool, rng: np.random.Generator) -> None:
        """Start with random weights, and biases that suit a sample of the visible rows."""
        means, variance, _ = moments(sample)
        variance = max(variance, 0.1)
        self.layer = random_layer(len(means), n_units, (1.5 if gaussian else 0.7) / math.sqrt(variance), rng)
        self.layer.bias[:] = _START_BIAS - means @ self.layer.weights
        self.synapses = Synapses(self.layer, _DECAY)
        # Many hidden units can resolve few inputs finely. With more noise, they would overshoot.
        self.noise = f32(variance * min(0.4 / len(means), 2.5 / n_units)) if gaussian else None
        # The visible units answer to the hidden units' departure from their usual activity.
        self.usual = self.hidden(sample).mean(axis=0)
        share = means.clip(0.01, 0.99)
        self._resting = means if gaussian else np.log(share / (1 - share))
        self._resting_history = np.zeros((2, len(means)), dtype=f32)
        # Sparse data gets sparse, sampled dreams. For graded data, sampling would drown the signal.
        self._samples_visible = not gaussian and is_sparse(sample)
        self._sample, self._rng, self._steps = sample, rng, 0

    def downward(self) -> Layer:
        """A copy of the weights that leads from the hidden units to the visible ones."""
        weights = self.layer.by_unit() * f32(self.noise or 1)
        return Layer(weights, self._resting - self.usual @ weights)

    def hidden(self, visible: Rows) -> Rows:
        return climb([self.layer], visible)

    def visible(self, hidden: Rows) -> Rows:
        """The visible units' means."""
        # Subtracting `usual` after the product leaves sampled states sparse.
        drives = fastest_product(np.concatenate([hidden, self.usual[None]]), self.layer.weights.T)
        drive, usual = drives[:-1], drives[-1]
        if self.noise:
            return self.noise * (drive - usual) + self._resting
        return squash(drive, self._resting - usual)

    def train(
        self,
        source: Iterator[Rows],
        n_steps: int,
        gibbs_steps: int,
        rate: float,
        stage: str,
        progress: Progress,
    ) -> None:
        """CD-k, at a rate that fades over the second half."""
        limit = 3 * max(self._sample_error(), float(self._sample.var(axis=0).mean())) + 0.01
        for steps in stretches(n_steps, 20):
            rates = (rate * min(1, 2 * (1 - step / n_steps)) for step in steps)
            loss = sum(self._contrast(next(source), gibbs_steps, rate) for rate in rates) / len(steps)
            check_loss(loss, 1000 * limit, stage)
            progress.on_point(CurvePoint(stage=stage, step=steps.stop, loss=loss))
            progress.advance(stage, steps.stop / n_steps)
        check_loss(self._sample_error(), limit, stage)

    def learn(self, rows: Rows, seen: Rows, dream: Rows, imagined: Rows, push: Rows, rate: float) -> float:
        """Favour the data, which the hidden units have `seen`, over the dream, which they `imagined`.

        `push` is a further gradient of the data's hidden drive. Returns the dream's mean squared error.
        """
        self._steps += 1
        self.usual += f32(0.05) * (column_sums(seen) / f32(len(rows)) - self.usual)
        # Stacked, the two phases take one product.
        hidden = np.concatenate([seen + (push - self.usual), self.usual - imagined])
        self.synapses.learn(np.concatenate([rows, dream]), hidden, moments(rows), rate)
        missed = rows - dream
        step_bias(self._resting, column_sums(missed), self._resting_history, rate * warm_up(self._steps))
        return float(np.einsum("ij,ij->", missed, missed)) / missed.size

    def _contrast(self, rows: Rows, gibbs_steps: int, rate: float) -> float:
        imagined = seen = self.hidden(rows)
        for _ in range(gibbs_steps):
            dream = self.visible(fire(imagined, draw_seed(self._rng)))
            if self._samples_visible:
                dream = fire(dream, draw_seed(self._rng))
            imagined = self.hidden(dream)
        return self.learn(rows, seen, dream, imagined, _SPARSITY * (_TARGET_ACTIVITY - self.usual), rate)

    def _sample_error(self) -> float:
        return float(np.square(self._sample - self.visible(self.hidden(self._sample))).mean())
