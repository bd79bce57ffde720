"""Restricted Boltzmann machines and deep belief networks."""

from colonnade.belief.classifier import DBNClassifier
from colonnade.belief.rbm import RBM

__all__ = ["RBM", "DBNClassifier"]
