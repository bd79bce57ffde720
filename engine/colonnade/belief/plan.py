"""The settings of one training run, and their defaults for the data at hand."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from colonnade.architectures import level_sizes
from colonnade.belief.training import steps_per_epoch
from colonnade.estimator import given_or
from colonnade.inputs import Input


@dataclass(frozen=True)
class Plan:
    sizes: tuple[int, ...]
    batch_size: int
    pretrain_steps: int
    max_steps: int
    gibbs_steps: int
    learning_rate: float
    generative_weight: float
    decay: float
    input_sparsity: float
    dropout: float
    input_dropout: float
    shift: int

    @classmethod
    def suited_to(cls, params: Any, input: Input, n_samples: int) -> "Plan":
        """Fill in what a `DBNClassifier`'s parameters leave open."""
        intensities = input.is_intensity
        batch_size = params.batch_size or (256 if n_samples > 20_000 else _clip(n_samples // 10, 16, 128))
        epoch = steps_per_epoch(n_samples, batch_size)
        passes = 30 if params.fine_tune == "backprop" else 15
        max_steps = max(_clip(150 * epoch, 1000, 4000), min(passes * epoch, 15_000), 2 * epoch)
        pretrain_steps = _clip(2 * epoch, 200, 1000)
        return cls(
            sizes=level_sizes(params.architecture or ([500, 500] if input.kind == "images" else [256, 256])),
            batch_size=min(batch_size, n_samples),
            pretrain_steps=pretrain_steps
            if params.pretrain_epochs is None
            else params.pretrain_epochs * epoch,
            max_steps=params.epochs * epoch if params.epochs else max_steps,
            gibbs_steps=params.gibbs_steps,
            learning_rate=params.learning_rate,
            generative_weight=params.generative_weight,
            # The fewer the samples, and the more inputs share them, the harder weights are held back.
            decay=1 / math.sqrt(n_samples),
            input_sparsity=0 if intensities else min(0.25, 0.6 * math.sqrt(input.width / n_samples)),
            dropout=params.dropout,
            input_dropout=given_or(params.input_dropout, 0.2 if intensities else 0.0),
            shift=given_or(params.shift, min(input.shape[:2]) // 20 if input.kind == "images" else 0),
        )

    def weight_counts(self, width: int) -> list[int]:
        """The number of weights into each hidden layer."""
        return [below * above for below, above in pairwise((width, *self.sizes))]


def _clip(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))
