"""Fine-tuning by backpropagation with dropout."""

from collections.abc import Sequence

import numpy as np

from colonnade.belief.network import Layer, Network
from colonnade.belief.plan import Plan
from colonnade.belief.synapses import Synapses
from colonnade.belief.units import draw_seed, drop, label_errors, moments, pass_back, squash
from colonnade.inputs import Rows
from colonnade.splits import Positions


class Backprop:
    def __init__(self, hidden: Sequence[Layer], labels: Layer, plan: Plan, rng: np.random.Generator) -> None:
        self.network = Network(tuple(hidden), labels, by_free_energy=False)
        first, *others = self.network.layers
        self._synapses = [Synapses(first, plan.decay, plan.input_sparsity)]
        self._synapses += [Synapses(layer, plan.decay) for layer in others]
        self._dropouts = [plan.input_dropout] + [plan.dropout] * len(hidden)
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
