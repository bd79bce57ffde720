"""The labelled samples, as the rows that a network trains on."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from colonnade.inputs import Input, Rows
from colonnade.splits import Positions

# Tables with up to this many values are scaled once. Larger ones are scaled batch by batch, to save memory.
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
