"""The labelled samples, as training draws them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from colonnade.inputs import Input, Rows
from colonnade.splits import Positions

# The most samples that are handled at once.
ROUND = 2048
# A class that is r times rarer than the largest is shown r ** BALANCE times per pass.
BALANCE = 0.4
# The samples on which firing schemes are chosen and idle neurons are found.
PROBE = 1024
# Tables with up to this many values are scaled once. Larger ones are scaled round by round, to save memory.
SCALED_AHEAD = 2**25


class Examples:
    def __init__(self, input: Input, samples: Any, targets: Positions) -> None:
        self.input, self.samples, self.targets = input, samples, targets
        self.n_classes = int(targets.max()) + 1
        ahead = input.kind == "table" and len(targets) * input.width <= SCALED_AHEAD
        self._rows = input.rows(samples) if ahead else None

    def rows(self, positions: Positions) -> Rows:
        return self.input.rows(self.samples[positions]) if self._rows is None else self._rows[positions]

    def shifted_rows(self, positions: Positions, reach: int, rng: np.random.Generator) -> Rows:
        """Pictures are moved at random by up to `reach` pixels each way."""
        if self.input.kind != "images" or not reach:
            return self.rows(positions)
        padded = np.pad(self.samples[positions], ((0, 0), (reach, reach), (reach, reach), (0, 0)), "edge")
        windows = sliding_window_view(padded, (1, *self.input.shape))
        down, across = rng.binomial(2 * reach, 0.5, size=(2, len(positions)))
        return self.input.rows(windows[np.arange(len(positions)), down, across, 0, 0])

    def rounds(self, positions: Positions, size: int, rng: np.random.Generator) -> Iterator[Positions]:
        """Endless rounds of shuffled positions."""
        counts = np.bincount(self.targets[positions])
        repeats = (counts.max() / counts[self.targets[positions]]) ** BALANCE
        waiting = positions[:0]
        while True:
            passes = math.ceil(size / len(positions))
            fresh = positions.repeat((passes * repeats + rng.random(len(repeats))).astype(np.intp))
            waiting = np.append(waiting, rng.permutation(fresh))
            while len(waiting) >= size:
                yield waiting[:size]
                waiting = waiting[size:]

    def balanced(self, positions: Positions, rng: np.random.Generator) -> Positions:
        """Some of the positions, in random order, and from all classes alike as far as they last."""
        each = max(PROBE // self.n_classes, 20)
        targets = self.targets[positions]
        chosen = [rng.permutation(positions[targets == target])[:each] for target in range(self.n_classes)]
        return rng.permutation(np.concatenate(chosen))
