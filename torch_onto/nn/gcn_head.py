"""A classifier whose weights are computed by a graph convolutional network over its labels."""

import copy
import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.parameter import UninitializedParameter, is_lazy

from .._pyg import quiet_pyg
from ..graph import LabelGraph
from .alignment import Features, aligned_features, bind_labels, warn_of_twins
from .dense import linear
from .sparse import SparseMatrix

type Activation = str | Callable[[Tensor], Tensor] | None


class GCNLabelHead(nn.Module):
    r"""A drop-in for ``nn.Linear(in_channels, len(graph))``.

    The label features pass through layers :math:`L^{(j+1)} = f(\hat A L^{(j)} W_j)` (equation 1),
    and the last layer's rows are the classifier's weights. The paper's exact head has
    ``final_act="sigmoid", bias=False``.

    Args:
        in_channels: The input's width, or -1 to take it from the first input.
        graph: :math:`\hat A`.
        x: Label features ``[labels, channels]``, or a mapping from label to vector. Without
            them, ``x_channels`` features for each label are learned.
        hidden_channels: The width between layers.
        num_layers: The number of ``GCNConv`` layers.
        act: The activation between layers. ``"leaky_relu"`` has the paper's slope of 0.2.
        final_act: An activation on the weights, which rules out the fast order of evaluation.
        bias: Add a learned bias to each label.
        freeze: Keep a given ``x`` fixed.

    Shapes:
        ``[..., in_channels]`` to logits ``[..., labels]``.

    Example:
        >>> graph = LabelGraph.from_cooccurrence([["dog", "engine"], ["engine"], ["siren"]])
        >>> head = GCNLabelHead(16, graph)
        >>> head(torch.randn(5, 16)).shape
        torch.Size([5, 3])
        >>> head.to_linear()
        Linear(in_features=16, out_features=3, bias=True)
    """

    convs: Any
    x: Tensor
    propagated_x: Tensor | None

    def __init__(
        self,
        in_channels: int,
        graph: LabelGraph,
        x: Features | None = None,
        *,
        hidden_channels: int = 400,
        num_layers: int = 2,
        x_channels: int = 300,
        act: Activation = "leaky_relu",
        final_act: Activation = None,
        bias: bool = True,
        freeze: bool = True,
    ) -> None:
        # Here, because importing PyG takes seconds, which the default head need not wait.
        with quiet_pyg():
            from torch_geometric.nn import GCNConv

        super().__init__()
        if not isinstance(graph, LabelGraph):
            raise TypeError(
                f"graph must be a LabelGraph, but is a {type(graph).__name__}. Build one with "
                "LabelGraph.from_taxonomy, from_cooccurrence or from_data."
            )
        if min(hidden_channels, num_layers, x_channels) < 1 or in_channels == 0 or in_channels < -1:
            raise ValueError(
                f"Sizes must be positive (in_channels may be -1), but {in_channels=}, "
                f"{hidden_channels=}, {num_layers=} and {x_channels=}."
            )
        self.in_channels, self.out_channels, self.labels = in_channels, len(graph), graph.labels
        self.adjacency = SparseMatrix(graph.to_scipy())
        bind_labels(self, graph.labels)

        self.learns_x_from_nothing = x is None
        if x is None:
            features = torch.empty(len(graph), x_channels)
        else:
            features = aligned_features(x, len(graph), graph.labels, graph.names)
        if x is None or not freeze:
            self.x = nn.Parameter(features)
            self.propagated_x = None
        else:
            self.register_buffer("x", features)
            propagated = self.adjacency(features)
            self.register_buffer("propagated_x", propagated, persistent=False)
            warn_of_twins(features.cpu(), propagated.cpu(), graph.labels)

        widths = [features.size(1), *[hidden_channels] * (num_layers - 1), max(in_channels, 1)]
        with quiet_pyg():
            convs = [
                GCNConv(before, after, normalize=False, bias=False)
                for before, after in pairwise(widths)
            ]
        if in_channels == -1:
            convs[-1].lin.weight = UninitializedParameter()
        self.convs = nn.ModuleList(convs)
        self.act = _activation(act) or nn.Identity()
        self.final_act = _activation(final_act)
        self.bias = nn.Parameter(torch.empty(len(graph))) if bias else None
        self.register_load_state_dict_post_hook(GCNLabelHead._propagate_x)
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Start again. Without ``final_act``, the weights are about as large as ``nn.Linear``'s."""
        if self.learns_x_from_nothing:
            self.x.normal_(std=self.x.size(1) ** -0.5)
        if self.bias is not None:
            self.bias.zero_()
        for conv in self.convs:
            self._reset_conv(conv)

    def forward(self, h: Tensor) -> Tensor:
        if self.in_channels == -1:
            self._materialize(h.size(-1))
        if h.dim() == 0 or h.size(-1) != self.in_channels:
            raise ValueError(
                f"The head takes [..., {self.in_channels}], but the input is {list(h.shape)}."
            )
        if self.final_act is not None:
            return linear(h, self.label_weights(), self.bias)

        hidden, needs_propagation = self._last_layer_input()
        last = self.convs[-1].lin.weight
        rows = h if h.dim() == 2 else h.reshape(-1, self.in_channels)
        if not self._batch_first_is_cheaper(rows.size(0), hidden.size(1)):
            weights = linear(self.adjacency(hidden) if needs_propagation else hidden, last)
            return linear(h, weights, self.bias)
        # h (A H W)^T = (A (H (h W^T)^T))^T: one column for each sample crosses the graph.
        columns = linear(hidden, linear(rows, last.T))
        logits = (self.adjacency(columns) if needs_propagation else columns).T.contiguous()
        if self.bias is not None:
            logits = logits + self.bias.to(logits.dtype)
        return logits if h is rows else logits.view(*h.shape[:-1], self.out_channels)

    def label_weights(self) -> Tensor:
        """Run the ``GCNConv`` layers plainly, and return the weights ``[labels, in_channels]``."""
        if self.in_channels == -1:
            raise ValueError("in_channels is not known yet. Call the head on an input first.")
        edges = (self.adjacency.edge_index, self.adjacency.weight)
        hidden = self.x
        for conv in self.convs[:-1]:
            hidden = self.act(conv(hidden, *edges))
        weights = self.convs[-1](hidden, *edges)
        return weights if self.final_act is None else self.final_act(weights)

    @torch.no_grad()
    def to_linear(self) -> nn.Linear:
        """Copy the current weights into an ``nn.Linear`` that needs no graph."""
        with torch.autocast(self.x.device.type, enabled=False):
            weights = self.label_weights()
        layer = nn.Linear(self.in_channels, self.out_channels, self.bias is not None, device="meta")
        layer.weight = nn.Parameter(weights)
        if self.bias is not None:
            layer.bias = nn.Parameter(self.bias.clone())
        return layer

    def _last_layer_input(self) -> tuple[Tensor, bool]:
        """The last layer's input, and whether it has still to cross the graph."""
        hidden, needs_propagation = self.x, True
        if self.propagated_x is not None:
            hidden, needs_propagation = self.propagated_x, False
        for conv in list(self.convs)[:-1]:
            hidden = self.adjacency(hidden) if needs_propagation else hidden
            hidden = self.act(linear(hidden, conv.lin.weight))
            needs_propagation = True
        return hidden, needs_propagation

    def _batch_first_is_cheaper(self, batch: int, hidden: int) -> bool:
        if torch.compiler.is_compiling():  # A branch on the batch size would fix that size.
            return True
        labels, width = self.out_channels, self.in_channels
        return batch * hidden * (width + labels) <= labels * width * (hidden + batch)

    def _reset_conv(self, conv: Any) -> None:
        if is_lazy(conv.lin.weight):
            return
        conv.reset_parameters()
        if conv is self.convs[0]:
            # Word vectors are 1 to 10 long by source, and would scale the logits by as much.
            length = self.x.float().norm() / math.sqrt(self.out_channels)
            # A sigmoid of small values gives every label the same weights, and SGD then stalls.
            wanted = 1 if self.final_act is None else 2 * math.sqrt(self.x.size(1))
            conv.lin.weight *= wanted / torch.where(length > 0, length, 1)

    def _materialize(self, in_channels: int) -> None:
        conv = self.convs[-1]
        self.in_channels = conv.out_channels = conv.lin.out_channels = in_channels
        with torch.inference_mode(False), torch.no_grad():
            conv.lin.weight.materialize((in_channels, conv.in_channels))
            self._reset_conv(conv)

    def _propagate_x(self, *_: Any) -> None:
        if self.propagated_x is not None:
            with torch.inference_mode(False):
                self.propagated_x = self.adjacency(self.x)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        dtype = self.x.dtype
        super()._apply(fn, recurse)
        if self.x.dtype != dtype:  # A cast of the product would keep the old rounding.
            self._propagate_x()
        return self

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:
        weight = state.get(f"{prefix}convs.{len(self.convs) - 1}.lin.weight")
        if self.in_channels == -1 and weight is not None and not is_lazy(weight):
            self._materialize(len(weight))
        super()._load_from_state_dict(state, prefix, *args)

    def __repr__(self) -> str:
        sizes = f"{self.in_channels}, {self.out_channels}, num_layers={len(self.convs)}"
        return f"{type(self).__name__}({sizes})"


def _activation(act: Activation) -> Callable[[Tensor], Tensor] | None:
    from torch_geometric.nn.resolver import activation_resolver

    if act == "leaky_relu":
        return nn.LeakyReLU(0.2, inplace=True)
    return activation_resolver(act) if isinstance(act, str) else copy.deepcopy(act)
