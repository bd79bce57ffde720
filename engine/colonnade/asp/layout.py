"""Where columns sit over the input matrices, and which of them compete."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

# (input matrices, height, width). Inputs are numbered in that order.
Topography = tuple[int, int, int]


@lru_cache(maxsize=64)
def spiral(height: int, width: int) -> NDArray[np.intp]:
    """Every (row, column) of a matrix once, spiralling out from the centre."""
    rows, columns = np.indices((height, width)).reshape(2, -1)
    y, x = rows - (height - 1) // 2, columns - (width - 1) // 2
    ring = np.maximum(abs(y), abs(x))
    # A ring starts just below its top right corner, and runs down, left, up and right.
    along = np.select(
        [(x == ring) & (y > -ring), y == ring, x == -ring], [y, 2 * ring - x, 4 * ring - y], 6 * ring + x
    )
    return np.column_stack([rows, columns])[np.lexsort([along, ring])]


def column_sites(n_columns: int, topography: Topography) -> NDArray[np.intp]:
    """Each column's (row, column). Once the matrix is full, a new spiral is stacked on top."""
    return np.resize(spiral(*topography[1:]), (n_columns, 2))


def closeness(n_columns: int, topography: Topography) -> NDArray[np.float32]:
    """1 − distance / largest distance, from each column to each input."""
    n_matrices, height, width = topography
    y, x = column_sites(n_columns, topography).astype(np.float32).T[:, :, None]
    input_y, input_x = np.indices((height, width), dtype=np.float32).reshape(2, -1)
    distances = np.hypot(y - input_y, x - input_x)
    return np.tile(1 - distances / (distances.max() or 1), n_matrices)


def inhibition_radius(connected: NDArray[np.bool_], topography: Topography) -> float:
    """The mean over columns of (row span + column span + 2) / 4 of the connected synapses."""
    fields = np.any(connected.reshape(-1, *topography), axis=1)
    return float(np.mean(_span(np.any(fields, axis=2)) + _span(np.any(fields, axis=1)) + 2.0) / 4)


def neighbourhoods(
    n_columns: int, topography: Topography, radius: int
) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """The distinct neighbourhoods as masks over the columns, and the one in which each column competes."""
    sites = column_sites(n_columns, topography)
    last = np.array(topography[1:]) - 1
    boxes = np.hstack([(sites - radius).clip(0), np.minimum(sites + radius, last)])
    boxes, own = np.unique(boxes, axis=0, return_inverse=True)
    return np.all((sites >= boxes[:, None, :2]) & (sites <= boxes[:, None, 2:]), axis=2), own


def _span(used: NDArray[np.bool_]) -> NDArray[np.intp]:
    first, last = used.argmax(axis=1), used.shape[1] - 1 - used[:, ::-1].argmax(axis=1)
    return np.where(used.any(axis=1), last - first, 0)
