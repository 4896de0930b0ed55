"""What a taxonomy's logits mean: any number of labels for each sample, or exactly one path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from .._messages import option
from ..taxonomy import Taxonomy
from .loss import (
    as_targets,
    at_least_float32,
    can_read,
    check_smoothing,
    checked_targets,
    known_mass,
    masked_bce,
    mean_of,
    moved,
    weights_for,
)
from .pooling import ParentPooling
from .sparse import SparseMatrix

_NEVER = 1e30


class MultiLabel(nn.Module):
    """The likelihood in which each label is a yes-or-no question: :func:`masked_bce`.

    Args:
        taxonomy: The labels.
        level_weights: The weight of each level's mean loss, from the roots down. By default every
            label counts equally.

    Example:
        >>> likelihood = MultiLabel(Taxonomy.from_dict({"animal": ["dog", "cat"]}))
        >>> likelihood.loss(torch.zeros(2, 3), torch.tensor([1, 2]))
        tensor(0.6931)
    """

    weight: Tensor | None

    def __init__(self, taxonomy: Taxonomy, level_weights: Sequence[float] | None = None) -> None:
        super().__init__()
        given = None if level_weights is None else list(map(float, level_weights))
        self.taxonomy, self.level_weights = taxonomy, given
        sizes, weight = np.bincount(taxonomy.depths), None
        if given is not None:
            if not (len(given) == len(sizes) and min(given) >= 0 < sum(given)):
                raise ValueError(
                    f"level_weights needs {len(sizes)} weights, none negative, but is {given}."
                )
            weight = torch.tensor((given / sizes)[taxonomy.depths], dtype=torch.get_default_dtype())
        self.register_buffer("weight", weight)
        _ = taxonomy.implied  # A compiled loss could not build it on first use.

    def loss(self, logits: Tensor, y: Any, *, weight: Any = None, **options: Any) -> Tensor:
        """Compute the mean binary cross entropy.

        Args:
            logits: ``[..., labels]``.
            y: The targets, as for :meth:`OntologyHead.loss`.
            weight: ``[labels]``: each label's weight.
            **options: The other keyword arguments of :func:`masked_bce`.

        Returns:
            A scalar.
        """
        targets = as_targets(y, logits.shape, self.taxonomy)
        return masked_bce(logits, targets, weight=self._label_weights(weight), **options)

    def mass(self, y: Any, *, weight: Any = None, sample_weight: Any = None) -> Tensor:
        """Compute the divisor of :meth:`loss`.

        Args:
            y: The targets, as for :meth:`OntologyHead.loss`.
            weight: ``[labels]``: each label's weight.
            sample_weight: ``[...]``: each sample's weight.

        Returns:
            A scalar.
        """
        targets = _targets_alone(y, self.taxonomy)
        return known_mass(targets, weight=self._label_weights(weight), sample_weight=sample_weight)

    def probabilities(self, logits: Tensor, pooling: ParentPooling | None = None) -> Tensor:
        """Apply a sigmoid, and raise each parent to its likeliest child.

        Args:
            logits: ``[..., labels]``.
            pooling: Not used, because a multi-label head has already shrunk its logits.

        Returns:
            ``[..., labels]``.
        """
        return self.taxonomy.coherent(at_least_float32(logits).sigmoid())

    def _label_weights(self, weight: Any) -> Any:
        if weight is None or self.weight is None:
            return self.weight if weight is None else weight
        return self.weight * weights_for(self.weight, weight, self.weight.shape, "weight")


class SingleLabel(nn.Module):
    r"""The likelihood in which each sample lies on one path: a softmax over the leaves.

    .. math:: p(k) \propto \exp \sum_{c \in \mathrm{path}(k)} z_c

    A label's probability is the sum over the paths through it, so ragged trees and DAGs need no
    special case. The loss is minus the log-probability of the paths that the targets allow. Soft
    targets are read as a mixture of samples, and give the same mixture of their losses.

    Args:
        taxonomy: The labels.
        ends: The inner labels at which a path may stop, as it does at a leaf.
        sharing: The same labels with other edges, along which the logits are summed instead.

    Example:
        >>> likelihood = SingleLabel(Taxonomy.from_dict({"animal": ["dog", "cat"]}))
        >>> likelihood.probabilities(torch.zeros(3))
        tensor([1.0000, 0.5000, 0.5000])
    """

    leaves: Tensor
    last_labels: Tensor

    def __init__(
        self, taxonomy: Taxonomy, ends: Sequence[str] = (), sharing: Taxonomy | None = None
    ) -> None:
        super().__init__()
        self.taxonomy, self.ends, self.sharing = taxonomy, list(ends), sharing
        paths = sp.vstack([taxonomy.outcomes(), taxonomy.encode_sparse(ends)], format="csr")
        last = paths.multiply(taxonomy.depths + 1).tocsr().argmax(axis=1)
        self.sum_paths, self.sum_leaves = SparseMatrix(paths), SparseMatrix(paths.T)
        self.sum_shared = None
        if sharing is not None:
            self.sum_shared = SparseMatrix(sharing.encode_sparse(np.array(sharing.labels)[last]))
        self.register_buffer("leaves", torch.tensor(taxonomy.leaves))
        self.register_buffer("last_labels", torch.tensor(last))

    def loss(
        self,
        logits: Tensor,
        y: Any,
        *,
        weight: Any = None,
        sample_weight: Any = None,
        label_smoothing: float = 0.0,
    ) -> Tensor:
        """Compute the mean negative log-likelihood.

        Args:
            logits: ``[..., labels]``.
            y: The targets, as for :meth:`OntologyHead.loss`.
            weight: ``[labels]``: the weight of the samples whose most specific label each is.
            sample_weight: ``[...]``: each sample's weight.
            label_smoothing: The share of each target that is spread evenly over all paths.

        Returns:
            A scalar.
        """
        check_smoothing(label_smoothing)
        scores = self._path_scores(logits)
        targets = checked_targets(as_targets(y, logits.shape, self.taxonomy), needs_negatives=False)
        targets, log_p = moved(targets, scores), scores.log_softmax(0)
        rows = targets.reshape(-1, targets.size(-1))
        samples, by_class = self._weights(targets, weight, sample_weight)
        weight = None if weight is None else weights_for(scores, weight, rows.shape[1:], "weight")
        is_soft = (rows * (1 - rows)).amax(1) > 0
        losses = self._hard_losses(scores, log_p, rows, is_soft) * by_class
        if not can_read(is_soft) or is_soft.any():
            terms = self._stops(rows) * self._log_stops(log_p).T
            soft = -(terms if weight is None else terms * weight).sum(1)
            losses = torch.where(is_soft, soft, losses)
        if label_smoothing:
            terms = log_p if weight is None else log_p * weight[self.last_labels, None]
            losses = (1 - label_smoothing) * losses - label_smoothing * terms.mean(0)
        return mean_of((samples * losses).sum(), (samples * by_class).sum())

    def mass(self, y: Any, *, weight: Any = None, sample_weight: Any = None) -> Tensor:
        """Compute the divisor of :meth:`loss`.

        Args:
            y: The targets, as for :meth:`OntologyHead.loss`.
            weight: ``[labels]``: each label's weight.
            sample_weight: ``[...]``: each sample's weight.

        Returns:
            A scalar.
        """
        targets = _targets_alone(y, self.taxonomy).float().nan_to_num(-1)
        samples, by_class = self._weights(targets, weight, sample_weight)
        return (samples * by_class).sum()

    def probabilities(self, logits: Tensor, pooling: ParentPooling | None = None) -> Tensor:
        """Sum the probabilities of the paths through each label.

        Args:
            logits: ``[..., labels]``.
            pooling: Shrinks rare labels towards their parents first.

        Returns:
            ``[..., labels]``.
        """
        scores = self._path_scores(logits)
        change = None if pooling is None else pooling.log_ratio(lambda: self._totals(scores))
        if change is not None:
            scores = scores + change.T.index_select(0, self.last_labels)
        return self._totals(scores).reshape(logits.shape)

    def _path_scores(self, logits: Tensor) -> Tensor:
        """``[paths, samples]``."""
        steps = at_least_float32(logits).reshape(-1, logits.size(-1)).T
        return self.sum_paths(steps) if self.sum_shared is None else self.sum_shared(steps)

    def _totals(self, scores: Tensor) -> Tensor:
        # A softmax across columns would round a sample differently by its place in the batch.
        return self.sum_leaves(scores.T.softmax(1).T).T.clamp(max=1)

    def _weights(self, targets: Tensor, weight: Any, sample_weight: Any) -> tuple[Tensor, Any]:
        """Each sample's own weight (0 if nothing is known of it), and that of its class."""
        samples = (targets.amax(-1) + 1).clamp(max=1)  # This carries the NaN of bad targets.
        if sample_weight is not None:
            samples = samples * weights_for(targets, sample_weight, samples.shape, "sample_weight")
        if weight is None:
            return samples.flatten(), 1
        stops = self._stops(targets.reshape(-1, targets.size(-1)))
        by_label = weights_for(targets, weight, stops.shape[1:], "weight")
        return samples.flatten(), torch.where(stops.amax(1) > 0, (stops * by_label).sum(1), 1)

    def _hard_losses(self, scores: Tensor, log_p: Tensor, rows: Tensor, is_soft: Tensor) -> Tensor:
        """Minus the log-probability of the paths that each row of 1, 0 and -1 allows."""
        # Floats throughout, because a CPU reduces booleans several times more slowly.
        yes = (rows == 1).T.contiguous().float()
        counts = yes.sum(0)
        lacking, ruled_out = counts - self.sum_paths(yes), self.sum_paths((rows == 0).T.float())
        # "Animal" alone, with all its children at 0, can only mean some leaf below it.
        all_ruled_out = (counts > 0) & ((lacking + ruled_out).amin(0) > 0)
        is_strict = ~all_ruled_out & (yes[self.leaves].amax(0) == 0)
        faults = lacking + ruled_out * is_strict
        fewest, some_allowed = faults.min(0, keepdim=True)
        is_impossible = (fewest[0] > 0) & ~is_soft
        for sample in is_impossible.nonzero()[:1, 0].tolist() if can_read(rows) else ():
            found = self.taxonomy.decode(rows[sample] == 1)
            raise ValueError(
                f"A single-label sample lies on one path, but sample {sample} has "
                f"{found or 'no label'}. Use {option('multi_label', True)}, or -1 for what is "
                "unknown."
            )
        # The two differ by the same amount, the loss, at every allowed path.
        given = (scores - _NEVER * faults.clamp(max=1)).log_softmax(0).gather(0, some_allowed)
        return (given - log_p.gather(0, some_allowed))[0] * torch.where(is_impossible, torch.nan, 1)

    def _stops(self, rows: Tensor) -> Tensor:
        """The share of each sample whose most specific label is each label."""
        values, taxonomy = rows.clamp(min=0), self.taxonomy
        below = taxonomy.possible.sum_of_children(values)
        if taxonomy.implied is not taxonomy.possible:
            below = below.maximum(taxonomy.implied.sum_of_children(values))
        stops = (values - below).clamp(min=0)
        return mean_of(stops, stops.sum(1, keepdim=True))

    def _log_stops(self, log_p: Tensor) -> Tensor:
        """For each label, the log-probability of the paths that end there, or else that pass it."""
        passing = self.sum_leaves(log_p.exp()).clamp(min=1e-30).log()
        last = self.last_labels[:, None].expand_as(log_p)
        peak = passing.scatter_reduce(0, last, log_p, "amax", include_self=False).detach()
        ending = torch.zeros_like(peak).scatter_add(0, last, (log_p - peak.gather(0, last)).exp())
        return torch.where(ending > 0, peak + ending.clamp(min=0.5).log(), passing)


def _targets_alone(y: Any, taxonomy: Taxonomy) -> Tensor:
    """Without logits to compare with, targets are class indices if they have one dimension."""
    shape = np.shape(y)
    return as_targets(y, (*shape[: max(len(shape) - 1, 1)], len(taxonomy)), taxonomy)
