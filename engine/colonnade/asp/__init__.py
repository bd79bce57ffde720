"""The augmented spatial pooler of Cowley, Kneller and Thornton (2014), and a classifier built on it."""

from colonnade.asp.classifier import ASPClassifier
from colonnade.asp.pooler import SpatialPooler

__all__ = ["ASPClassifier", "SpatialPooler"]
