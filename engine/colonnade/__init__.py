"""Cortically inspired classifiers and encoders, as scikit-learn estimators."""

from colonnade.errors import InputError, TrainingError
from colonnade.estimator import Classifier, Estimator
from colonnade.inputs import ImageInput, TableInput
from colonnade.progress import CurvePoint, Progress
from colonnade.table import Column, Table

__all__ = [
    "Classifier",
    "Column",
    "CurvePoint",
    "Estimator",
    "ImageInput",
    "InputError",
    "Progress",
    "Table",
    "TableInput",
    "TrainingError",
]
