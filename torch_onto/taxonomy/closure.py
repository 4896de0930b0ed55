"""Passing marks and scores along every chain of edges."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

if TYPE_CHECKING:
    from torch import Tensor


class Closure:
    """Holds the pairs ``[descendant, ancestor]`` that are 1, 2, 4, ... edges apart.

    Every distance is a sum of these, so one pass over them reaches all ancestors, in a number of
    steps that is logarithmic in the depth.
    """

    def __init__(self, parents: sp.csr_array) -> None:
        self.parents, self.jumps = parents, []
        jump = parents
        while jump.nnz:
            self.jumps.append(jump)
            jump = jump @ jump

    def up(self, marked: sp.csr_array) -> sp.csr_array:
        """Each row's labels and their ancestors."""
        for jump in self.jumps:
            marked = marked + marked @ jump
        return marked

    def down(self, marked: sp.csr_array) -> sp.csr_array:
        for jump in self.jumps:
            marked = marked + marked @ jump.T
        return marked

    def lowest(self, marked: sp.csr_array) -> sp.csr_array:
        """Each row's labels that have none of its others below them."""
        return marked > self.up(marked @ self.parents)

    def raised(self, scores: Tensor) -> Tensor:
        """Each score raised to the highest among its descendants."""
        import torch

        if (
            scores.requires_grad
            and scores.dtype == torch.float32
            and not torch.compiler.is_compiling()
        ):
            # The backward pass of a maximum is slow, and that of a gather is not. So each score
            # carries its column below its bits, as an integer that sorts as the score does.
            bits = scores.detach().view(torch.int32)
            keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).long() << 32
            keys = self.raised(keys | torch.arange(scores.size(-1), device=scores.device))
            return scores.gather(-1, keys & 0xFFFFFFFF)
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
        for _ in self.jumps:
            scores = scores.scatter_reduce(-1, target, scores, "amax")
            target = target.gather(-1, target)
        return scores

    @cached_property
    def _pairs(self) -> list[np.ndarray]:
        return [np.array(jump.nonzero(), dtype=np.int64) for jump in self.jumps]
