"""Fine-tuning by the up-down algorithm of Hinton, Osindero and Teh (2006).

Every update is local to one layer: no error is passed from a layer to the next.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from colonnade.belief.machine import Machine, climb
from colonnade.belief.network import Layer, Network
from colonnade.belief.plan import Plan
from colonnade.belief.synapses import Synapses
from colonnade.belief.units import (
    column_sums,
    draw_seed,
    drop,
    f32,
    fire,
    label_contrast,
    label_errors,
    label_scores,
    moments,
    squash,
)
from colonnade.inputs import Rows
from colonnade.splits import Positions

# The directed layers move slowly, so that the top RBM can keep up. A part of each batch is enough for that.
_DIRECTED_RATE = 0.1
_DIRECTED_SHARE = 0.25


class UpDown:
    """Directed layers with separate recognition and generative weights, under an RBM with label units."""

    def __init__(
        self, machines: Sequence[Machine], labels: Layer, plan: Plan, rng: np.random.Generator
    ) -> None:
        *lower, self._top = machines
        self.network = Network(tuple(machine.layer for machine in machines), labels, by_free_energy=True)
        self._recognition = [Synapses(machine.layer) for machine in lower]
        self._generation = [Synapses(machine.downward()) for machine in lower]
        self._top.synapses = Synapses(self._top.layer, plan.decay)
        self._labels = Synapses(labels, plan.decay)
        self._noise, self._plan, self._rng = machines[0].noise, plan, rng
        self._directed_rows = max(8, math.ceil(plan.batch_size * _DIRECTED_SHARE))

    def step(self, rows: Rows, targets: Positions, rate: float) -> float:
        """Learn from one batch, and return its log loss."""
        features = self._wake(rows, rate * _DIRECTED_RATE)
        dream, loss = self._associate(features, targets, rate)
        self._sleep(dream[: self._directed_rows], rate * _DIRECTED_RATE)
        return loss

    def _wake(self, rows: Rows, rate: float) -> Rows:
        """Go up. Each generative layer learns to reconstruct what lay below it."""
        below = self._thinned(rows, self._plan.input_dropout)
        for level, (up, down) in enumerate(zip(self._recognition, self._generation, strict=True)):
            above = climb([up.layer], below)
            states = self._fire(above[: self._directed_rows])
            down.learn(states, below[: len(states)] - self._generate(level, states), moments(states), rate)
            below = above
        return self._thinned(below, self._plan.dropout) if self._recognition else below

    def _associate(self, features: Rows, targets: Positions, rate: float) -> tuple[Rows, float]:
        """Train the top RBM on features and labels. Returns where its Gibbs chain ended, and the loss.

        The gradient is CD-k's, of log p(features, label), plus the exact one of log p(label | features).
        """
        top, labels = self._top, self.network.labels
        by_label = labels.by_unit()
        drive = features @ top.layer.weights
        biased = drive + top.layer.bias
        errors, loss = label_errors(label_scores(biased, by_label, labels.bias), targets)
        push, label_push = label_contrast(biased, by_label, errors)

        imagined = seen = squash(drive + by_label[targets], top.layer.bias)
        for _ in range(self._plan.gibbs_steps):
            states = self._fire(imagined)
            dream = top.visible(states)
            guess = (
                softmax((states @ labels.weights + labels.bias).astype(float), axis=1).round(6).astype(f32)
            )
            imagined = squash(dream @ top.layer.weights + guess @ by_label, top.layer.bias)

        # Adam ignores a gradient's scale, so weighting one term up is weighting the other down.
        emphasis = f32(1 / self._plan.generative_weight)
        truth = (targets[:, None] == np.arange(len(by_label))).astype(f32)
        gradient = seen.T @ truth - imagined.T @ guess + emphasis * label_push.T
        self._labels.follow(gradient, column_sums(truth - guess + emphasis * errors), moments(seen), rate)
        top.learn(features, seen, dream, imagined, emphasis * push, rate)
        return dream, loss

    def _sleep(self, dream: Rows, rate: float) -> None:
        """Come down. Each recognition layer learns to recover the states that caused its input."""
        states = self._fire(dream)
        for level, up in reversed(list(enumerate(self._recognition))):
            below = self._generate(level, states)
            if level:
                below = self._fire(below)
            elif self._noise:
                below += np.sqrt(self._noise) * self._rng.standard_normal(below.shape, dtype=f32)
            up.learn(below, states - climb([up.layer], below), moments(below), rate)
            states = below

    def _generate(self, level: int, states: Rows) -> Rows:
        """The means of the units below a level."""
        layer = self._generation[level].layer
        return states @ layer.weights + layer.bias if self._noise and not level else climb([layer], states)

    def _fire(self, probabilities: Rows) -> Rows:
        return fire(probabilities, draw_seed(self._rng))

    def _thinned(self, activity: Rows, share: float) -> Rows:
        return drop(activity, moments(activity)[0], share, draw_seed(self._rng)) if share else activity
