"""A backbone for rows of numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from ..dense import Linear

_SOFT_LIMIT, _LEAST_WORDS = 3.0, 5.0
_MOST_ROWS, _CELLS_AT_ONCE = 20_000, 2**24


class Standardize(nn.Module):
    """Centres and scales each feature, softly limits outliers, and puts NaN at the centre.

    Where at least 100 features, and nine in ten, are flags or mostly zero, they are taken for
    words. Each row's words are then scaled to the usual length, so that a long text does not shout.
    """

    center: Tensor
    scale: Tensor
    word_weight: Tensor
    usual_length: Tensor

    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.register_buffer("center", torch.zeros(in_channels))
        self.register_buffer("scale", torch.ones(in_channels))
        self.register_buffer("word_weight", torch.zeros(in_channels))
        self.register_buffer("usual_length", torch.ones(()))

    def fit(self, features: Any, rows: np.ndarray) -> Self:
        """Measure the training rows of a dense or sparse matrix: at most 20,000, evenly spread."""
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS), dtype=int)]
        features = sp.csc_array(features[rows]) if sp.issparse(features) else features[rows]
        step = max(1, _CELLS_AT_ONCE // len(rows))
        lengths = torch.full((len(rows),), _LEAST_WORDS, dtype=torch.float64)

        def blocks() -> Iterator[tuple[slice, Tensor]]:
            for start in range(0, self.in_channels, step):
                block = features[:, (own := slice(start, start + step))]
                yield own, torch.tensor(block.toarray() if sp.issparse(block) else block).double()

        for own, values in blocks():
            self.center[own], self.scale[own], is_flag = _moments(values)
            self.word_weight[own] = is_flag / (2 * self.scale[own])
            lengths += (values.nan_to_num() * self.word_weight[own]).square().sum(1)
        if self.word_weight.count_nonzero() < max(100, 0.9 * self.in_channels):
            self.word_weight.zero_()
            return self
        self.usual_length.fill_(lengths.median())
        for own, values in blocks():
            scaled = (values * (self.usual_length / lengths[:, None]).sqrt()).nanmean(0)
            self.center[own] = torch.where(self.word_weight[own] > 0, scaled, self.center[own])
        return self

    def forward(self, x: Tensor) -> Tensor:
        words = torch.where(x.isnan(), 0, x) * self.word_weight
        length = words.square().sum(-1, keepdim=True) + _LEAST_WORDS
        x = torch.where(self.word_weight > 0, x * (self.usual_length / length).sqrt(), x)
        z = ((x - self.center) / self.scale).clamp(-1e6, 1e6)
        z = torch.where(x.isnan(), 0, z)
        return z * (1 + (z / _SOFT_LIMIT).square()).rsqrt()

    def extra_repr(self) -> str:
        return str(self.in_channels)


def _moments(values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    filled, known = values.nan_to_num(), (~values.isnan()).sum(0)
    # Words and flags: dividing by a rare one's deviation would make it shout.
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
    scale = torch.where(scale > 1e-7 * center.abs(), scale, 1).nan_to_num(1)
    return center.nan_to_num(), scale, is_flag


class ByteDropout(nn.Dropout):
    """Dropout whose rate is a multiple of 1/256. On a CPU its mask is several times cheaper."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu) or torch.compiler.is_compiling():
            return super().forward(x)
        words = torch.empty(x.numel() // 8 + 1, dtype=torch.long).random_(-(2**63), None)
        dropped = round(self.p * 256)
        kept = words.view(torch.uint8)[: x.numel()].view(x.shape).ge_(dropped)
        return x * kept.to(x.dtype).mul_(256 / (256 - dropped))


@dataclass(frozen=True)
class MlpShape:
    """A multilayer perceptron, and how hard it is held back."""

    depth: int
    width: int
    input_dropout: float
    dropout: float
    weight_decay: float
    tanh: bool = False
    batch_norm: bool = False

    def build(self, in_channels: int) -> nn.Sequential:
        layers: list[nn.Module] = [ByteDropout(self.input_dropout)]
        for before, after in pairwise([in_channels, *[self.width] * self.depth]):
            layers.append(Linear(before, after))
            layers += [nn.BatchNorm1d(after)] if self.batch_norm else []
            layers += [nn.Tanh() if self.tanh else nn.GELU(), ByteDropout(self.dropout)]
        return nn.Sequential(*layers)


class SideBySide(nn.Module):
    """Joins the outputs of several modules, so that one head can average an ensemble."""

    def __init__(self, parts: Sequence[nn.Module]) -> None:
        super().__init__()
        self.parts = nn.ModuleList(parts)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([part(x) for part in self.parts], -1)
