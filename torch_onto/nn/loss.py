"""The multi-label loss, and how every loss reads its targets.

A training step must not wait for its device. So bad targets raise an error where they can be read
at no cost, which is on the CPU outside compilation. Elsewhere they make the loss NaN.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .._arrays import ENOUGH_ROWS, UNKNOWN, check_negatives, plus_minus_rows, to_numpy
from ..taxonomy import Taxonomy

_ROUNDING = 1e-5
"""By how much a mixture of targets may exceed 1."""


def masked_bce(
    logits: Tensor,
    y: Any,
    *,
    weight: Any = None,
    sample_weight: Any = None,
    pos_weight: Any = None,
    label_smoothing: float = 0.0,
) -> Tensor:
    r"""Compute binary cross entropy, averaged over the targets that are known.

    .. math:: \frac{\sum_{i,c} s_i w_c\, \mathrm{BCE}(z_{ic}, y_{ic})}{\sum_{i,c} s_i w_c}

    Both sums skip targets of -1 or NaN. Without any other target, the loss is 0.

    Args:
        logits: :math:`z`, of shape ``[..., labels]``.
        y: Targets from 0 to 1 of the same shape, or integer class indices ``[...]``.
        weight: :math:`w`, of shape ``[labels]``.
        sample_weight: :math:`s`, of shape ``[...]``.
        pos_weight: ``[labels]``: a factor on the positive term, as in ``nn.BCEWithLogitsLoss``.
        label_smoothing: The share of each target that is replaced by 0.5.

    Returns:
        The mean loss, a scalar in at least float32.

    Example:
        >>> masked_bce(torch.tensor([[0.0, 9.0]]), torch.tensor([[1, -1]]))
        tensor(0.6931)
    """
    check_smoothing(label_smoothing)
    logits = at_least_float32(logits)
    targets = checked_targets(as_targets(y, logits.shape), needs_negatives=True)
    targets = moved(targets, logits)
    weights = known_weights(targets, weight, sample_weight)
    targets = targets.clamp(min=0)
    if label_smoothing:
        targets = targets * (1 - label_smoothing) + label_smoothing / 2
    if pos_weight is not None:
        pos_weight = weights_for(logits, pos_weight, logits.shape[-1:], "pos_weight")
    return weighted_bce(logits, targets, weights, pos_weight)


def weighted_bce(
    logits: Tensor, targets: Tensor, weights: Tensor, pos_weight: Tensor | None = None
) -> Tensor:
    """The weighted mean over the targets, summed over any dimensions that only the logits have."""
    total = F.binary_cross_entropy_with_logits(
        logits, targets.expand_as(logits), weights, reduction="sum", pos_weight=pos_weight
    )
    return mean_of(total, weights.sum())


def known_mass(y: Any, *, weight: Any = None, sample_weight: Any = None) -> Tensor:
    """What :func:`masked_bce` divides by, or for class indices a fixed multiple of that."""
    y = as_tensor(y).float()
    if y.dim() == 1:
        y = y[:, None].expand(-1, 1 if weight is None else len(weight))
    return known_weights(y, weight, sample_weight).sum()


def known_weights(targets: Tensor, weight: Any, sample_weight: Any) -> Tensor:
    weights = (targets >= 0).to(targets.dtype)
    if weight is not None:
        weights = weights * weights_for(targets, weight, targets.shape[-1:], "weight")
    if sample_weight is not None:
        rows = weights_for(targets, sample_weight, targets.shape[:-1], "sample_weight")
        weights = weights * rows[..., None]
    return weights


def as_targets(y: Any, shape: Sequence[int], taxonomy: Taxonomy | None = None) -> Tensor:
    """A matrix of this shape from a matrix, class indices or a frame, on the device of ``y``."""
    if taxonomy is not None and hasattr(y, "columns"):
        y = taxonomy.align(y) if len(y.columns) == len(taxonomy) else taxonomy.encode(y)
    y = as_tensor(y)
    if y.shape == tuple(shape[:-1]) and not (y.is_floating_point() or y.dtype == torch.bool):
        return _from_indices(y, shape[-1], taxonomy)
    if y.shape != tuple(shape):
        raise ValueError(
            f"The logits are {list(shape)}, but the targets are {list(y.shape)}. Give a column for "
            "each label (see Taxonomy.encode), or one integer class index for each sample."
        )
    return y


def _from_indices(indices: Tensor, width: int, taxonomy: Taxonomy | None) -> Tensor:
    indices = indices.long()[..., None]
    if can_read(indices) and (indices >= width).any():
        raise ValueError(f"A class index must be below {width}, but one is {int(indices.max())}.")
    targets = (indices == torch.arange(width, device=indices.device)).float()
    if taxonomy is not None:
        own, targets = targets, taxonomy.implied.raised(targets)
        if taxonomy.implied is not taxonomy.possible:
            targets = targets.masked_fill(taxonomy.possible.raised(own) > targets, UNKNOWN)
    return targets.masked_fill(indices < 0, UNKNOWN).masked_fill(indices >= width, torch.inf)


def checked_targets(y: Tensor, *, needs_negatives: bool) -> Tensor:
    """Floats with -1 for what is unknown. Bad targets raise an error, or else all become NaN."""
    y = at_least_float32(y)
    if can_read(y) and (y.numel() == 0 or (y.min() >= 0 and y.max() <= 1)):
        return y
    rows = y.reshape(-1, y.size(-1))
    is_invalid = (y > 1 + _ROUNDING) | ((y < 0) & (y != UNKNOWN))
    if not can_read(y):
        is_bad = is_invalid.any()
        if needs_negatives:
            is_bad = is_bad | (plus_minus_rows(rows) >= ENOUGH_ROWS)
        return y.nan_to_num(UNKNOWN).masked_fill(is_bad, torch.nan)
    for cell in is_invalid.nonzero()[:1].tolist():
        raise ValueError(
            f"Targets must be from 0 (absent) to 1 (present), or -1 or NaN (unknown), but y{cell} "
            f"is {y[*cell]:g}. To mix targets, mark the unknown ones with NaN."
        )
    if needs_negatives:
        check_negatives(to_numpy(rows))
    return y.nan_to_num(UNKNOWN)


def weights_for(like: Tensor, weights: Any, shape: Sequence[int], name: str) -> Tensor:
    weights = as_tensor(weights)
    if weights.shape != tuple(shape):
        raise ValueError(f"{name} must have shape {list(shape)}, but has {list(weights.shape)}.")
    return moved(weights, like)


def check_smoothing(share: float) -> None:
    if not 0 <= share <= 1:
        raise ValueError(f"label_smoothing must be from 0 to 1, but is {share}.")


def mean_of(total: Tensor, mass: Tensor) -> Tensor:
    return total / torch.where(mass > 0, mass, 1)


def can_read(values: Tensor) -> bool:
    """Whether Python may branch on these values without stalling a device or a compiler."""
    return values.is_cpu and not torch.compiler.is_compiling()


def as_tensor(values: Any) -> Tensor:
    if isinstance(values, Tensor):
        return values.to_dense()
    return torch.from_numpy(np.array(to_numpy(values)))


def moved(values: Tensor, like: Tensor) -> Tensor:
    """The cast comes first, because some devices have no float64."""
    return values.to(like.dtype).to(like.device, non_blocking=values.is_cpu)


def at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))
