"""Passing marks and scores along every chain of edges."""

from __future__ import annotations

from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from .._arrays import Columns, from_flat_columns, is_plain_cpu

if TYPE_CHECKING:
    from torch import Tensor


class Closure:
    """The ancestors that ``parents`` lead to. ``depths`` rise along every edge.

    A CPU walks the edges. Other devices and exported programs take whole-tensor steps between
    labels 1, 2, 4, ... edges apart, whose number is logarithmic in the depth.
    """

    def __init__(self, parents: sp.csr_array, depths: np.ndarray) -> None:
        self.parents, self._depths = parents, depths

    def up(self, marked: sp.csr_array) -> sp.csr_array:
        """Each row's labels and their ancestors."""
        return _reached(marked, self._edges)

    def up_columns(self, marked: Columns) -> Columns:
        """:meth:`up`, unsorted."""
        return Columns(*_sweep().reach(*marked, *self._edges))

    def up_dense(self, marked: Columns) -> np.ndarray:
        y = np.zeros((len(marked.indptr) - 1, len(self._depths)), np.float32)
        _sweep().reach_dense(*marked, *self._edges, y)
        return y

    def down(self, marked: sp.csr_array) -> sp.csr_array:
        return _reached(marked, _unsigned(self.parents.T.tocsr()))

    def lowest(self, marked: sp.csr_array) -> sp.csr_array:
        """Each row's labels that have none of its others below them."""
        return marked > self.up(marked @ self.parents)

    def lowest_columns(self, chosen: np.ndarray) -> tuple[list[int], list[int]]:
        """:meth:`lowest` of a dense mask, as flat columns and row pointers."""
        columns, ptr = _sweep().lowest_of(chosen.ravel().nonzero()[0], len(chosen), *self._edges)
        return columns.tolist(), ptr.tolist()

    def raised(self, scores: Tensor) -> Tensor:
        """Each score raised to the highest among its descendants."""
        import torch

        if scores.dtype in (torch.float32, torch.float64) and is_plain_cpu(scores):
            rows = scores.detach().numpy().copy().reshape(-1, scores.size(-1))
            # The backward pass of a maximum is slow, and that of a gather is not.
            sources = np.empty((len(rows) * scores.requires_grad, rows.shape[1]), np.int64)
            if not scores.requires_grad:
                _sweep().raise_in_place(rows, self._upward, sources)
                return torch.from_numpy(rows).view(scores.shape)
            sources[:] = np.arange(rows.shape[1])
            _sweep().raise_in_place(rows, self._upward, sources)
            return scores.gather(-1, torch.from_numpy(sources).view(scores.shape))
        for pairs in self._pairs:
            descendants, ancestors = torch.as_tensor(pairs, device=scores.device)
            below = scores.gather(-1, descendants.expand(*scores.shape[:-1], -1))
            scores = scores.scatter_reduce(-1, ancestors.expand_as(below), below, "amax")
        return scores

    def raised_through_best_parents(self, scores: Tensor) -> Tensor:
        """The same, where in each sample a label keeps only its parent with the highest score."""
        import torch

        pairs = torch.as_tensor(self._pairs[0], device=scores.device)
        children, parents = (side.expand(*scores.shape[:-1], -1) for side in pairs)
        offers = scores.detach().gather(-1, parents)
        best = scores.detach().scatter_reduce(-1, children, offers, "amax", include_self=False)
        last = scores.size(-1) - 1
        winners = torch.where(offers < best.gather(-1, children), last, parents)
        target = torch.arange(last + 1, device=scores.device).expand_as(scores)
        target = target.scatter_reduce(-1, children, winners, "amin", include_self=False)
        for _ in self._pairs:
            scores = scores.scatter_reduce(-1, target, scores, "amax")
            target = target.gather(-1, target)
        return scores

    @cached_property
    def _pairs(self) -> list[np.ndarray]:
        """For each of those distances, ``[descendants, ancestors]``."""
        pairs, jump = [], self.parents
        while jump.nnz:
            pairs.append(np.array(jump.nonzero(), dtype=np.int64))
            jump = jump @ jump
        return pairs

    @cached_property
    def _edges(self) -> Columns:
        return _unsigned(self.parents)

    @cached_property
    def _upward(self) -> np.ndarray:
        edges = np.array(self.parents.nonzero(), dtype=np.uint32)
        return np.ascontiguousarray(edges[:, np.argsort(-self._depths[edges[0]], kind="stable")])


def _reached(marked: sp.csr_array, edges: Columns) -> sp.csr_array:
    marked = marked.tocsr() if marked.data.all() else sp.csr_array(marked != 0)
    parts = (part.astype(np.int64, copy=False) for part in (marked.indices, marked.indptr))
    columns, ptr = _sweep().reach(*parts, *edges)
    return from_flat_columns(columns, ptr, marked.shape[1])


def _unsigned(edges: sp.csr_array) -> Columns:
    """A compiled loop then need not allow for negative indices."""
    return Columns(edges.indices.astype(np.uint32), edges.indptr.astype(np.uint32))


@cache
def _sweep() -> Any:
    """The compiled loops. Reading a taxonomy should not wait for Numba's import."""
    from . import sweep

    return sweep
