"""Matrix products for the cases that BLAS does not suit."""

import numpy as np

from colonnade.inputs import Rows
from colonnade.lanes import aligned_zeros, kernel, load, store
from colonnade.tensors import Matrix

# A tile of the right side that stays in the fastest cache.
_TILE_WIDTH, _TILE_HEIGHT = 64, 160
# With more non-zero values than this, or fewer rows to share a tile, BLAS is faster.
_SPARSE_SHARE = 0.25
_LEAST_ROWS = 32
_SAMPLED_VALUES = 4000
_BLOCK_ROWS = 8


def fastest_product(left: Rows, right: Matrix) -> Rows:
    """left @ right, for training. Pixels and sampled states are mostly zero."""
    if len(left) >= _LEAST_ROWS and right.shape[1] >= _TILE_WIDTH and is_sparse(left):
        return _sparse_product(left, right)
    return left @ right


@kernel
def is_sparse(values: Rows) -> bool:
    sampled = values[:: 1 + values.size // _SAMPLED_VALUES]
    return bool(np.count_nonzero(sampled) < _SPARSE_SHARE * sampled.size)


@kernel
def _sparse_product(left: Rows, right: Matrix) -> Rows:
    n_rows, width = len(left), right.shape[1]
    result = np.zeros((n_rows, width), dtype=np.float32)
    places = np.empty(n_rows * _TILE_HEIGHT, dtype=np.uint32)
    values = np.empty(n_rows * _TILE_HEIGHT, dtype=np.float32)
    ends = np.zeros(n_rows + 1, dtype=np.uint64)
    tile = aligned_zeros(np.float32, _TILE_HEIGHT * _TILE_WIDTH).reshape(_TILE_HEIGHT, _TILE_WIDTH)

    for top in range(0, len(right), _TILE_HEIGHT):
        height, count = min(_TILE_HEIGHT, len(right) - top), np.uint64(0)
        for row in range(n_rows):
            line = left[row, top : top + height]
            for i in range(height):
                # Writing over the zeros is faster than branching on them.
                places[count], values[count] = i * _TILE_WIDTH, line[i]
                count += np.uint64(line[i] != 0)
            ends[row + 1] = count

        for start in range(0, width, _TILE_WIDTH):
            first = min(start, width - _TILE_WIDTH)
            for i in range(height):
                line = right[top + i, first : first + _TILE_WIDTH]
                for column in range(_TILE_WIDTH):
                    tile[i, column] = line[column]
            tile[:, : start - first] = 0  # the last tile overlaps the one before
            for row in range(n_rows):
                sums = load(result, row * width + first, _TILE_WIDTH)
                for at in range(ends[row], ends[row + 1]):
                    sums += load(tile, places[at], _TILE_WIDTH) * values[at]
                store(result, row * width + first, sums)
    return result


@kernel
def ordered_product(rows: Rows, weights: Matrix) -> Rows:
    """rows @ weights. Unlike BLAS, it adds in one order, so a row's answer never depends on its batch."""
    n_inputs, n_units = weights.shape
    result = np.zeros((len(rows), n_units), dtype=np.float32)
    whole = n_inputs - n_inputs % 4
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = range(start, min(start + _BLOCK_ROWS, len(rows)))
        for i in range(0, whole, 4):
            for row in block:
                a, b, c, d = rows[row, i], rows[row, i + 1], rows[row, i + 2], rows[row, i + 3]
                if a or b or c or d:
                    for unit in range(n_units):
                        first = a * weights[i, unit] + b * weights[i + 1, unit]
                        result[row, unit] += first + (c * weights[i + 2, unit] + d * weights[i + 3, unit])
        for i in range(whole, n_inputs):
            for row in block:
                a = rows[row, i]
                for unit in range(n_units):
                    result[row, unit] += a * weights[i, unit]
    return result
