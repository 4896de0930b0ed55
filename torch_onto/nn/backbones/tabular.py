"""A backbone for rows of numbers."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

_SOFT_LIMIT, _LEAST_WORDS = 3.0, 5.0
_MOST_SPREADS = 1e4
"""A centre further from zero than this many deviations costs float32 too many of its digits."""
_MOST_ROWS, _CELLS_AT_ONCE = 20_000, 2**24


class Standardize(nn.Module):
    r"""Centres and scales each feature, softly limits outliers, and puts NaN at the centre.

    .. math:: z = \frac{x - \mu}{\sigma}, \qquad x' = \frac{z}{\sqrt{1 + (z / 3)^2}}

    Where at least 100 features, and nine in ten, are flags or mostly zero, they are taken for word
    counts. Each row's counts are then scaled to the usual length, so that the length of a text
    has little effect.

    Args:
        in_channels: The number of features.
        offset: ``[in_channels]``, subtracted from the input in float64 and on the CPU.
            :meth:`fit` sets it if a feature, such as a Unix time, varies too little for float32.

    Shapes:
        ``[..., in_channels]`` to the same.
    """

    center: Tensor
    scale: Tensor
    word_weight: Tensor
    usual_length: Tensor

    def __init__(self, in_channels: int, offset: np.ndarray | None = None) -> None:
        super().__init__()
        # The offset is no buffer, because it must stay in float64 and off the device.
        self.in_channels, self.offset = in_channels, offset
        self.register_buffer("center", torch.zeros(in_channels))
        self.register_buffer("scale", torch.ones(in_channels))
        self.register_buffer("word_weight", torch.zeros(in_channels))
        self.register_buffer("usual_length", torch.ones(()))

    def fit(self, features: Any, rows: np.ndarray, ignored: Sequence[int] = ()) -> Self:
        """Measure the features on at most 20,000 of the training rows, evenly spread.

        Args:
            features: A dense or sparse matrix ``[samples, in_channels]``.
            rows: The indices of the training rows.
            ignored: The columns that are to come out as 0, whatever they hold.

        Returns:
            This module.
        """
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS), dtype=int)]
        features = sp.csc_array(features[rows]) if sp.issparse(features) else features[rows]
        step = max(1, _CELLS_AT_ONCE // len(rows))
        lengths = torch.full((len(rows),), _LEAST_WORDS, dtype=torch.float64)

        def blocks() -> Iterator[tuple[slice, Tensor]]:
            for start in range(0, self.in_channels, step):
                block = features[:, (own := slice(start, start + step))]
                yield own, torch.tensor(block.toarray() if sp.issparse(block) else block).double()

        offset = np.zeros(self.in_channels)
        is_ignored = torch.zeros(self.in_channels, dtype=torch.bool)
        is_ignored[list(ignored)] = True
        for own, values in blocks():
            center, spread, is_flag = _moments(values)
            is_far = (center.abs() > _MOST_SPREADS * spread) & (spread > 0) & ~is_ignored[own]
            offset[own], self.center[own] = center * is_far, center * ~is_far
            scale = torch.where(spread > 0, spread, 1)
            self.scale[own] = scale.masked_fill(is_ignored[own], torch.inf)
            self.word_weight[own] = is_flag / (2 * self.scale[own])
            lengths += (values.nan_to_num() * self.word_weight[own]).square().sum(1)
        self.offset = offset if offset.any() else None
        if self.word_weight.count_nonzero() < max(100, 0.9 * self.in_channels):
            self.word_weight.zero_()
            return self
        self.usual_length.fill_(lengths.median())
        for own, values in blocks():
            scaled = (values * (self.usual_length / lengths[:, None]).sqrt()).nanmean(0)
            self.center[own] = torch.where(self.word_weight[own] > 0, scaled, self.center[own])
        return self

    def forward(self, x: Tensor) -> Tensor:
        if self.offset is not None:
            x = (x.cpu() - torch.from_numpy(self.offset)).to(self.center.dtype)
            x = x.to(self.center.device, non_blocking=True)
        words = torch.where(x.isnan(), 0, x) * self.word_weight
        length = words.square().sum(-1, keepdim=True) + _LEAST_WORDS
        x = torch.where(self.word_weight > 0, x * (self.usual_length / length).sqrt(), x)
        z = ((x - self.center) / self.scale).clamp(-1e6, 1e6)
        z = torch.where(x.isnan(), 0, z)
        return z * (1 + (z / _SOFT_LIMIT).square()).rsqrt()

    def extra_repr(self) -> str:
        return str(self.in_channels)


def input_dtype(model: nn.Module) -> torch.dtype:
    """float64 for a model that begins by subtracting an offset, and float32 for any other."""
    while (first := next(model.children(), None)) is not None:
        model = first
    has_offset = isinstance(model, Standardize) and model.offset is not None
    return torch.float64 if has_offset else torch.float32


def _moments(values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    filled, known = values.nan_to_num(), (~values.isnan()).sum(0)
    # Words and flags: dividing by a rare one's deviation would give it too much weight.
    nonzero = (filled != 0).sum(0)
    is_flag = (2 * nonzero < known) | ((filled == 0) | (filled == 1)).all(0)
    flag_scale = (filled.square().sum(0) / nonzero).sqrt() / 2
    # One wild value must not flatten the rest.
    ranks = (known - 1).clamp(min=0) * values.new_tensor([[0.002], [0.998]])
    ordered = torch.from_numpy(np.sort(values.numpy(), axis=0))
    low, high = ordered.gather(0, torch.stack([ranks[0].ceil(), ranks[1].floor()]).long())
    values = torch.where(is_flag | (low >= high), values, values.clamp(low, high))
    center = values.nanmean(0)
    scale = torch.where(is_flag, flag_scale, (values - center).square().nanmean(0).sqrt())
    # What is left of a constant column's deviation is rounding error.
    return center.nan_to_num(), torch.where(scale > 1e-14 * center.abs(), scale, 0), is_flag


class SideBySide(nn.Module):
    """Joins the outputs of several modules, so that one head can average an ensemble."""

    def __init__(self, parts: Sequence[nn.Module]) -> None:
        super().__init__()
        self.parts = nn.ModuleList(parts)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([part(x) for part in self.parts], -1)
