"""Which samples the network is shown."""

import math
from collections.abc import Iterator

import numpy as np

from colonnade.splits import Positions

# The most samples that are handled at once.
ROUND = 2048
# A class that is r times rarer than the largest is shown r ** BALANCE times per pass.
BALANCE = 0.4
# The samples on which firing schemes are chosen and idle neurons are found.
PROBE = 1024
_PROBE_PER_CLASS = 20


def rounds(
    positions: Positions, targets: Positions, size: int, rng: np.random.Generator
) -> Iterator[Positions]:
    """Endless rounds of the positions, shuffled. `targets` has their classes."""
    counts = np.bincount(targets)
    repeats = (counts.max() / counts[targets]) ** BALANCE
    waiting = positions[:0]
    while True:
        passes = math.ceil(size / len(positions))
        fresh = positions.repeat((passes * repeats + rng.random(len(repeats))).astype(np.intp))
        waiting = np.append(waiting, rng.permutation(fresh))
        while len(waiting) >= size:
            yield waiting[:size]
            waiting = waiting[size:]


def probe_size(n_classes: int) -> int:
    return max(PROBE, _PROBE_PER_CLASS * n_classes)


def balanced(positions: Positions, targets: Positions, n_classes: int, rng: np.random.Generator) -> Positions:
    """Some of the positions, in random order, and from all classes alike as far as they last."""
    each = probe_size(n_classes) // n_classes
    chosen = [rng.permutation(positions[targets == target])[:each] for target in range(n_classes)]
    return rng.permutation(np.concatenate(chosen))
