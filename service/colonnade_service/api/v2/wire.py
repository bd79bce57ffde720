"""Tensors as they travel: inside the JSON, or after it under the binary tensor extension."""

import io
import math
import zlib
from contextlib import suppress
from typing import Any, get_args

import numpy as np
import orjson
from fastapi import Response
from fastapi.exceptions import RequestValidationError
from numpy.typing import NDArray
from pydantic import ValidationError

from colonnade_service import limits
from colonnade_service.api.bodies import parse_json
from colonnade_service.api.v2.messages import Datatype, InferenceRequest, Tensor
from colonnade_service.errors import BadRequest, Invalid, TooLarge, WrongMediaType
from colonnade_service.readers.text import shown

Array = NDArray[Any]

HEADER_LENGTH = "Inference-Header-Content-Length"

_DTYPES = {
    name: np.dtype(name.lower().replace("fp", "float").replace("bytes", "object")).newbyteorder("<")
    for name in get_args(Datatype)
}


def decompress(body: bytes, encoding: str) -> bytes:
    if encoding not in ("gzip", "deflate"):
        raise WrongMediaType(f"Content-Encoding must be gzip or deflate, not {shown(encoding)}.")
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either header
    with suppress(zlib.error):
        plain = stream.decompress(body, limits.MAX_BODY_BYTES + 1)
        if len(plain) > limits.MAX_BODY_BYTES:
            raise TooLarge(f"The body unpacks to more than {limits.MAX_BODY_BYTES // limits.MIB} MiB.")
        if stream.eof:
            return plain
    raise BadRequest(f"The body is not whole {encoding} data.")


def read(body: bytes, header_length: str | None) -> tuple[InferenceRequest, dict[str, Array]]:
    """The request and its inputs. The elements of a BYTES input are `bytes`, or JSON values."""
    binary = io.BytesIO(body)
    try:
        request = InferenceRequest.model_validate(parse_json(binary.read(_json_size(header_length, body))))
    except ValidationError as error:
        raise RequestValidationError([{**e, "loc": ("body", *e["loc"])} for e in error.errors()]) from None
    elements = sum(math.prod(tensor.shape) for tensor in request.inputs if tensor.datatype == "BYTES")
    limits.check(elements, limits.MAX_REQUEST_CELLS, "BYTES elements in the request")
    arrays = {tensor.name: _array(tensor, binary) for tensor in request.inputs}
    if len(arrays) < len(request.inputs):
        raise Invalid("Two inputs have the same name.")
    if spare := len(body) - binary.tell():
        raise Invalid(f"The body has {spare:,} more bytes than the inputs' binary_data_size add up to.")
    return request, arrays


def write(reply: dict[str, Any], outputs: list[tuple[str, Array, bool]]) -> Response:
    """`outputs` are (name, float32 or strings, whether in binary)."""
    reply["outputs"], pieces = [], []
    for name, array, in_binary in outputs:
        is_text, flat = array.dtype == object, array.ravel()
        tensor: dict[str, Any] = {"name": name, "datatype": "BYTES" if is_text else "FP32"}
        tensor["shape"] = array.shape
        if in_binary:
            pieces.append(b"".join(map(_counted, flat)) if is_text else flat.astype("<f4").tobytes())
            tensor["parameters"] = {"binary_data_size": len(pieces[-1])}
        else:
            tensor["data"] = flat.tolist() if is_text else flat
        reply["outputs"].append(tensor)
    header = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
    if not pieces:
        return Response(header, media_type="application/json")
    headers = {HEADER_LENGTH: str(len(header))}
    return Response(b"".join([header, *pieces]), headers=headers, media_type="application/octet-stream")


def _json_size(header_length: str | None, body: bytes) -> int:
    with suppress(ValueError):
        size = len(body) if header_length is None else int(header_length)
        if 0 <= size <= len(body):
            return size
    raise BadRequest(f"{HEADER_LENGTH} must be the number of bytes of JSON at the start of the body.")


def _array(tensor: Tensor, binary: io.BytesIO) -> Array:
    size = tensor.parameters.binary_data_size if tensor.parameters else None
    if (size is None) == (tensor.data is None):
        raise Invalid(f"The input {shown(tensor.name)} needs either data or the parameter binary_data_size.")
    dtype, count = _DTYPES[tensor.datatype], math.prod(tensor.shape)
    try:
        array = _from_json(tensor.data, dtype) if size is None else _from_binary(binary, size, dtype, count)
        return array.reshape(tensor.shape)
    except (ValueError, TypeError, OverflowError):
        raise Invalid(
            f"The data of the input {shown(tensor.name)} is not the {count:,} {tensor.datatype} values "
            f"that its shape {tensor.shape} calls for."
        ) from None


def _from_json(data: Any, dtype: np.dtype[Any]) -> Array:
    if dtype.kind == "f":
        return np.array(data, np.float64)  # as written, like the rows of /v1; null is a gap
    array = np.array(data, dtype)
    if dtype.kind != "O" and (array != np.array(data, np.float64)).any():  # NumPy cuts off fractions
        raise ValueError
    return array


def _from_binary(binary: io.BytesIO, size: int, dtype: np.dtype[Any], count: int) -> Array:
    data = _take(binary, size)
    if dtype.kind != "O":
        return np.frombuffer(data, dtype)
    stream = io.BytesIO(data)
    elements = [_take(stream, int.from_bytes(_take(stream, 4), "little")) for _ in range(count)]
    if stream.tell() < size:
        raise ValueError
    return np.array(elements, object)


def _take(stream: io.BytesIO, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise ValueError
    return data


def _counted(text: str) -> bytes:
    data = text.encode()
    return len(data).to_bytes(4, "little") + data
