"""How like the training data a sample is, by the vectors that the head takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils.extmath import row_norms

from .._arrays import is_sparse, to_csr, to_numpy
from ..io.stored import pack_strings, unpack_strings
from ..nn import NameScorer, WordScorer
from ..train.split import membership
from .samples import Samples

_MOST_CENTRES, _USUAL_MEMBERS, _LEAST_MEMBERS, _STEPS = 200, 20, 5, 5
_CELLS_AT_ONCE, _MOSTLY_FILLED = 2**23, 0.1
_MOST_ENTRIES, _SHOWN_CHARACTERS = 2000, 160


class Example(NamedTuple):
    """A training sample that is near a new one."""

    id: str
    labels: list[str]
    text: str
    """How it starts, if it has text."""
    similarity: float
    """At most 1, which is for the same vector."""


@dataclass(frozen=True, eq=False)
class Examples:
    """The training samples, which a model holds only on request. The strings are packed."""

    vectors: Any
    labels: sp.csr_array
    ids: np.ndarray
    texts: np.ndarray

    @classmethod
    def of(cls, vectors: Any, labels: sp.csr_array, ids: list[str], texts: list[str]) -> Self:
        return cls(vectors, labels, pack_strings(ids), pack_strings(texts))

    def near(self, vectors: Any, count: int) -> Iterator[list[tuple[str, Any, str, float]]]:
        """For each vector, the fields of its nearest examples, with the labels as indices."""
        ids, texts, labels, index = self._unpacked
        for rows, similarities in zip(*index.nearest(vectors, count), strict=True):
            found = zip(rows, similarities.tolist(), strict=True)
            yield [(ids[row], labels[row], texts[row], own) for row, own in found]

    @cached_property
    def _unpacked(self) -> tuple[list[str], list[str], Any, "Index"]:
        ids, texts = map(unpack_strings, (self.ids, self.texts))
        return ids, texts, self.labels.tolil().rows, Index(self.vectors)


class Index:
    r"""Finds the nearest of some vectors, dense or sparse.

    The similarity :math:`2 a \cdot b / (|a|^2 + |b|^2)` is the cosine for vectors of one length.
    Unlike the cosine, it is low for a vector that is far longer or shorter than the other.
    """

    def __init__(self, vectors: Any) -> None:
        self._squares = row_norms(vectors, squared=True)
        # An encoder's columns among words are multiplied many times faster as a dense block.
        self._is_dense = np.asarray((vectors != 0).sum(axis=0)) > _MOSTLY_FILLED * vectors.shape[0]
        self._is_dense |= not sp.issparse(vectors)
        dense, sparse = self._split(vectors)
        self._dense, self._sparse = dense.T, sparse.T.tocsr()

    def nearest(self, vectors: Any, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the similarities of the nearest, both ``[vectors, count]``."""
        step, rows, similarities = max(1, _CELLS_AT_ONCE // len(self._squares)), [], []
        count = min(count, len(self._squares))
        for start in range(0, vectors.shape[0], step):
            dense, sparse = self._split(part := vectors[start : start + step])
            products = dense @ self._dense + (sparse @ self._sparse).toarray()
            squares = row_norms(part, squared=True)[:, None] + self._squares
            every = 2 * products / squares.clip(min=1e-30)
            best = np.argpartition(-every, range(count))[:, :count]
            rows.append(best)
            similarities.append(np.take_along_axis(every, best, 1))
        return np.vstack(rows), np.vstack(similarities)

    def _split(self, vectors: Any) -> tuple[np.ndarray, sp.csr_array]:
        dense = vectors[:, self._is_dense]
        dense = dense.toarray() if sp.issparse(dense) else dense
        return dense, sp.csr_array(vectors[:, ~self._is_dense])


def comparable(scorer: Any, h: Any) -> Any:
    """A batch of what a scorer takes, weighed as it weighs it: counts of words become TF-IDF."""
    h = to_csr(h) if is_sparse(h) else to_numpy(h)
    if isinstance(scorer, WordScorer):
        return scorer.tfidf(sp.csr_array(h))
    if not isinstance(scorer, NameScorer):
        return h
    vectors = torch.from_numpy(to_numpy(h[:, : len(scorer.center)])).to(scorer.center)
    directions = to_numpy(scorer.directions(vectors))
    if scorer.words is None:
        return directions
    words = comparable(scorer.words, h[:, -scorer.words.in_channels :])
    return sp.hstack([sp.csr_array(directions), words], format="csr")


def cluster_centres(vectors: Any) -> Any:
    """Sum up the vectors by k-means. A centre is the mean of at least five, and so is no sample."""
    count = vectors.shape[0]
    size = np.clip(count // _USUAL_MEMBERS, 1, _MOST_CENTRES)
    centres = vectors[np.random.default_rng(0).choice(count, size, replace=False)]
    for _ in range(_STEPS):
        members = membership(Index(centres).nearest(vectors)[0][:, 0]).T.tocsr()
        members = members[members.sum(axis=1) >= min(_LEAST_MEMBERS, count)]
        sums = _largest_entries(members @ vectors)
        # A mean of different texts is short. Each centre gets its members' usual length.
        lengths = members @ row_norms(vectors) / members.sum(axis=1)
        centres = sp.diags_array(lengths / row_norms(sums).clip(min=1e-30)) @ sums
    return centres.astype(np.float32)


def _largest_entries(rows: Any) -> Any:
    """Rare words would make a centre as large as its members together, and add little to it."""
    if sp.issparse(rows):
        for start, stop in pairwise(rows.indptr):
            values = rows.data[start:stop]
            values[np.argsort(-abs(values))[_MOST_ENTRIES:]] = 0
        rows.eliminate_zeros()
    return rows


def stacked(parts: Sequence[Any]) -> Any:
    return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.vstack(parts)


def start_of_text(samples: Samples, row: int) -> str:
    """How a sample's text starts, or the texts in its row. Other samples have none."""
    values = samples.values
    cells = values.iloc[row] if hasattr(values, "iloc") else []
    cells = [values[row]] if isinstance(values, list) else cells
    text = " ".join(" | ".join(cell for cell in cells if isinstance(cell, str) and cell).split())
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
