"""The loss of any multi-label head."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .._arrays import split_targets


def masked_bce(logits: Tensor, y: Tensor, *, weight: Tensor | None = None) -> Tensor:
    """Binary cross entropy, averaged over the targets that are known (not -1 or NaN).

    ``weight`` is ``[labels]``: each label's weight in that average.

    Example:
        >>> masked_bce(torch.tensor([[0.0, 9.0]]), torch.tensor([[1, -1]]))
        tensor(0.6931)
    """
    check_same_shape(logits, y)
    present, known = split_targets(y)
    logits = at_least_float32(logits)
    weights = known.to(logits.dtype) if weight is None else known * weight.to(logits.dtype)
    total = F.binary_cross_entropy_with_logits(
        logits, present.to(logits.dtype), weights, reduction="sum"
    )
    count = weights.sum()
    return total / torch.where(count > 0, count, 1)


def known_mass(y: Tensor, weight: Tensor | None = None) -> Tensor:
    """What :func:`masked_bce` divides by, and so how much a batch counts beside another."""
    known = split_targets(y)[1]
    return known.sum() if weight is None else (known * weight).sum()


def check_same_shape(logits: Tensor, y: Tensor) -> None:
    if logits.shape != y.shape:
        raise ValueError(
            f"The logits are {list(logits.shape)}, but the targets are {list(y.shape)}. "
            "Targets need a column for each label: see Taxonomy.encode."
        )


def at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))
