"""The paper's classifier of term pairs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from .._messages import quoted
from ..io import StrPath
from ..nn import DynamicWeightingEmbedding
from ..text.pairs import Pair, checked_pairs
from . import storing
from .features import NetworkFeatures, PairFeatures, VectorFeatures

_BATCH = 4096
_FITTED = ("support_vectors_", "dual_coef_", "intercept_", "gamma_")


class PairClassifier(ClassifierMixin, BaseEstimator):
    """An RBF SVM that says whether the first term of a pair is a hypernym of the second.

    ``X`` is always a list, an array or a data frame of (hypernym, hyponym) strings.

    Args:
        features: A :class:`PairFeatures`. A trained ``DynamicWeightingEmbedding`` stands for its
            :class:`NetworkFeatures`, and gensim ``KeyedVectors`` for their :class:`VectorFeatures`.
        C: The penalty on errors.
        gamma: The kernel's width. By default the features' own, which no training set changes.

    Example:
        >>> from torch_onto.text import Triples
        >>> known = [("animal", "dog"), ("animal", "cat"), ("tree", "oak"), ("tree", "elm")]
        >>> embedding = DynamicWeightingEmbedding(6, 16)
        >>> losses = embedding.fit(Triples.from_pairs(known), progress=False)
        >>> pairs, y = [("animal", "dog"), ("tree", "dog")], [True, False]
        >>> PairClassifier(embedding).fit(pairs, y).predict([("tree", "oak"), ("animal", "oak")])
        array([ True, False])
    """

    def __init__(self, features: Any, *, C: float = 8.0, gamma: float | None = None) -> None:
        self.features, self.C, self.gamma = features, C, gamma

    def fit(self, X: Iterable[Pair], y: Any, sample_weight: Any = None) -> "PairClassifier":
        """Fit the SVM. The features stay as they are.

        Args:
            X: The pairs.
            y: ``[pairs]`` of two classes. The one that sorts last means is-a.
            sample_weight: ``[pairs]``, as for scikit-learn's ``SVC``.

        Returns:
            The classifier.
        """
        if len(classes := np.unique(y)) != 2:
            raise ValueError(f"y needs two classes, no and yes, but has {quoted(classes)}.")
        self.features_, self.gamma_ = self.kernel_settings()
        svm = SVC(C=self.C, gamma=self.gamma_, cache_size=1000)
        svm.fit(self.features_(checked_pairs(X)), y, sample_weight)
        self.classes_, self.support_vectors_ = svm.classes_, svm.support_vectors_
        self.dual_coef_, self.intercept_ = svm.dual_coef_[0], svm.intercept_
        return self

    def decision_function(self, X: Iterable[Pair]) -> np.ndarray:
        """``[pairs]`` for the pairs in ``X``: positive for those that are predicted to be is-a."""
        check_is_fitted(self)
        pairs, decisions = checked_pairs(X), [np.zeros(0)]
        for start in range(0, len(pairs), _BATCH):
            rows = self.features_(pairs[start : start + _BATCH])
            kernel = rbf_kernel(rows, self.support_vectors_, self.gamma_)
            decisions.append(
                kernel @ self.dual_coef_ + self.intercept_ + self.features_.prior(rows)
            )
        return np.concatenate(decisions)

    def predict(self, X: Iterable[Pair]) -> np.ndarray:
        """``[pairs]``: the class of each pair in ``X``."""
        is_a = self.decision_function(X) > 0
        return self.classes_[is_a.astype(int)]

    def kernel_settings(self) -> tuple[PairFeatures, float]:
        """The features and the kernel's width that a fit will use."""
        features = self.features
        if isinstance(features, DynamicWeightingEmbedding):
            features = NetworkFeatures(features)
        elif not isinstance(features, PairFeatures):
            features = VectorFeatures(features)
        return features, features.gamma if self.gamma is None else self.gamma

    def save(self, path: StrPath) -> None:
        """Write the SVM and its features to a safetensors file at ``path``.

        A sentence encoder is stored by its name alone.
        """
        check_is_fitted(self)
        values = {name: getattr(self, name) for name in ("C", "gamma", *_FITTED)}
        storing.write(path, self.features_, values | {"classes": self.classes_.tolist()})

    @classmethod
    def load(cls, path: StrPath, *, encoder: Any = None) -> "PairClassifier":
        """Read what :meth:`save` wrote.

        Args:
            path: The file.
            encoder: The sentence encoder of :class:`RecommendedFeatures`, if it was given as an
                object or its folder has moved.

        Returns:
            A fitted classifier, on the CPU.
        """
        features, values = storing.read(path, ("C", "gamma", "classes", *_FITTED), encoder)
        classifier = cls(features)
        classifier.features_, classifier.classes_ = features, np.array(values.pop("classes"))
        for name, value in values.items():
            setattr(classifier, name, value)
        return classifier
