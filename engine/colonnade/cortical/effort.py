"""How much of the data to hold out, and how long to train, for the data's size."""

import math

import numpy as np

from colonnade.inputs import Samples
from colonnade.splits import Positions, Split, duplicate_groups, folds, hold_out

N_FOLDS = 5
# Enough held-out samples to compare settings and to calibrate.
HELD_OUT = 2000
# Each try at training for longer takes this many times as long.
LONGER = 4
# Multiplications in the first level that the longest try may take, beyond ten passes.
BUDGET = 3e11


def validation_splits(
    samples: Samples, targets: Positions, many: bool, rng: np.random.Generator
) -> list[Split]:
    """Folds until enough is held out, if there may be `many`, or else one hold-out."""
    n_folds = min(N_FOLDS, math.ceil(HELD_OUT * N_FOLDS / len(targets)))
    if many and n_folds > 1:
        groups = duplicate_groups(samples)
        # Rows that mostly repeat are left to `hold_out`, which knows when repeats may be parted.
        if len(np.unique(groups)) >= len(groups) / 4 and (splits := folds(targets, groups, N_FOLDS, rng)):
            return splits[:n_folds]
    # Large data spares 2%, so that rare classes are met.
    n_held = np.clip(len(targets) / 50, HELD_OUT, 5 * HELD_OUT)
    training, held = hold_out(samples, targets, min(1 / N_FOLDS, n_held / len(targets)), rng)
    # With one sample per class, only the training samples are left to calibrate on.
    return [(training, held if len(held) else training)]


def lengths(n_samples: int, n_columns: int, work: int) -> list[int]:
    """The numbers of exposures to try, from short to long. One exposure takes `work` multiplications."""
    # More samples need fewer passes: 400 for a hundred, 20 for 60,000, 3 for a million.
    longest = min(400 * n_samples, 5000 * math.sqrt(n_samples), 3e6)
    # So do large networks, in which many columns share each class.
    longest /= max(1, math.sqrt(n_columns / 256))
    longest = min(longest, max(BUDGET / work, 10 * n_samples))
    n_tries = 3 if longest > 800_000 else 2
    return [math.ceil(max(longest, n_samples) / LONGER**power) for power in reversed(range(n_tries))]
