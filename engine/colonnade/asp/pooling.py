"""From pixels to pooled margins in one kernel, a tile of 32 × 32 patches at a time."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from colonnade.asp.competition import BLOCK, Levels, Wiring, compete, input_range, largest_overlap
from colonnade.asp.patches import ROW, Floats, Retina, prepare
from colonnade.inputs import Images
from colonnade.lanes import (
    aligned_zeros,
    convert,
    excess,
    fold,
    full,
    kernel,
    load,
    maximum,
    scale,
    store,
    total,
)

# A margin shrinks smoothly as the threshold rises, so pooling need not find the best loser exactly.
THRESHOLD_STEPS = 5
MAX_CELLS = 8
_TILE_ROWS = 32
_ROWS_PER_BLOCK = BLOCK // ROW


@dataclass(frozen=True)
class Grid:
    """cells × cells pooling windows."""

    cells: Annotated[int, Field(ge=1, le=MAX_CELLS)]
    shape: Literal["gaussian", "box"]


@lru_cache(maxsize=256)
def pooling_windows(n_positions: int, grid: int, shape: str) -> Floats:
    """[cell, position]: weights that add up to 1 in each cell, with zeros up to a whole tile."""
    cell = n_positions / grid
    centres, positions = (np.arange(grid)[:, None] + 0.5) * cell, np.arange(n_positions) + 0.5
    distances = np.abs(positions - centres)
    if shape == "gaussian":
        sigma = max(cell, 1) / 2
        weights = np.exp(-0.5 * (distances / sigma) ** 2)
    else:
        weights = ((cell + 1) / 2 - distances).clip(0, 1)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.pad(weights, ((0, 0), (0, -n_positions % ROW))).astype(np.float32)


def pooled_margins(images: Images, retina: Retina, wiring: Wiring, windows: tuple[Floats, Floats]) -> Floats:
    """[image, cell row, cell column, column]: each column's mean margin under each window."""
    pooled = np.zeros((len(images), len(windows[0]), len(windows[1]), len(wiring.gains)), dtype=np.float32)
    # One array type, so that the kernel compiles once.
    images = np.require(images, requirements=["C", "W"])
    _pool(images, retina.size, retina.stride, retina.mean_patch, retina.whitening, wiring, *windows, pooled)
    return pooled


@kernel
def _pool(
    images: Images,
    size: int,
    stride: int,
    mean_patch: Floats,
    whitening: Floats,
    wiring: Wiring,
    row_windows: Floats,
    column_windows: Floats,
    pooled: Floats,
) -> None:
    n_rows, n_across = (images.shape[1] - size) // stride + 1, (images.shape[2] - size) // stride + 1
    n_columns, length, signed = len(wiring.gains), len(mean_patch), whitening.size > 0
    signals = aligned_zeros(np.float32, _TILE_ROWS * length * ROW).reshape(_TILE_ROWS, length, ROW)
    inputs = aligned_zeros(np.uint16, (1 + signed) * length * BLOCK).reshape(-1, BLOCK)
    overlaps = aligned_zeros(np.uint16, n_columns * BLOCK).reshape(-1, BLOCK)
    thresholds = aligned_zeros(np.uint16, len(wiring.rival_ends) * BLOCK).reshape(-1, BLOCK)
    sums = aligned_zeros(np.uint16, n_columns * len(row_windows) * ROW).reshape(n_columns, -1, ROW)

    for index in range(len(images)):
        for top in range(0, n_rows, _TILE_ROWS):
            weights, weight_units = _tile_weights(row_windows, top)
            tile = signals[: min(_TILE_ROWS, n_rows - top)]
            for left in range(0, n_across, ROW):
                _cut(images[index], size, stride, top, left, tile)
                prepare(tile, mean_patch, whitening)
                step = _tile_bound(tile, wiring.most_synapses) / input_range(wiring)
                for row in range(0, len(tile), _ROWS_PER_BLOCK):
                    _quantise(tile, row, step, inputs)
                    compete(inputs, wiring, THRESHOLD_STEPS, overlaps, thresholds)
                    _add_margins(overlaps, thresholds, wiring.neighbourhood_of, weights, row, sums)
                units = weight_units * (step * wiring.gain_unit)
                _flush(sums, units, column_windows, left, wiring.column_ids, pooled[index])


