"""Passing marks and scores along every chain of edges."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

if TYPE_CHECKING:
    from torch import Tensor

_MOST_PAIRS_PER_EDGE = 4


class Closure:
    """The ancestors that ``parents`` lead to. ``depths`` rise along every edge.

    It takes steps between labels that are 1, 2, 4, ... edges apart, so their number is logarithmic
    in the depth. Where a DAG has too many such pairs, it repeats a shorter step instead.
    """

    def __init__(self, parents: sp.csr_array, depths: np.ndarray) -> None:
        self.parents, self._depth = parents, int(depths.max())
        self._steps: list[sp.csr_array] = []
        self._pairs: list[np.ndarray] = []
        step, length, reach, may_double = parents, 1, 0, True
        pairs = np.array(step.nonzero(), dtype=np.int64)
        while reach < self._depth and step.nnz:
            self._steps.append(step)
            self._pairs.append(pairs)
            reach += length
            if may_double:
                longer = step @ step
                may_double = longer.nnz <= _MOST_PAIRS_PER_EDGE * parents.nnz
            if may_double:
                step, length, pairs = longer, 2 * length, np.array(longer.nonzero(), dtype=np.int64)

    def up(self, marked: sp.csr_array) -> sp.csr_array:
        """Each row's labels and their ancestors."""
        return _reached(marked, self._steps)

    def down(self, marked: sp.csr_array) -> sp.csr_array:
        """Each row's labels and their descendants."""
        return _reached(marked, [step.T for step in self._steps])

    def lowest(self, marked: sp.csr_array) -> sp.csr_array:
        """Each row's labels that have none of its others below them."""
        return marked > self.up(marked @ self.parents)

    def raised(self, scores: Tensor) -> Tensor:
        """Each score raised to the highest among its descendants."""
        # With a row for each label, a step moves whole rows, which is twice as fast.
        rows = scores.reshape(-1, scores.size(-1)).T.contiguous()
        for pairs in self._pairs:
            descendants, ancestors = _on_device_of(scores, pairs)
            below = rows.index_select(0, descendants)
            rows = rows.scatter_reduce(0, ancestors[:, None].expand_as(below), below, "amax")
        return rows.T.contiguous().view(scores.shape)

    def raised_through_best_parents(self, scores: Tensor) -> Tensor:
        """The same, where in each sample a label keeps only its parent with the highest score."""
        import torch

        children, parents = _indices_into(scores, self._pairs[0])
        offers = scores.detach().gather(-1, parents)
        best = scores.detach().scatter_reduce(-1, children, offers, "amax", include_self=False)
        last = scores.size(-1) - 1
        winners = torch.where(offers < best.gather(-1, children), last, parents)
        target = torch.arange(last + 1, device=scores.device).expand_as(scores)
        target = target.scatter_reduce(-1, children, winners, "amin", include_self=False)
        for _ in range(self._depth.bit_length()):
            scores = scores.scatter_reduce(-1, target, scores, "amax")
            target = target.gather(-1, target)
        return scores

    def sum_of_children(self, scores: Tensor) -> Tensor:
        """For each label, the sum of its children's scores."""
        sums = scores.new_zeros(scores.shape)
        if not self._pairs:
            return sums
        children, parents = _indices_into(scores, self._pairs[0])
        return sums.scatter_add(-1, parents, scores.gather(-1, children))


def _reached(marked: sp.csr_array, steps: list[Any]) -> sp.csr_array:
    reached = sp.csr_array(marked != 0)
    for step in steps:
        reached = reached + reached @ step
    reached.sort_indices()
    return reached


def _indices_into(scores: Tensor, pairs: np.ndarray) -> list[Tensor]:
    return [side.expand(*scores.shape[:-1], -1) for side in _on_device_of(scores, pairs)]


def _on_device_of(scores: Tensor, pairs: np.ndarray) -> Tensor:
    import torch

    return torch.from_numpy(pairs).to(scores.device, non_blocking=True)
