"""The scikit-learn estimator: it reads ``y``, trains a model, and answers in the form of ``y``."""

from .classifier import OntologyClassifier

__all__ = ["OntologyClassifier"]
