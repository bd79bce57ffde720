"""The algorithms, by the names that jobs and model files use."""

from colonnade.asp import ASPClassifier, SpatialPooler
from colonnade.belief import RBM, DBNClassifier
from colonnade.cortical import CorticalClassifier
from colonnade.errors import InputError
from colonnade.estimator import Estimator

ALGORITHMS: dict[str, type[Estimator]] = {
    "asp": ASPClassifier,
    "pooler": SpatialPooler,
    "ca": CorticalClassifier,
    "dbn": DBNClassifier,
    "rbm": RBM,
}


def algorithm_of(model: Estimator) -> str:
    for name, estimator_class in ALGORITHMS.items():
        if type(model) is estimator_class:
            return name
    raise InputError(f"{type(model).__name__} is not a Colonnade estimator.")
