"""Kernels for overlap and inhibition.

A block of samples lies across the lanes of a vector, as 15-bit integers. An overlap is then a few
vector additions, and one bisection finds the best loser of every sample in the block.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from colonnade.lanes import above, choose, convert, excess, full, kernel, load, maximum, minimum, scale, store

BLOCK = 64
CEILING = 32767
EXACT_STEPS = 15

Levels = NDArray[np.uint16]


class Wiring(NamedTuple):
    """Columns as the kernels read them: sorted by synapse count, so that branches predict."""

    column_ids: NDArray[np.uint32]
    synapse_ends: NDArray[np.uint32]
    synapse_inputs: NDArray[np.uint32]
    gains: Levels
    gain_unit: float
    most_synapses: int
    # Times the sum of a sample's inputs, this is the least overlap that counts.
    overlap_floor: float
    neighbourhood_of: NDArray[np.uint32]
    rival_ends: NDArray[np.uint32]
    rivals: NDArray[np.uint32]
    n_winners: Levels


@kernel
def largest_overlap(total: float, squares: float, most_synapses: int) -> float:
    """A bound on any column's sum over non-negative inputs with this total and sum of squares."""
    return max(min(total, np.sqrt(squares * most_synapses)), 1e-20)


@kernel
def input_range(wiring: Wiring) -> int:
    """What the largest overlap may be scaled to, leaving room for each input to round up."""
    return CEILING - 2 - wiring.most_synapses // 2


@kernel
def compete(inputs: Levels, wiring: Wiring, steps: int, overlaps: Levels, thresholds: Levels) -> None:
    """From `inputs[input, lane]`, fill `overlaps[column, lane]` and `thresholds[neighbourhood, lane]`.

    A threshold is the overlap of the best loser. With fewer than EXACT_STEPS it is an estimate, within
    the range of the sample's overlaps over 2**steps.
    """
    floor = _overlap_floor(inputs, wiring.overlap_floor)
    least, most = full(np.uint16(CEILING), BLOCK), full(np.uint16(0), BLOCK)
    start = np.uint32(0)
    for column in range(len(wiring.gains)):
        overlap = full(np.uint16(0), BLOCK)
        end = wiring.synapse_ends[column]
        for synapse in range(start, end):
            overlap += load(inputs, wiring.synapse_inputs[synapse] * BLOCK, BLOCK)
        start = end
        overlap = scale(overlap & above(overlap, floor), wiring.gains[column])
        store(overlaps, column * BLOCK, overlap)
        least, most = minimum(least, overlap), maximum(most, overlap)

    start = np.uint32(0)
    for neighbourhood, end in enumerate(wiring.rival_ends):
        rivals, n_winners = wiring.rivals[start:end], wiring.n_winners[neighbourhood]
        store(thresholds, neighbourhood * BLOCK, _best_loser(overlaps, rivals, n_winners, least, most, steps))
        start = end


@kernel
def _best_loser(overlaps: Levels, rivals: Any, n_winners: Any, low: Any, high: Any, steps: int) -> Any:
    from_low, over_high = full(np.uint16(len(rivals) + 1), BLOCK), full(np.uint16(0), BLOCK)
    for _ in range(steps):
        middle = (low + high) >> 1
        count = full(np.uint16(0), BLOCK)
        for index in range(len(rivals)):
            count -= above(load(overlaps, rivals[index] * BLOCK, BLOCK), middle)
        too_many = above(count, n_winners)
        low, high = choose(too_many, middle + 1, low), choose(too_many, high, middle)
        from_low, over_high = choose(too_many, count, from_low), choose(too_many, over_high, count)
    # Take the overlaps that are left between low and high to be evenly spread.
    share = convert(from_low - n_winners, np.float32) / convert(from_low - over_high, np.float32)
    return low + convert(convert(high - low, np.float32) * share, np.uint16)


@kernel
def _overlap_floor(inputs: Levels, share: float) -> Any:
    total = full(np.float32(0), BLOCK)
    if share:
        for index in range(len(inputs)):
            total += convert(load(inputs, index * BLOCK, BLOCK), np.float32)
    return excess(convert(minimum(total * share, CEILING), np.uint16), 1)


@kernel
def winners(rows: NDArray[np.float32], wiring: Wiring) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The margins of the winning columns for non-negative `rows`, as CSR (values, indices, offsets)."""
    n_columns, n_inputs = len(wiring.gains), rows.shape[1]
    inputs = np.zeros((n_inputs, BLOCK), dtype=np.uint16)
    overlaps = np.empty((n_columns, BLOCK), dtype=np.uint16)
    thresholds = np.empty((len(wiring.rival_ends), BLOCK), dtype=np.uint16)
    units = np.empty(BLOCK)
    capacity = len(rows) * min(n_columns, int(wiring.n_winners.astype(np.int64).sum())) + 1
    margins, indices = np.empty(capacity, dtype=np.float32), np.empty(capacity, dtype=np.int32)
    offsets = np.zeros(len(rows) + 1, dtype=np.int64)
    place = np.argsort(wiring.column_ids).astype(np.uint32)

    for first in range(0, len(rows), BLOCK):
        n_lanes = min(BLOCK, len(rows) - first)
        for lane in range(n_lanes):
            row, total, squares = rows[first + lane], 0.0, 0.0
            for value in row:
                total += value
                squares += np.float64(value) ** 2
            step = largest_overlap(total, squares, wiring.most_synapses) / input_range(wiring)
            units[lane] = step * wiring.gain_unit
            for index in range(n_inputs):
                inputs[index, lane] = np.uint16(row[index] / step + 0.5)

        compete(inputs, wiring, EXACT_STEPS, overlaps, thresholds)

        for column in range(n_columns):
            threshold = load(thresholds, wiring.neighbourhood_of[column] * BLOCK, BLOCK)
            store(overlaps, column * BLOCK, excess(load(overlaps, column * BLOCK, BLOCK), threshold))
        for lane in range(n_lanes):
            begin = count = offsets[first + lane]
            for column in range(n_columns):
                indices[np.uint64(count)] = column
                count += overlaps[place[column], lane] != 0
            for winner in range(begin, count):
                margins[winner] = overlaps[place[indices[winner]], lane] * units[lane]
            offsets[first + lane + 1] = count
    return margins[: offsets[-1]], indices[: offsets[-1]], offsets
