"""The weights of the default head."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .dense import LazyLinear, Linear
from .gcn_head import GCNLabelHead


class LabelLinear(nn.Module):
    """Each label's own weights and bias, and beside them any term that a graph computes.

    Shapes:
        ``[..., in_channels]`` to logits ``[..., out_channels]``.
    """

    def __init__(
        self, in_channels: int, out_channels: int, shared: GCNLabelHead | None = None
    ) -> None:
        super().__init__()
        if in_channels < 1 and in_channels != -1:
            raise ValueError(f"in_channels must be positive or -1, but is {in_channels}.")
        self.out_channels, self.shared = out_channels, shared
        self.own = (
            LazyLinear(out_channels, bias=False)
            if in_channels == -1
            else Linear(in_channels, out_channels, bias=False)
        )
        self.bias = nn.Parameter(torch.zeros(out_channels))

    @property
    def in_channels(self) -> int:
        weight = self.own.weight
        return -1 if isinstance(weight, nn.UninitializedParameter) else weight.size(1)

    def reset_parameters(self) -> None:
        self.own.reset_parameters()
        nn.init.zeros_(self.bias)
        if self.shared is not None:
            self.shared.reset_parameters()

    def forward(self, h: Tensor) -> Tensor:
        if h.dim() == 0 or self.in_channels not in (-1, h.size(-1)):
            raise ValueError(
                f"The head takes [..., {self.in_channels}], but the input is {list(h.shape)}."
            )
        logits = self.own(h) if self.shared is None else self.own(h) + self.shared(h)
        return logits + self.bias.to(logits.dtype)


class JoinedHeads(nn.Module):
    """The chosen ``columns`` of several heads' logits, side by side.

    One wider matrix would be simpler, but a product's rounding depends on its width, and labels
    that are added must leave the others' logits exactly as they were.
    """

    columns: Tensor

    def __init__(self, parts: Sequence[nn.Module], columns: Sequence[int]) -> None:
        super().__init__()
        self.parts, self.out_channels = nn.ModuleList(parts), len(columns)
        self.register_buffer("columns", torch.as_tensor(columns))

    def reset_parameters(self) -> None:
        for part in self.parts:
            part.reset_parameters()  # type: ignore[operator]

    def forward(self, h: Tensor) -> Tensor:
        return torch.cat([part(h) for part in self.parts], -1).index_select(-1, self.columns)
