"""How much of the data to hold out, and how long to train, for the data's size."""

import math

# Enough held-out samples to compare settings and to calibrate.
HELD_OUT = 2000
# Each try at training for longer takes this many times as long.
LONGER = 4
# Multiplications in the first level that the longest try may take, beyond ten passes.
BUDGET = 3e11


def lengths(n_samples: int, n_columns: int, work: int) -> list[int]:
    """The numbers of exposures to try, from short to long. One exposure takes `work` multiplications."""
    # More samples need fewer passes: 400 for a hundred, 20 for 60,000, 3 for a million.
    longest = min(400 * n_samples, 5000 * math.sqrt(n_samples), 3e6)
    # So do large networks, in which many columns share each class.
    longest /= max(1, math.sqrt(n_columns / 256))
    longest = min(longest, max(BUDGET / work, 10 * n_samples))
    n_tries = 3 if longest > 800_000 else 2
    return [math.ceil(max(longest, n_samples) / LONGER**power) for power in reversed(range(n_tries))]
