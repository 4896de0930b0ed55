"""Pairs of terms as vectors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.preprocessing import normalize

from .._arrays import to_numpy
from ..nn import DynamicWeightingEmbedding
from ..text.pairs import Pair
from ..text.terms import as_term, term_key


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
        self.vectors = (
            vectors.to_keyed_vectors() if hasattr(vectors, "to_keyed_vectors") else vectors
        )
        if not hasattr(self.vectors, "key_to_index"):
            raise TypeError(
                "Pair features come from a DynamicWeightingEmbedding or gensim KeyedVectors, but "
                f"this is a {type(vectors).__name__}."
            )
        self.offset = offset
        self.gamma = scale_gamma(normalize(self.vectors.vectors), blocks=2 + offset)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        x, y = both_sides(self.embed, pairs)
        return np.hstack([x, y, x - y] if self.offset else [x, y])

    def embed(self, terms: Sequence[str]) -> np.ndarray:
        """``[terms, channels]``."""
        rows = np.zeros((len(terms), self.vectors.vector_size), dtype=np.float32)
        for row, term in zip(rows, terms, strict=True):
            if keys := self._keys(term):
                row[:] = self.vectors.get_mean_vector(
                    keys, pre_normalize=False, post_normalize=True
                )
        return rows

    def knows(self, term: str) -> bool:
        return bool(self._keys(term))

    def _keys(self, term: str) -> list[str]:
        if whole := term_key(term, self.vectors):
            return [whole]
        return [word for word in as_term(term).split() if word in self.vectors]


class ModelScores:
    """The network's own ``log p(hypernym | hyponym)``, with no words between them.

    A term that the network never predicted, or never read, gets ``FLOOR``.
    """

    FLOOR = -16.0

    def __init__(self, embedding: DynamicWeightingEmbedding) -> None:
        self.embedding, words = embedding, embedding.checked_vocabulary()
        inputs, outputs = (
            m.nonzero()[:, 0].tolist() for m in (embedding.is_input, embedding.is_hypernym)
        )
        self.inputs = {words[term].replace(" ", "_"): term for term in inputs}
        self.outputs = {
            words[term].replace(" ", "_"): column for column, term in enumerate(outputs)
        }

    @torch.no_grad()
    def table(self, hypernyms: Sequence[str], hyponyms: Sequence[str]) -> np.ndarray:
        """``[hyponyms, hypernyms]``."""
        rows, columns = _positions(hyponyms, self.inputs), _positions(hypernyms, self.outputs)
        h = self.embedding(torch.tensor(rows.clip(0), device=self.embedding.weight.device))
        scores = to_numpy(self.embedding.log_probabilities(h))[:, columns]
        return np.where((rows[:, None] < 0) | (columns < 0), self.FLOOR, scores.clip(self.FLOOR))

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        scores, rows_of = np.empty(len(pairs), dtype=np.float32), dict[str, list[int]]()
        for row, (_, hyponym) in enumerate(pairs):
            rows_of.setdefault(hyponym, []).append(row)
        hyponyms = list(rows_of)
        for start in range(0, len(hyponyms), 256):
            part = hyponyms[start : start + 256]
            rows = [row for hyponym in part for row in rows_of[hyponym]]
            hypernyms, columns = np.unique([pairs[row][0] for row in rows], return_inverse=True)
            owners = np.repeat(range(len(part)), [len(rows_of[hyponym]) for hyponym in part])
            scores[rows] = self.table(hypernyms.tolist(), part)[owners, columns]
        return scores


def _positions(terms: Sequence[str], known: dict[str, int]) -> np.ndarray:
    return np.array([known.get(term_key(term, known) or "", -1) for term in terms], dtype=int)


def both_sides(
    embed: Callable[[list[str]], np.ndarray], pairs: Sequence[Pair]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the hypernyms and of the hyponyms, with each distinct term embedded once."""
    ids: dict[str, int] = {}
    ends = [ids.setdefault(term, len(ids)) for pair in pairs for term in pair]
    rows = embed(list(ids))
    return rows[ends[0::2]], rows[ends[1::2]]


def scale_gamma(table: np.ndarray, *, blocks: int) -> float:
    """scikit-learn's "scale" rule, for features that join ``blocks`` rows of ``table``."""
    return float(1 / (blocks * table.shape[1] * table.var()))
