"""The paper's feed-forward ontology layer."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class OntologyTransfer(nn.Module):
    """Predicts one level of a taxonomy from another: probabilities in, logits out.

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

    def __init__(
        self, in_channels: int, out_channels: int, *, edge_index: Tensor | None = None
    ) -> None:
        super().__init__()
        if min(in_channels, out_channels) < 1:
            raise ValueError(
                f"A level has at least one label, but {in_channels=}, {out_channels=}."
            )
        self.in_channels, self.out_channels = in_channels, out_channels
        shape: tuple[int, ...] = (out_channels, in_channels)
        if edge_index is not None:
            edge_index = torch.as_tensor(edge_index, dtype=torch.long).clone()
            sizes = edge_index.new_tensor([[in_channels], [out_channels]])
            paired = edge_index.dim() == 2 and len(edge_index) == 2
            if not paired or ((edge_index < 0) | (edge_index >= sizes)).any():
                raise ValueError(
                    f"edge_index must be [2, edges], with sources below {in_channels} and targets "
                    f"below {out_channels}."
                )
            shape = (edge_index.size(1),)
        self.register_buffer("edge_index", edge_index)
        self.weight = nn.Parameter(torch.empty(shape))
        self.bias = nn.Parameter(torch.empty(out_channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = self.in_channels**-0.5
        nn.init.uniform_(self.weight, -bound, bound)
        nn.init.zeros_(self.bias)

    @torch.no_grad()
    def reset_to_edges(self, edge_index: Tensor, weight: Tensor, bias: Tensor) -> None:
        """Start with ``weight`` on these edges and 0 elsewhere. A sparse layer takes its own."""
        self.bias.copy_(bias)
        if self.edge_index is None:
            self.weight.zero_().T[*edge_index] = weight.to(self.weight)
        else:
            self.weight.copy_(weight)

    def fix(self) -> None:
        """Turn the parameters into constants, which are neither trained nor saved."""
        for name in ("weight", "bias", "edge_index"):
            value = getattr(self, name)
            delattr(self, name)
            self.register_buffer(name, None if value is None else value.detach(), persistent=False)

    def forward(self, probabilities: Tensor) -> Tensor:
        if probabilities.dim() == 0 or probabilities.size(-1) != self.in_channels:
            raise ValueError(
                f"The transfer takes [..., {self.in_channels}], but the input is "
                f"{list(probabilities.shape)}."
            )
        if self.edge_index is None:
            return F.linear(probabilities, self.weight, self.bias)
        messages = probabilities.index_select(-1, self.edge_index[0]) * self.weight
        bias = self.bias.expand(*messages.shape[:-1], -1)
        return bias.scatter_add(-1, self.edge_index[1].expand_as(messages), messages)

    def __repr__(self) -> str:
        edges = "" if self.edge_index is None else f", edges={self.edge_index.size(1)}"
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}{edges})"
