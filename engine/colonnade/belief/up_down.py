"""Fine-tuning by the up-down algorithm of Hinton, Osindero and Teh (2006).

Every update is local to one layer: no error is passed from a layer to the next.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from colonnade.belief.knobs import K
from colonnade.belief.machine import Machine, climb
from colonnade.belief.network import Layer, Network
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


class UpDown:
    def __init__(
        self,
        machines: Sequence[Machine],
        labels: Layer,
        gibbs_steps: int,
        input_dropout: float,
        dropout: float,
        rng: np.random.Generator,
    ) -> None:
        *lower, self._top = machines
        self.network = Network(tuple(machine.layer for machine in machines), labels, by_free_energy=True)
        self._recognition = [Synapses(machine.layer) for machine in lower]
        self._generation = [Synapses(machine.downward()) for machine in lower]
        self._labels = Synapses(labels, decay=K["decay"])
        self._top._synapses.decay = K["decay"]
        self._top._synapses.sparsity = K["l1"]
        self._gaussian = machines[0].gaussian
        self._gibbs_steps, self._rng = gibbs_steps, rng
        self._input_dropout, self._dropout = input_dropout, dropout

    def step(self, rows: Rows, targets: Positions, rate: float) -> float:
        """Learn from one batch, and return its log loss."""
        features = self._wake(rows, rate * K["ws"])
        dream, loss = self._associate(features, targets, rate)
        self._sleep(dream[: max(2, len(rows) // K.get("wsn", 1))], rate * K["ws"] * K.get("sleep", 1))
        return loss

    def _wake(self, rows: Rows, rate: float) -> Rows:
        """Go up. Each generative layer learns to reconstruct what lay below it."""
        below = self._thinned(rows, self._input_dropout)
        n = max(2, len(rows) // K.get("wsn", 1))
        for level, (up, down) in enumerate(zip(self._recognition, self._generation, strict=True)):
            above = climb([up.layer], below)
            states = self._fire(above[:n])
            down.learn(states, below[:n] - self._generate(level, states), moments(states), rate)
            below = above
        return self._thinned(below, self._dropout) if self._recognition else below

    def _sleep(self, dream: Rows, rate: float) -> None:
        """Come down. Each recognition layer learns to recover the states that caused its input."""
        states = self._fire(dream)
        for level, up in reversed(list(enumerate(self._recognition))):
            below = self._generate(level, states)
            if level:
                below = self._fire(below)
            elif self._gaussian:
                below += f32(K["noise"] ** 0.5) * self._rng.standard_normal(below.shape, dtype=f32)
            elif K.get("firepix"):
                below = self._fire(below)
            up.learn(below, states - climb([up.layer], below), moments(below), rate)
            states = below

    def _associate(self, features: Rows, targets: Positions, rate: float) -> tuple[Rows, float]:
        """Train the top RBM on features and labels. Returns where its Gibbs chain ended, and the loss."""
        top, labels = self._top, self.network.labels
        by_label = np.ascontiguousarray(labels.weights.T)
        drive = features @ top.layer.weights + top.layer.bias
        errors, loss = label_errors(label_scores(drive, by_label, labels.bias), targets)
        push, label_push = label_contrast(drive, by_label, errors / f32(K["gen"]))

        truth = np.zeros_like(errors)
        truth[np.arange(len(targets)), targets] = 1
        imagined = seen = squash(drive + by_label[targets], np.zeros_like(top.layer.bias))
        for _ in range(self._gibbs_steps):
            states = self._fire(imagined)
            dream, guess = top.visible(states), softmax(states @ labels.weights + labels.bias, axis=1)
            imagined = squash(dream @ top.layer.weights + guess @ by_label, top.layer.bias)

        gradient = label_push + truth.T @ seen - guess.T @ imagined
        bias_gradient = column_sums(errors / f32(K["gen"]) + truth - guess)
        self._labels.follow(np.ascontiguousarray(gradient.T), bias_gradient, moments(seen), rate * K["ulab"])
        top.learn(features, seen, dream, imagined, rate, push)
        return dream, loss

    def _generate(self, level: int, states: Rows) -> Rows:
        layer = self._generation[level].layer
        return states @ layer.weights + layer.bias if self._gaussian and not level else climb([layer], states)

    def _fire(self, probabilities: Rows) -> Rows:
        return fire(probabilities, draw_seed(self._rng))

    def _thinned(self, activity: Rows, share: float) -> Rows:
        return drop(activity, moments(activity)[0], share, draw_seed(self._rng)) if share else activity
