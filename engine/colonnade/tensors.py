"""Array types for learned state. They say how a model file stores and checks each array."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from colonnade.errors import require

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Tensor:
    """Moves an array to and from the `Tensors` that pydantic carries as its context."""

    dtype: type
    ndim: int

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        store = core_schema.plain_serializer_function_ser_schema(self._store, info_arg=True)
        return core_schema.with_info_after_validator_function(
            self._fetch, core_schema.str_schema(), serialization=store
        )

    def _store(self, array: NDArray[Any], info: Any) -> str:
        tensors: Tensors = info.context
        key = str(len(tensors))
        # safetensors writes a transposed array's memory as it lies.
        array = np.ascontiguousarray(array, dtype=self.dtype)
        if array.dtype.kind == "f" and np.count_nonzero(array) < 0.9 * array.size:
            kept = array != 0
            tensors[f"{key}.shape"] = np.array(array.shape, dtype=np.int64)
            tensors[f"{key}.kept"] = np.packbits(kept)
            array = array[kept]
        tensors[key] = array
        return key

    def _fetch(self, key: str, info: Any) -> NDArray[Any]:
        tensors: Tensors = info.context
        require(key in tensors, f"the tensor {key} is missing")
        array = tensors[key]
        if f"{key}.kept" in tensors:
            kept = np.unpackbits(tensors[f"{key}.kept"]).view(bool)
            dense = np.zeros(len(kept), dtype=array.dtype)
            dense[kept] = array
            shape = tensors[f"{key}.shape"]
            array = dense[: shape.prod()].reshape(shape)
        require(array.dtype == self.dtype and array.ndim == self.ndim, f"the tensor {key} has the wrong type")
        require(np.isfinite(array).all(), f"the tensor {key} is not finite")
        return array


def _labels_schema(source: Any, handler: Any) -> core_schema.CoreSchema:
    as_list = core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist)
    listed = handler(list[str] | list[bool] | list[int] | list[float])
    return core_schema.no_info_after_validator_function(np.array, listed, serialization=as_list)


Vector = Annotated[NDArray[np.float32], Tensor(np.float32, 1)]
Matrix = Annotated[NDArray[np.float32], Tensor(np.float32, 2)]
PreciseVector = Annotated[NDArray[np.float64], Tensor(np.float64, 1)]
Indices = Annotated[NDArray[np.int32], Tensor(np.int32, 1)]
Mask = Annotated[NDArray[np.bool_], Tensor(np.bool_, 2)]
Labels = Annotated[NDArray[Any], GetPydanticSchema(_labels_schema)]
