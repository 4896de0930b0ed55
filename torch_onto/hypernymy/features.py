"""Pairs of terms as vectors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import normalize

from .._arrays import to_numpy
from ..nn import DynamicWeightingEmbedding
from ..text.pairs import Pair, numbered_pairs
from ..text.terms import as_term, term_key
from ..text.vectors import WordVectors

COSINE_SCALE = 4
_LOWEST_SCORE, _SCORE_UNIT = -16, 3
_HYPERNYMS_FOR_TRUST = 20_000


class PairFeatures(ABC):
    """Turns pairs into rows for :class:`PairClassifier`. It learns nothing from their labels."""

    gamma: float
    """The RBF kernel's width that suits the rows."""
    stored: tuple[str, ...] = ()
    """The attributes that a saved classifier holds."""

    @abstractmethod
    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        """``[pairs, features]`` for (hypernym, hyponym) ``pairs``."""

    @abstractmethod
    def knows(self, term: str) -> bool:
        """Whether ``term`` has a vector that was learned from text or pairs."""

    def prior(self, features: np.ndarray) -> np.ndarray:
        """What to add to the SVM's decision value for each row of ``features``."""
        return np.zeros(len(features))

    def __sklearn_clone__(self) -> Self:
        return self  # Nothing here changes, and a copy of the tables for each fold would be slow.


class NetworkFeatures(PairFeatures):
    """What a trained network says about a pair, from both of its tables.

    A row has the network's log-probability in each direction, four cosines between the terms'
    input and output vectors, the length of each output vector, and whether one term ends the other.
    None of these names a particular term, so a classifier carries over to other domains.

    Args:
        embedding: A trained network.
    """

    gamma = 0.02

    def __init__(self, embedding: DynamicWeightingEmbedding) -> None:
        self.embedding = embedding

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        positions, ends = numbered_pairs(pairs)
        terms, (x, y) = list(positions), ends.T
        scores = to_numpy(self.embedding.score([*pairs, *(pair[::-1] for pair in pairs)]))
        inputs = normalize(to_numpy(self.embedding.embed(terms)))
        outputs, lengths = normalize(self.output_vectors(terms), return_norm=True)
        lengths = np.log1p(lengths * outputs.any(1))
        cues = [
            *scores.clip(_LOWEST_SCORE).reshape(2, -1) / _SCORE_UNIT,
            *(
                COSINE_SCALE * np.vecdot(a[x], b[y])
                for a, b in product([inputs, outputs], repeat=2)
            ),
            lengths[x],
            lengths[y],
            [2 * terms[below].endswith(terms[above]) for above, below in ends.tolist()],
        ]
        return np.column_stack(cues)

    def output_vectors(self, terms: Sequence[str]) -> np.ndarray:
        """``[terms, channels]`` for ``terms``, with zeros for one that was never a hypernym."""
        columns = self.embedding.hypernym_columns(terms)
        table = self.embedding.output_weight[self.embedding.is_hypernym]
        return to_numpy(table[columns] * (columns >= 0).unsqueeze(1))

    def prior(self, features: np.ndarray) -> np.ndarray:
        """The network's own verdict on rows of ``features``, in case labelled pairs are few."""
        # An unseen pair is about as likely is-a as not at a little above the uniform probability.
        # A small network learns its few pairs by heart and rejects all others, so it counts less.
        size = int(self.embedding.is_hypernym.sum())
        weight = 0.25 * min(size / _HYPERNYMS_FOR_TRUST, 1)
        return weight * (features[:, 0] * _SCORE_UNIT + 0.8 * np.log(size))

    def knows(self, term: str) -> bool:
        return bool(self.embedding.embed([term]).any())


class VectorFeatures(PairFeatures):
    """The paper's ``[x, y, x - y]`` for a hypernym ``x`` and a hyponym ``y``, each of length 1.

    A term without a vector of its own gets the mean of its words', or else zeros.

    Args:
        vectors: A trained ``DynamicWeightingEmbedding``, or gensim ``KeyedVectors``.
        offset: False gives the short form, ``[x, y]``.
    """

    stored = ("rows", "table", "offset", "gamma")

    def __init__(self, vectors: Any, *, offset: bool = True) -> None:
        found = WordVectors.of(vectors)
        self.rows, self.table, self.offset = found.key_to_index, found.vectors, offset
        self.gamma = scale_gamma(normalize(self.table), blocks=2 + offset)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        terms, ends = numbered_pairs(pairs)
        x, y = self.embed(list(terms))[ends.T]
        return np.hstack([x, y, x - y] if self.offset else [x, y])

    def embed(self, terms: Sequence[str]) -> np.ndarray:
        """``[terms, channels]``: the unit vectors of ``terms``."""
        rows = np.zeros((len(terms), self.table.shape[1]), dtype=np.float32)
        for row, term in zip(rows, terms, strict=True):
            if keys := self._keys(term):
                row[:] = self.table[[self.rows[key] for key in keys]].mean(0)
        return normalize(rows) if terms else rows

    def knows(self, term: str) -> bool:
        return bool(self._keys(term))

    def _keys(self, term: str) -> list[str]:
        if whole := term_key(term, self.rows):
            return [whole]
        return [word for word in as_term(term).split() if word in self.rows]


def scale_gamma(table: np.ndarray, *, blocks: int) -> float:
    """scikit-learn's "scale" rule, for features that join ``blocks`` rows of ``table``."""
    return float(1 / (blocks * table.shape[1] * table.var()))
