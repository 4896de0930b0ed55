"""What a taxonomy's logits mean: many labels for each sample, or exactly one leaf."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from .._arrays import split_targets
from ..taxonomy import Taxonomy
from .loss import at_least_float32, check_same_shape, known_mass, masked_bce
from .pooling import ParentPooling
from .sparse import SparseMatrix

_NEVER = 1e30


class MultiLabel(nn.Module):
    """Each label is a yes-or-no question."""

    weight: Tensor | None

    def __init__(self, taxonomy: Taxonomy, level_weights: list[float] | None) -> None:
        super().__init__()
        self.taxonomy = taxonomy
        weight = None
        if level_weights is not None:
            per_label = (np.array(level_weights) / np.bincount(taxonomy.depths))[taxonomy.depths]
            weight = torch.tensor(per_label, dtype=torch.get_default_dtype())
        self.register_buffer("weight", weight)

    def within_level(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def pooled(self, logits: Tensor, pooling: ParentPooling) -> Tensor:
        return pooling(logits)

    def probabilities(self, logits: Tensor, pooling: ParentPooling | None) -> Tensor:
        return self.taxonomy.coherent(at_least_float32(logits).sigmoid())

    def mass(self, y: Tensor) -> Tensor:
        return known_mass(y, self.weight)

    def loss(self, logits: Tensor, y: Tensor) -> Tensor:
        return masked_bce(logits, y, weight=self.weight)


class SingleLabel(nn.Module):
    """One softmax over the leaves, each scored by the sum of its own and its ancestors' logits.

    A label's probability is the sum over the leaves below it, so ragged trees and DAGs need no
    special case. Where a label is one of several parents, each path to a leaf counts apart.
    """

    leaves: Tensor
    last_labels: Tensor

    def __init__(self, taxonomy: Taxonomy, ends: Sequence[str], sharing: Taxonomy | None) -> None:
        super().__init__()
        self.taxonomy = taxonomy
        paths = sp.vstack([taxonomy.outcomes(), taxonomy.encode_sparse(ends)], format="csr")
        last = paths.multiply(taxonomy.depths + 1).tocsr().argmax(axis=1)
        self.sum_paths, self.sum_leaves = SparseMatrix(paths), SparseMatrix(paths.T)
        self.sum_shared = None
        if sharing is not None:
            self.sum_shared = SparseMatrix(sharing.encode_sparse(np.array(sharing.labels)[last]))
        self.register_buffer("leaves", torch.tensor(taxonomy.leaves))
        self.register_buffer("last_labels", torch.from_numpy(last), persistent=False)

    def within_level(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)

    def pooled(self, logits: Tensor, pooling: ParentPooling) -> Tensor:
        return logits  # They are steps on a path. Pooling waits for the probabilities.

    def probabilities(self, logits: Tensor, pooling: ParentPooling | None) -> Tensor:
        scores = self._leaf_scores(logits)
        change = None if pooling is None else pooling.log_ratio(lambda: self._totals(scores))
        if change is not None:
            scores = scores + change.T.index_select(0, self.last_labels)
        return self._totals(scores).reshape(logits.shape)

    def mass(self, y: Tensor) -> Tensor:
        return split_targets(y)[1].any(-1).sum()

    def loss(self, logits: Tensor, y: Tensor) -> Tensor:
        """Minus the log of the probability of the leaves that the targets allow."""
        check_same_shape(logits, y)
        present, known = (mask.reshape(-1, y.size(-1)) for mask in split_targets(y))
        # Floats throughout, because a CPU reduces booleans several times more slowly.
        yes, scores = present.T.contiguous().float(), self._leaf_scores(logits)
        hits, counts = self.sum_paths(yes), yes.sum(0)
        most, nearest = (2 * hits - self.sum_paths.ptr.diff()[:, None]).max(0, keepdim=True)
        if len(counts) and known.all() and (most == counts).all():  # Each is one whole path.
            return -scores.log_softmax(0).gather(0, nearest).mean()
        no = (known ^ present).T.contiguous().float()
        lacking, ruled_out = counts - hits, self.sum_paths(no)
        # "Animal" alone, its children all 0, can only mean some leaf below it.
        all_ruled_out = (yes.amax(0) > 0) & ((lacking + ruled_out).amin(0) > 0)
        is_strict = ~all_ruled_out & (yes[self.leaves].amax(0) == 0)
        faults = lacking + ruled_out * is_strict
        fewest, some_allowed = faults.min(0, keepdim=True)
        self._check_possible(fewest[0] > 0, present)
        # The two differ by the same amount, the loss, at every allowed leaf.
        given = (scores - _NEVER * faults.clamp(max=1)).log_softmax(0).gather(0, some_allowed)
        losses = given - scores.log_softmax(0).gather(0, some_allowed)
        return losses.sum() / ((yes + no).amax(0) > 0).sum().clamp(min=1)

    def _leaf_scores(self, logits: Tensor) -> Tensor:
        steps = at_least_float32(logits).reshape(-1, logits.size(-1)).T
        return self.sum_paths(steps) if self.sum_shared is None else self.sum_shared(steps)

    def _totals(self, scores: Tensor) -> Tensor:
        return self.sum_leaves(scores.softmax(0)).T.clamp(max=1)

    def _check_possible(self, impossible: Tensor, present: Tensor) -> None:
        for sample in impossible.nonzero()[:1, 0].tolist():
            found = self.taxonomy.decode(present[sample])
            raise ValueError(
                f"A single-label sample lies on one path, but sample {sample} has "
                f"{found or 'no label'}. Use multi_label=True, or -1 for what is unknown."
            )
