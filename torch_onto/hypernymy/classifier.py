"""The paper's classifier of term pairs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from .._messages import quoted
from ..text.pairs import Pair, checked_pairs
from .features import PairFeatures, VectorFeatures

_BATCH = 4096


class PairClassifier(ClassifierMixin, BaseEstimator):
    """An RBF SVM that says whether the first term of a pair is a hypernym of the second.

    ``X`` is a list, an array or a data frame of (hypernym, hyponym) strings.

    Args:
        features: A :class:`PairFeatures`, or for the paper's ``[x, y, x - y]`` a trained
            ``DynamicWeightingEmbedding`` or gensim ``KeyedVectors``.
        C: The penalty on errors.
        gamma: The kernel's width. By default the features' own, which no training set changes.
    """

    def __init__(self, features: Any, *, C: float = 8.0, gamma: float | None = None) -> None:
        self.features, self.C, self.gamma = features, C, gamma

    def fit(self, X: Iterable[Pair], y: Any, sample_weight: Any = None) -> "PairClassifier":
        if len(classes := np.unique(y)) != 2:
            raise ValueError(f"y needs two classes, no and yes, but has {quoted(classes)}.")
        self.features_, gamma = self.kernel_settings()
        self.svm_ = SVC(C=self.C, gamma=gamma, cache_size=1000)
        self.svm_.fit(self.features_(checked_pairs(X)), y, sample_weight)
        self.classes_ = self.svm_.classes_
        return self

    def decision_function(self, X: Iterable[Pair]) -> np.ndarray:
        """Positive for the pairs that are predicted to be is-a."""
        check_is_fitted(self)
        svm, pairs, decisions = self.svm_, checked_pairs(X), [np.zeros(0)]
        for start in range(0, len(pairs), _BATCH):
            features = self.features_(pairs[start : start + _BATCH])
            # The same sum as SVC's own, as one matrix product.
            kernel = rbf_kernel(features, svm.support_vectors_, svm.gamma)
            decisions.append(
                kernel @ svm.dual_coef_[0] + svm.intercept_ + self.features_.prior(features)
            )
        return np.concatenate(decisions)

    def predict(self, X: Iterable[Pair]) -> np.ndarray:
        is_a = self.decision_function(X) > 0
        return self.classes_[is_a.astype(int)]

    def kernel_settings(self) -> tuple[PairFeatures, float]:
        """The features and the width that a fit will use."""
        features = self.features
        if not isinstance(features, PairFeatures):
            features = VectorFeatures(features)
        return features, features.gamma if self.gamma is None else self.gamma
