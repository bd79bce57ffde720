"""Fine-tuning by backpropagation with dropout."""

from collections.abc import Sequence

import numpy as np

from colonnade.belief.knobs import K
from colonnade.belief.network import Layer, Network
from colonnade.belief.synapses import Synapses
from colonnade.belief.units import draw_seed, drop, label_errors, moments, pass_back, squash
from colonnade.inputs import Rows
from colonnade.splits import Positions


class Backprop:
    def __init__(
        self,
        hidden: Sequence[Layer],
        labels: Layer,
        input_dropout: float,
        dropout: float,
        rng: np.random.Generator,
    ) -> None:
        self.network = Network(tuple(hidden), labels, by_free_energy=False)
        self._synapses = [Synapses(layer, decay=K["decay"]) for layer in self.network.layers]
        self._synapses[0].sparsity = K["l1"]
        self._dropouts = [input_dropout] + [dropout] * len(hidden)
        self._rng = rng

    def step(self, rows: Rows, targets: Positions, rate: float) -> float:
        """Learn from one batch, and return its log loss."""
        trail = []
        activity = rows
        for layer, share in zip(self.network.layers, self._dropouts, strict=True):
            spread, seed = moments(activity), draw_seed(self._rng)
            inputs = drop(activity, spread[0], share, seed) if share else activity
            trail.append((activity, inputs, spread, share, seed))
            drive = inputs @ layer.weights
            activity = drive + layer.bias if layer is self.network.labels else squash(drive, layer.bias)
        errors, loss = label_errors(activity, targets)
        for synapses in reversed(self._synapses):
            activity, inputs, spread, share, seed = trail.pop()
            below = pass_back(errors @ synapses.weights.T, activity, share, seed) if trail else errors
            synapses.learn(inputs, errors, spread, rate)
            errors = below
        return loss
