"""Which tensors a model gives, and how they are made from its answers."""

import math

import numpy as np
from scipy import sparse

from colonnade_service import limits
from colonnade_service.api.v2.messages import InferenceRequest, OutputParameters, TensorMetadata
from colonnade_service.api.v2.wire import Array
from colonnade_service.errors import Invalid
from colonnade_service.inference import MAX_ANSWER_VALUES, LoadedModel, Probabilities
from colonnade_service.readers.text import shown

_PLAIN = OutputParameters.model_validate({})


def describe(model: LoadedModel) -> list[TensorMetadata]:
    if not model.classes:
        return [TensorMetadata(name="code", datatype="FP32", shape=[-1, -1])]
    return [
        TensorMetadata(name="label", datatype="BYTES", shape=[-1]),
        TensorMetadata(name="probabilities", datatype="FP32", shape=[-1, len(model.classes)]),
    ]


def wanted(request: InferenceRequest, model: LoadedModel) -> dict[str, OutputParameters]:
    names = ("label", "probabilities") if model.classes else ("code",)
    asked = {output.name: output.parameters or _PLAIN for output in request.outputs or ()}
    for name, parameters in asked.items():
        if name not in names:
            raise Invalid(f"This model's outputs are {' and '.join(names)}, not {shown(name)}.")
        if parameters.classification and name != "probabilities":
            raise Invalid(f"The parameter classification is for the output probabilities, not {name}.")
    return asked or dict.fromkeys(names, _PLAIN)


def tensor(name: str, top: int, classes: list[str], answer: Probabilities | sparse.csr_array) -> Array:
    if not isinstance(answer, np.ndarray):
        limits.check(math.prod(answer.shape), MAX_ANSWER_VALUES, "values in one reply")
        return answer.astype(np.float32).toarray()
    if name == "label":
        return np.array([classes[best] for best in answer.argmax(axis=1).tolist()], object)
    if not top:
        return answer.astype(np.float32)
    ranked = zip(answer, np.argsort(-answer, axis=1, kind="stable")[:, :top], strict=True)
    return np.array([[f"{row[i]:f}:{i}:{classes[i]}" for i in order] for row, order in ranked], object)
