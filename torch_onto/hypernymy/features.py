"""Pairs of terms as vectors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import normalize

from ..text.pairs import Pair, numbered_pairs
from ..text.terms import as_term, term_key
from ..text.vectors import WordVectors


class PairFeatures(ABC):
    """Turns pairs into rows for :class:`PairClassifier`. It learns nothing from their labels."""

    gamma: float
    """The RBF kernel's width that suits the rows."""

    @abstractmethod
    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray: ...

    @abstractmethod
    def knows(self, term: str) -> bool:
        """Whether the term has a vector that was learned from text or pairs."""

    def prior(self, features: np.ndarray) -> np.ndarray:
        """What to add to the SVM's decision value for each of these rows."""
        return np.zeros(len(features))

    def __sklearn_clone__(self) -> Self:
        return self  # Nothing here changes, and a copy of the tables for each fold would be slow.


class VectorFeatures(PairFeatures):
    """The paper's ``[x, y, x - y]`` for a hypernym ``x`` and a hyponym ``y``, each of length 1.

    A term without a vector of its own gets the mean of its words', or else zeros.

    Args:
        vectors: A trained ``DynamicWeightingEmbedding``, or gensim ``KeyedVectors``.
        offset: False gives the short form, ``[x, y]``.
    """

    def __init__(self, vectors: Any, *, offset: bool = True) -> None:
        self.vectors = WordVectors.of(vectors)
        self.offset = offset
        self.gamma = scale_gamma(normalize(self.vectors.vectors), blocks=2 + offset)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        terms, ends = numbered_pairs(pairs)
        x, y = self.embed(list(terms))[ends.T]
        return np.hstack([x, y, x - y] if self.offset else [x, y])

    def embed(self, terms: Sequence[str]) -> np.ndarray:
        """``[terms, channels]``."""
        rows = np.zeros((len(terms), self.vectors.vector_size), dtype=np.float32)
        for row, term in zip(rows, terms, strict=True):
            if keys := self._keys(term):
                row[:] = self.vectors[keys].mean(0)
        return normalize(rows) if terms else rows

    def knows(self, term: str) -> bool:
        return bool(self._keys(term))

    def _keys(self, term: str) -> list[str]:
        if whole := term_key(term, self.vectors):
            return [whole]
        return [word for word in as_term(term).split() if word in self.vectors]


def scale_gamma(table: np.ndarray, *, blocks: int) -> float:
    """scikit-learn's "scale" rule, for features that join ``blocks`` rows of ``table``."""
    return float(1 / (blocks * table.shape[1] * table.var()))
