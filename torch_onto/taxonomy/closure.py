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
        self._inner_steps = _among_inner_labels(self._pairs)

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
        if not self._pairs:
            return scores
        # With a row for each label, a step moves whole rows. Only those of inner labels change.
        rows = scores.reshape(-1, scores.size(-1))
        inner, first, *steps = (_on_device_of(scores, own) for own in self._inner_steps)
        columns = rows.T.contiguous()
        raised = _raised_by(columns.index_select(0, inner), columns, first)
        for pairs in steps:
            raised = _raised_by(raised, raised, pairs)
        return rows.index_copy(1, inner, raised.T).view(scores.shape)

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


def _among_inner_labels(pairs: list[np.ndarray]) -> list[np.ndarray]:
    """The inner labels, the step from all labels to them, and then the steps among them."""
    if not pairs:
        return []
    inner, parents = np.unique(pairs[0][1], return_inverse=True)
    among = (np.searchsorted(inner, own[:, np.isin(own[0], inner)]) for own in pairs)
    return [inner, np.stack([pairs[0][0], parents]), *(own for own in among if own.size)]


def _raised_by(rows: Tensor, source: Tensor, pairs: Tensor) -> Tensor:
    below = source.index_select(0, pairs[0])
    return rows.scatter_reduce(0, pairs[1, :, None].expand_as(below), below, "amax")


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
