"""The cortical algorithm of Rizk et al. (2018): levels of columns that learn to fire in class schemes."""

from colonnade.cortical.classifier import CorticalClassifier

__all__ = ["CorticalClassifier"]
