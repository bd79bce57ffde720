"""A model's answers as users get them, from a request and from a batch job alike."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from colonnade_service.database import Json

NPZ_TYPE = "application/x-npz"


def predictions(classes: list[str], probabilities: NDArray[np.float64]) -> list[Json]:
    return [
        {"label": classes[row.index(max(row))], "probabilities": dict(zip(classes, row, strict=True))}
        for row in probabilities.tolist()
    ]


def codes(matrix: sparse.csr_array) -> list[Json]:
    """The indices and values stay arrays, which orjson writes with OPT_SERIALIZE_NUMPY."""
    return [
        {"size": matrix.shape[1], "indices": matrix.indices[start:end], "values": matrix.data[start:end]}
        for start, end in pairwise(matrix.indptr)
    ]