@kernel
def _tile_weights(row_windows: Floats, top: int) -> tuple[Levels, NDArray[np.float64]]:
    """The windows over a tile's rows as 16-bit fractions that cannot overflow a sum, and their units."""
    weights = aligned_zeros(np.uint16, len(row_windows) * _TILE_ROWS * ROW)
    units = np.zeros(len(row_windows))
    for cell in range(len(row_windows)):
        window = row_windows[cell, top : top + _TILE_ROWS]
        units[cell] = max(window.sum() / 2, window.max(), 1e-20) * 1.0001
        for row in range(_TILE_ROWS):
            store(
                weights,
                (cell * _TILE_ROWS + row) * ROW,
                full(np.uint16(window[row] / units[cell] * 65536), ROW),
            )
    return weights, units


@kernel
def _cut(image: Images, size: int, stride: int, top: int, left: int, tile: Floats) -> None:
    """Fill `tile[row, pixel, lane]`. Lanes past the image's edge repeat its last patch."""
    last, length = (image.shape[1] - size) // stride, tile.shape[1]
    for row in range(len(tile)):
        for channel in range(image.shape[2]):
            for y in range(size):
                for x in range(size):
                    pixel = (channel * size + y) * size + x
                    if row and y + stride < size:  # the patch above has this pixel too
                        shared = load(tile, ((row - 1) * length + pixel + stride * size) * ROW, ROW)
                        store(tile, (row * length + pixel) * ROW, shared)
                        continue
                    for lane in range(ROW):
                        across = min(left + lane, last) * stride + x
                        tile[row, pixel, lane] = image[(top + row) * stride + y, across, channel]


@kernel
def _tile_bound(tile: Floats, most_synapses: int) -> float:
    most_total = most_squares = full(np.float32(0), ROW)
    for patches in tile:
        magnitudes = squares = full(np.float32(0), ROW)
        for pixel in range(len(patches)):
            value = load(patches, pixel * ROW, ROW)
            magnitudes += maximum(value, value * -1)
            squares += value * value
        most_total, most_squares = maximum(most_total, magnitudes), maximum(most_squares, squares)
    lanes = np.empty((2, ROW), dtype=np.float32)
    store(lanes, 0, most_total)
    store(lanes, ROW, most_squares)
    return largest_overlap(float(lanes[0].max()), float(lanes[1].max()), most_synapses)


@kernel
def _quantise(tile: Floats, first_row: int, step: float, inputs: Levels) -> None:
    """Lay a block's rows side by side, as ON inputs and then, if there is room, OFF inputs."""
    length = tile.shape[1]
    for part in range(_ROWS_PER_BLOCK):
        patches = tile[min(first_row + part, len(tile) - 1)]
        for sign in range(len(inputs) // length):
            gain = (1 - 2 * sign) / step
            for pixel in range(length):
                level = maximum(load(patches, pixel * ROW, ROW) * gain, 0) + 0.5
                store(inputs, (sign * length + pixel) * BLOCK + part * ROW, convert(level, np.uint16))


@kernel
def _add_margins(
    overlaps: Levels, thresholds: Levels, neighbourhood_of: Any, weights: Levels, row: int, sums: Levels
) -> None:
    n_cells = sums.shape[1]
    for column in range(len(overlaps)):
        threshold = load(thresholds, neighbourhood_of[column] * BLOCK, BLOCK)
        for cell in range(n_cells):
            # Loading here, not above, keeps LLVM from splitting the 16-bit multiplication apart.
            margins = excess(load(overlaps, column * BLOCK, BLOCK), threshold)
            weighted = scale(margins, load(weights, (cell * _TILE_ROWS + row) * ROW, BLOCK))
            place = (column * n_cells + cell) * ROW
            store(sums, place, load(sums, place, ROW) + fold(weighted))


@kernel
def _flush(
    sums: Levels, units: Any, column_windows: Floats, left: int, column_ids: Any, pooled: Floats
) -> None:
    """Pool a tile's sums across the lanes into `pooled`, and clear them."""
    n_cells = sums.shape[1]
    for cell in range(n_cells):
        for column in range(len(sums)):
            place = (column * n_cells + cell) * ROW
            values = convert(load(sums, place, ROW), np.float32) * units[cell]
            store(sums, place, full(np.uint16(0), ROW))
            for across in range(len(column_windows)):
                window = load(column_windows, across * column_windows.shape[1] + left, ROW)
                pooled[cell, across, column_ids[column]] += total(values * window)
