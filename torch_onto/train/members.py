"""An ensemble's networks while they train: stacked, so that one step serves them all.

Activations are ``[members, channels, samples]``. A layer is then one batched product, and batch
normalization sees each member's channels side by side without a copy.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from ..nn import OntologyHead
from ..nn.backbones.tabular import SideBySide
from ..nn.loss import known_mass, known_weights, weighted_bce
from .leaks import copy_numbers

_HEAD_START = 0.3


@dataclass(frozen=True)
class MlpShape:
    """A multilayer perceptron, and how it is trained."""

    depth: int
    width: int
    input_dropout: float
    dropout: float
    weight_decay: float
    tanh: bool = False
    batch_norm: bool = False
    lr: float = 4e-3
    length: float = 1
    """Of its training, beside the others'."""


class StackedMlps(nn.Module):
    """``[samples, in_channels]`` to ``[members, width, samples]``. Each has its own dropout."""

    def __init__(self, shape: MlpShape, in_channels: int, members: int) -> None:
        super().__init__()
        self.shape, self.members = shape, members
        sizes = pairwise([in_channels, *[shape.width] * shape.depth])
        self.linears: Any = nn.ModuleList(_StackedLinear(members, *own) for own in sizes)
        norm = nn.BatchNorm1d if shape.batch_norm else nn.Identity
        self.norms: Any = nn.ModuleList(norm(members * shape.width) for _ in self.linears)
        self.act = nn.Tanh() if shape.tanh else nn.GELU()

    def forward(self, x: Tensor) -> Tensor:
        x = self._dropout(x.T.contiguous().expand(self.members, -1, -1), self.shape.input_dropout)
        for linear, norm in zip(self.linears, self.norms, strict=True):
            x = linear(x)
            x = norm(x.view(1, -1, x.size(2))).view_as(x)
            x = self._dropout(self.act(x), self.shape.dropout)
        return x

    @torch.no_grad()
    def unstacked(self) -> SideBySide:
        """Ordinary layers, with the batch normalization in their weights."""
        networks = [nn.Sequential() for _ in range(self.members)]
        for linear, norm in zip(self.linears, self.norms, strict=True):
            weight, bias = linear.weight.flatten(0, 1), linear.bias
            if self.shape.batch_norm:
                moments = norm.running_mean, norm.running_var, norm.eps
                weight, bias = nn.utils.fuse_linear_bn_weights(
                    weight, bias, *moments, norm.weight, norm.bias
                )
            parts = (own.split(self.shape.width) for own in (weight, bias))
            for network, own_weight, own_bias in zip(networks, *parts, strict=True):
                layer = nn.Linear(weight.size(1), self.shape.width)
                layer.load_state_dict({"weight": own_weight, "bias": own_bias})
                network.extend([layer, type(self.act)()])
        return SideBySide(networks)

    def _dropout(self, x: Tensor, p: float) -> Tensor:
        """A CPU spends up to a third of a step on a mask, unless it draws bytes."""
        if not (self.training and p and x.is_cpu):
            return nn.functional.dropout(x, p, self.training)
        words = torch.empty(x.numel() // 8 + 1, dtype=torch.long).random_(-(2**63), None)
        dropped = round(p * 256)
        kept = words.view(torch.uint8)[: x.numel()].view(x.shape).ge_(dropped)
        return x * kept.to(x.dtype).mul_(256 / (256 - dropped))


class StackedHeads(nn.Module):
    """Each member's logits, ``[samples, members, scored]``, and the sum of the members' losses.

    Independent labels with the same targets learn the same weights, so only one of them is scored,
    and counts for all. In a deep ontology that saves over a third of the work.

    Args:
        head: The one over all the members' features. It gives the likelihood and the first biases.
        targets: Those of the training rows.
        members: How many.
    """

    def __init__(self, head: OntologyHead, targets: sp.csr_array, members: int) -> None:
        super().__init__()
        self.multi_label, labels = head.multi_label, np.arange(head.out_channels)
        self.likelihood: Any = head.likelihood
        #: For each label, its place among ``scored``.
        self.places = copy_numbers(targets.T) if self.multi_label else labels
        self.scored = np.unique(self.places, return_index=True)[1]
        self.linear = _StackedLinear(members, head.in_channels // members, len(self.scored))
        self.linear.weight.detach().mul_(_HEAD_START)
        self.linear.bias.detach().copy_(head.scorer.bias.detach()[self.scored].repeat(members))
        weights = np.bincount(self.places, getattr(self.likelihood, "weight", None))
        self.weight = nn.Buffer(torch.tensor(weights, dtype=torch.float32))

    def forward(self, h: Tensor) -> Tensor:
        return self.linear(h).permute(2, 0, 1)

    def loss(self, logits: Tensor, y: Tensor, sample_weight: Tensor | None = None) -> Tensor:
        # Both sides lie alike in memory, or else every step on them is several times slower.
        members, y = logits.size(1), y.T.contiguous().T
        if self.multi_label:
            logits, weights = logits.transpose(0, 1), known_weights(y, self.weight, sample_weight)
            return weighted_bce(logits, y.clamp(min=0), weights)
        logits, y = logits.permute(2, 1, 0).flatten(1).T, y.T.repeat(1, members).T
        sample_weight = None if sample_weight is None else sample_weight.repeat(members)
        return members * self.likelihood.loss(logits, y, sample_weight=sample_weight)

    def loss_mass(self, y: Tensor, **weights: Any) -> Tensor:
        if self.multi_label:
            return known_mass(y, weight=self.weight, **weights)
        return self.likelihood.mass(y, **weights)

    @torch.no_grad()
    def averaged(self) -> dict[str, Tensor]:
        """The state of a ``LabelLinear`` that takes the joined features, and gives the mean."""
        weight, members = self.linear.weight[:, self.places], len(self.linear.weight)
        bias = self.linear.bias.view(members, -1).mean(0)[self.places]
        return {"own.weight": torch.cat(list(weight), 1) / members, "bias": bias}


class _StackedLinear(nn.Module):
    def __init__(self, members: int, in_channels: int, out_channels: int) -> None:
        super().__init__()
        # The biases are flat, because weight decay spares only parameters of one dimension.
        self.bias = nn.Parameter(torch.empty(members * out_channels))
        self.weight = nn.Parameter(torch.empty(members, out_channels, in_channels))
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -(in_channels**-0.5), in_channels**-0.5)  # As nn.Linear's.

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias.view(len(x), -1, 1), self.weight, x)
