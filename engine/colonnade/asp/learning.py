"""How columns start and learn: Hebbian updates in batches, boosting and synapse growth."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colonnade.asp import layout
from colonnade.asp.columns import CONNECTED, Columns, margins
from colonnade.asp.layout import Topography
from colonnade.inputs import Rows
from colonnade.lanes import kernel

MAX_BOOST = 4.0
GROWN = CONNECTED + 0.05
# A column with this many synapses or fewer grows one, if it has any left to grow.
TOO_FEW_SYNAPSES = 2


def first_synapses(
    n_columns: int, topography: Topography, potential: float, distance_bias: float, rng: np.random.Generator
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Potential synapses drawn at random, and permanences within 0.1 of the threshold."""
    closeness = layout.closeness(n_columns, topography)
    chosen = rng.random(closeness.shape, dtype=np.float32) < potential
    chosen[np.arange(n_columns), rng.integers(closeness.shape[1], size=n_columns)] = True
    synapses = np.flatnonzero(chosen)
    chance = distance_bias * closeness.ravel()[synapses] + (1 - distance_bias) / 2
    side = np.where(rng.random(len(synapses)) < chance, 1, -1)
    permanences = CONNECTED + side * rng.uniform(0.001, 0.1, len(synapses))
    return synapses.astype(np.int32), permanences.astype(np.float32)


def learn_batch(columns: Columns, rows: Rows, activity: float, rate: float, decrement: float) -> Columns:
    """Winners strengthen synapses on inputs above their row's mean, and weaken the others."""
    winners = margins(rows, columns.wiring(activity))
    wins = np.bincount(winners.indices, minlength=len(columns))
    owners = columns.synapses // columns.n_inputs
    starts = np.searchsorted(owners, np.arange(len(columns) + 1))
    strong = rows > rows.mean(axis=1, keepdims=True)
    hits = _count_hits(winners.indptr, winners.indices, strong, len(columns)).ravel()[columns.synapses]

    expected_wins = len(rows) * activity
    change = rate * (hits - decrement * (wins[owners] - hits)) / expected_wins
    permanences = (columns.permanences + change).clip(0, 1).astype(np.float32)

    boosts = columns.boosts * np.exp(0.05 * (1 - wins / expected_wins).clip(-1, 1))
    boosts = (boosts / np.median(boosts)).clip(1 / MAX_BOOST, MAX_BOOST).astype(np.float32)

    n_connected = np.bincount(owners, weights=permanences >= CONNECTED, minlength=len(columns))
    _grow(permanences, starts, np.flatnonzero((wins == 0) | (n_connected <= TOO_FEW_SYNAPSES)))
    return replace(columns, permanences=permanences, boosts=boosts)


@kernel
def _count_hits(offsets: Any, winners: Any, strong: NDArray[np.bool_], n_columns: int) -> NDArray[np.int32]:
    """[column, input]: in how many of the column's wins the input was strong."""
    hits = np.zeros((n_columns, strong.shape[1]), dtype=np.int32)
    for row in range(len(strong)):
        strong_inputs = np.flatnonzero(strong[row]).astype(np.uint32)
        for column in winners[offsets[row] : offsets[row + 1]]:
            counts = hits[column]
            for index in strong_inputs:
                counts[index] += 1
    return hits


@kernel
def _grow(permanences: NDArray[np.float32], starts: NDArray[np.intp], growing: NDArray[np.intp]) -> None:
    """Connect the strongest disconnected synapse of each growing column."""
    for column in growing:
        own = permanences[starts[column] : starts[column + 1]]
        disconnected = np.flatnonzero(own < np.float32(CONNECTED))
        if len(disconnected):
            own[disconnected[own[disconnected].argmax()]] = GROWN
