"""The equations that turn counts into a normalized adjacency matrix."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._arrays import to_csr


class Entries(NamedTuple):
    """The cells of a square matrix that are not 0. Row i lists what label i receives.

    They are plain arrays, because each SciPy operation costs more than a small graph's arithmetic.
    """

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    size: int

    @classmethod
    def of(cls, values: Any) -> "Entries":
        """Copy any square matrix of finite weights, none negative."""
        if isinstance(values, Entries):
            return values
        matrix = to_csr(values)
        size, weights = matrix.shape[0], matrix.data
        if size != matrix.shape[1] or size == 0:
            raise ValueError(f"Expected a [labels, labels] matrix, but got {list(matrix.shape)}.")
        rows = np.arange(size).repeat(np.diff(matrix.indptr))
        if len(weights) and not (weights.min() >= 0 and weights.max() < np.inf):
            entry = np.flatnonzero(~np.isfinite(weights) | (weights < 0))[0]
            raise ValueError(
                f"Weights must be finite and not negative, but cell "
                f"[{rows[entry]}, {matrix.indices[entry]}] is {weights[entry]:g}."
            )
        return cls(rows, matrix.indices, weights, size)

    @classmethod
    def joined(cls, parts: Iterable["Entries"]) -> "Entries":
        """The parts must have no cell in common."""
        rows, columns, values, sizes = zip(*parts, strict=True)
        return cls(np.concatenate(rows), np.concatenate(columns), np.concatenate(values), sizes[0])

    def conditional_probability(self) -> "Entries":
        totals, is_own = np.zeros(self.size), self.rows == self.columns
        totals[self.rows[is_own]] = self.values[is_own]
        totals = totals[self.columns]
        if (self.values > totals).any():
            raise ValueError(
                "The diagonal must hold each label's own count, which no pair's count can exceed. "
                "Use count_cooccurrence(y)."
            )
        # A division, because 7 / 10 is the float 0.7 and 7 * (1 / 10) is not.
        return self._replace(values=np.divide(self.values, totals, out=totals))

    def binarize(self, tau: float) -> "Entries":
        """Equation 2."""
        if not 0 <= tau <= 1:
            raise ValueError(f"tau is a probability, from 0 to 1, but is {tau}.")
        kept = self._at(self.values >= float(tau))  # A Python float takes on the values' precision.
        return kept._replace(values=np.ones(len(kept.rows)))

    def reweight(self, p: float = 0.2) -> "Entries":
        """Equation 3."""
        if not 0 <= p < 1:
            raise ValueError(
                f"p must be at least 0 and below 1, so a label hears itself, but is {p}."
            )
        return self._shared(neighbours=p, own=1 - p)

    def normalize(self) -> "Entries":
        scale = self._row_sums() ** 0.5
        np.divide(1, scale, out=scale, where=scale > 0)
        return self._replace(values=scale[self.rows] * self.values * scale[self.columns])

    def ml_gcn_normalize(self, p: float = 0.25) -> "Entries":
        """What ML-GCN's released code does in place of :meth:`reweight` and :meth:`normalize`.

        A label keeps 1 rather than ``1 - p``, and ``D`` sums what it sends rather than receives.
        """
        if not 0 <= p <= 1:
            raise ValueError(f"p must be from 0 to 1, but is {p}.")
        return self._shared(neighbours=p, own=1, guard=1e-6).T.normalize().T

    @property
    def T(self) -> "Entries":
        return Entries(self.columns, self.rows, self.values, self.size)

    def sorted(self) -> "Entries":
        """By row and then by column, without any that became 0."""
        order = (self.rows * np.int64(self.size) + self.columns).argsort(kind="stable")
        return self._at(order[self.values[order] != 0])

    def to_csr(self) -> sp.csr_array:
        rows, columns, values, size = self.sorted()
        return sp.csr_array((values, columns, rows.searchsorted(np.arange(size + 1))), (size, size))

    def _shared(self, neighbours: float, own: float, guard: float = 0) -> "Entries":
        others, labels = self._at(self.rows != self.columns), np.arange(self.size)
        shares = neighbours / (others._row_sums()[others.rows] + guard) * others.values
        loops = Entries(labels, labels, np.full(self.size, own), self.size)
        return Entries.joined([others._replace(values=shares), loops])

    def _row_sums(self) -> np.ndarray:
        return np.bincount(self.rows, self.values, self.size)

    def _at(self, chosen: np.ndarray) -> "Entries":
        return Entries(self.rows[chosen], self.columns[chosen], self.values[chosen], self.size)
