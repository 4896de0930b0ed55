"""A classifier whose weights are computed by a graph convolutional network over its labels."""

import copy
import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.parameter import UninitializedParameter, is_lazy

from .._pyg import is_pyg_convolution, pyg_layers
from ..graph import LabelGraph
from .alignment import Features, aligned_features, bind_labels, warn_of_twins
from .convolutions import BuiltLayers, ConvFactory, build_conv, run_conv
from .head import Head
from .sparse import SparseMatrix

type Activation = str | Callable[[Tensor], Tensor] | None


class GCNLabelHead(Head):
    r"""A drop-in for ``nn.Linear(in_channels, len(graph))``.

    The label features :math:`L^{(0)}` pass through graph convolutions, and the rows of the last
    layer's output are the classifier's weights:

    .. math:: L^{(j+1)} = f(\hat A L^{(j)} W_j), \qquad z = h\, L^{(J)\top} + b

    The audio paper's exact head has ``final_act="sigmoid", bias=False``. While the layers are the
    default ones and have no hooks, the same product is computed in a cheaper order.

    Args:
        in_channels: The input's width, or -1 to take it from the first input.
        graph: :math:`\hat A`.
        x: Label features ``[labels, channels]``, or a mapping from label to vector. Without
            them, ``x_channels`` features for each label are learned.
        conv: Builds each layer as ``conv(in_channels, out_channels)``: a PyG convolution, a
            ``functools.partial`` of one, or a function. By default ``GCNConv`` without a bias.
            Its ``normalize``, ``add_self_loops`` and ``concat`` are off unless the partial sets
            them. It gets the graph's weights if it takes ``edge_weight``.
        hidden_channels: The width between layers.
        num_layers: The number of layers.
        x_channels: The width of learned label features.
        act: The activation between layers. ``"leaky_relu"`` has the paper's slope of 0.2.
        final_act: An activation on the weights, which rules out the cheaper order.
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

    def __init__(
        self,
        in_channels: int,
        graph: LabelGraph,
        x: Features | None = None,
        *,
        conv: ConvFactory | None = None,
        hidden_channels: int = 400,
        num_layers: int = 2,
        x_channels: int = 300,
        act: Activation = "leaky_relu",
        final_act: Activation = None,
        bias: bool = True,
        freeze: bool = True,
    ) -> None:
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
        if isinstance(conv, nn.Module):
            raise TypeError(f"conv builds each layer, so pass the class {type(conv).__name__}.")
        self.conv = None if conv is pyg_layers().GCNConv else conv
        if in_channels == -1 and self.conv is not None:
            raise ValueError("Only GCNConv can wait for the first input. Give in_channels.")
        self.in_channels, self.out_channels, self.labels = in_channels, len(graph), graph.labels
        self.hidden_channels = hidden_channels
        self.adjacency = SparseMatrix(graph.to_scipy())
        bind_labels(self, graph.labels)

        self.learns_x_from_nothing = x is None
        if x is None:
            self.x = nn.Parameter(torch.empty(len(graph), x_channels))
        else:
            features = aligned_features(x, len(graph), graph.labels, graph.names)
            if freeze:
                warn_of_twins(features, graph)
            features = features.to(torch.get_default_device())
            self.x = nn.Buffer(features) if freeze else nn.Parameter(features)

        widths = [self.x.size(1), *[hidden_channels] * (num_layers - 1), max(in_channels, 1)]
        self.convs = nn.ModuleList(build_conv(self.conv, *sizes) for sizes in pairwise(widths))
        if in_channels == -1:
            self.convs[-1].lin.weight = UninitializedParameter()
            self.register_load_state_dict_pre_hook(GCNLabelHead._take_stored_width)
        self._built = BuiltLayers(self.convs)
        self.act = _activation(act) or nn.Identity()
        self.final_act = _activation(final_act)
        self.bias = nn.Parameter(torch.empty(len(graph))) if bias else None
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Draw the weights again. By default they give logits about as large as ``nn.Linear``'s."""
        if self.learns_x_from_nothing:
            self.x.normal_(std=self.x.size(1) ** -0.5)
        if self.bias is not None:
            self.bias.zero_()
        for conv in self.convs:
            self._reset_conv(conv)

    def forward(self, h: Tensor) -> Tensor:
        """Score every label.

        Args:
            h: ``[..., in_channels]``.

        Returns:
            Logits ``[..., labels]``.
        """
        self._check_input(h)
        if self.in_channels == -1:
            self._materialize(h.size(-1))
        if self.conv is None and self.final_act is None and self._built.are_plain(self.convs):
            return self._in_cheaper_order(h)
        return F.linear(h, self.label_weights(), self.bias)

    def label_weights(self) -> Tensor:
        """Run the layers on the label features.

        Returns:
            The classifier's weights, ``[labels, in_channels]``.
        """
        if self.in_channels == -1:
            raise ValueError("in_channels is not known yet. Call the head on an input first.")
        edges, weights = (self.adjacency.edge_index, self.adjacency.weight), self.x
        for depth, conv in enumerate(self.convs):
            # A copy, since the activation may work in place on an output that a hook has kept.
            weights = run_conv(conv, self.act(weights.clone()) if depth else weights, *edges)
        if weights.size(1) != self.in_channels:
            raise ValueError(
                f"The last layer must give {self.in_channels} channels, but gives "
                f"{weights.size(1)}. With several attention heads, pass concat=False."
            )
        return weights if self.final_act is None else self.final_act(weights)

    @torch.no_grad()
    def to_linear(self) -> nn.Linear:
        """Copy the current weights into a layer that needs no graph.

        Returns:
            An independent ``nn.Linear`` that gives the same logits.
        """
        with torch.autocast(self.x.device.type, enabled=False):
            weights = self.label_weights()
        layer = nn.Linear(self.in_channels, self.out_channels, self.bias is not None, device="meta")
        layer.weight = nn.Parameter(weights)
        if self.bias is not None:
            layer.bias = nn.Parameter(self.bias.clone())
        return layer

    def saved_arguments(self) -> dict[str, Any] | None:
        """Return the arguments that build the head again, or ``None`` if no file can hold them."""
        if not (
            self._built.are(self.convs) and (self.conv is None or is_pyg_convolution(self.conv))
        ):
            return None
        plain = ("in_channels", "conv", "hidden_channels", "act", "final_act")
        return {name: getattr(self, name) for name in plain} | {
            "graph": LabelGraph(self.adjacency.to_scipy(), labels=self.labels),
            "x": None if self.learns_x_from_nothing else self.x,
            "num_layers": len(self.convs),
            "x_channels": self.x.size(1),
            "bias": self.bias is not None,
            "freeze": not isinstance(self.x, nn.Parameter),
        }

    def _in_cheaper_order(self, h: Tensor) -> Tensor:
        *weights, last = [conv.lin.weight for conv in self.convs]
        hidden = self.x
        for weight in weights:
            hidden = self.act(F.linear(self.adjacency(hidden), weight))
        rows = h.reshape(-1, self.in_channels)
        if not self._batch_first_is_cheaper(rows.size(0), hidden.size(1)):
            return F.linear(h, F.linear(self.adjacency(hidden), last), self.bias)
        # h (A H W)^T = (A (H (h W^T)^T))^T: one column for each sample crosses the graph.
        logits = self.adjacency(F.linear(hidden, rows @ last)).T.contiguous()
        if self.bias is not None:
            logits = logits + self.bias.to(logits.dtype)
        return logits.view(*h.shape[:-1], self.out_channels)

    def _batch_first_is_cheaper(self, batch: int, hidden: int) -> bool:
        if torch.compiler.is_compiling():  # A branch on the batch size would fix that size.
            return True
        labels, width = self.out_channels, self.in_channels
        return batch * hidden * (width + labels) <= labels * width * (hidden + batch)

    def _reset_conv(self, conv: Any) -> None:
        if any(map(is_lazy, conv.parameters())):
            return
        conv.reset_parameters()
        if conv is self.convs[0] and isinstance(conv, pyg_layers().GCNConv):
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

    def _take_stored_width(self, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
        weight = state.get(f"{prefix}convs.{len(self.convs) - 1}.lin.weight")
        if self.in_channels == -1 and weight is not None and not is_lazy(weight):
            self._materialize(len(weight))

    def __repr__(self) -> str:
        sizes = f"{self.in_channels}, {self.out_channels}, num_layers={len(self.convs)}"
        return f"{type(self).__name__}({sizes})"


def _activation(act: Activation) -> Callable[[Tensor], Tensor] | None:
    from torch_geometric.nn.resolver import activation_resolver

    if act == "leaky_relu":
        return nn.LeakyReLU(0.2, inplace=True)
    return activation_resolver(act) if isinstance(act, str) else copy.deepcopy(act)
