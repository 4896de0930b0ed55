"""The audio paper's feed-forward ontology layer."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .._arrays import to_numpy
from .head import Head


class OntologyTransfer(Head):
    r"""Predicts one level of a taxonomy from another: probabilities in, logits out.

    .. math:: z = p\, W^\top + b

    Args:
        in_channels: The number of labels in the known level.
        out_channels: The number in the predicted level.
        edge_index: ``[2, edges]``, from input to output label. With it, only these pairs have a
            weight, so the cost is linear in the edges rather than quadratic in the labels.

    Shapes:
        ``[..., in_channels]`` to ``[..., out_channels]``.

    Example:
        >>> OntologyTransfer(23, 8)(torch.rand(5, 23)).shape
        torch.Size([5, 8])
    """

    edge_index: Tensor | None

    def __init__(self, in_channels: int, out_channels: int, *, edge_index: Any = None) -> None:
        super().__init__()
        if min(in_channels, out_channels) < 1:
            raise ValueError(
                f"A level has at least one label, but {in_channels=}, {out_channels=}."
            )
        self.in_channels, self.out_channels = in_channels, out_channels
        shape: tuple[int, ...] = (out_channels, in_channels)
        if edge_index is not None:
            edges, sizes = to_numpy(edge_index).copy(), [[in_channels], [out_channels]]
            if edges.ndim != 2 or len(edges) != 2 or ((edges < 0) | (edges >= sizes)).any():
                raise ValueError(
                    f"edge_index must be [2, edges], with sources below {in_channels} and targets "
                    f"below {out_channels}."
                )
            edge_index, shape = torch.tensor(edges, dtype=torch.long), edges.shape[1:]
        self.register_buffer("edge_index", edge_index)
        self.weight = nn.Parameter(torch.empty(shape))
        self.bias = nn.Parameter(torch.empty(out_channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weights as ``nn.Linear`` does, and set the biases to 0."""
        bound = self.in_channels**-0.5
        nn.init.uniform_(self.weight, -bound, bound)
        nn.init.zeros_(self.bias)

    @torch.no_grad()
    def reset_to_edges(self, edge_index: Any, weight: Any, bias: Any) -> None:
        """Set the weights of some pairs of labels, and those of all other pairs to 0.

        Args:
            edge_index: ``[2, edges]``. A layer that was built with edges must be given its own.
            weight: One number, or one for each edge.
            bias: One number, or one for each output label.
        """
        weight, bias = (torch.as_tensor(part, dtype=self.bias.dtype) for part in (weight, bias))
        self.bias.copy_(bias)
        if self.edge_index is None:
            self.weight.zero_().T[*edge_index] = weight.to(self.weight)
        else:
            self.weight.copy_(weight)

    def fix(self) -> None:
        """Turn the parameters into buffers, so that no optimizer changes them."""
        for name, parameter in list(self.named_parameters()):
            delattr(self, name)
            self.register_buffer(name, parameter.detach())

    def forward(self, probabilities: Tensor) -> Tensor:
        """Predict one level from the other.

        Args:
            probabilities: ``[..., in_channels]``.

        Returns:
            Logits ``[..., out_channels]``.
        """
        self._check_input(probabilities)
        if self.edge_index is None:
            return F.linear(probabilities, self.weight, self.bias)
        messages = probabilities.index_select(-1, self.edge_index[0]) * self.weight
        bias = self.bias.expand(*messages.shape[:-1], -1)
        return bias.scatter_add(-1, self.edge_index[1].expand_as(messages), messages)

    def __repr__(self) -> str:
        edges = "" if self.edge_index is None else f", edges={self.edge_index.size(1)}"
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}{edges})"
