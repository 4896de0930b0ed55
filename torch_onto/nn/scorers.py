"""Modules that score labels, for ``OntologyHead(head=...)``."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..graph import LabelGraph
from ..taxonomy import Taxonomy
from .alignment import Features, aligned_features, check_labels
from .gcn_head import GCNLabelHead
from .head import Head, input_width

type HeadFactory = Callable[[int, LabelGraph, Tensor | None], nn.Module]
type Graphs = LabelGraph | Sequence[LabelGraph]


class LabelLinear(Head):
    r"""The default scorer: each label's own weights and bias, plus an optional shared term.

    .. math:: z = h W^\top + \mathrm{shared}(h) + b

    Args:
        in_channels: The input's width, or -1 to take it from the first input.
        out_channels: The number of labels.
        shared: A module whose logits are added, such as a :class:`GCNLabelHead`.

    Shapes:
        ``[..., in_channels]`` to logits ``[..., out_channels]``.
    """

    def __init__(self, in_channels: int, out_channels: int, shared: Any = None) -> None:
        super().__init__()
        if in_channels < 1 and in_channels != -1:
            raise ValueError(f"in_channels must be positive or -1, but is {in_channels}.")
        self.out_channels, self.shared = out_channels, shared
        self.own = (
            nn.LazyLinear(out_channels, bias=False)
            if in_channels == -1
            else nn.Linear(in_channels, out_channels, bias=False)
        )
        self.bias = nn.Parameter(torch.zeros(out_channels))

    @property
    def in_channels(self) -> int:  # type: ignore[override]
        """The input's width, or -1 while it is not known."""
        weight = self.own.weight
        return -1 if isinstance(weight, nn.UninitializedParameter) else weight.size(1)

    def reset_parameters(self) -> None:
        """Draw the weights again, and set the biases to 0."""
        self.own.reset_parameters()
        nn.init.zeros_(self.bias)
        if self.shared is not None:
            self.shared.reset_parameters()

    def forward(self, h: Tensor) -> Tensor:
        """Score every label.

        Args:
            h: ``[..., in_channels]``.

        Returns:
            Logits ``[..., out_channels]``.
        """
        self._check_input(h)
        logits = self.own(h) if self.shared is None else self.own(h) + self.shared(h)
        return logits + self.bias.to(logits.dtype)


class JoinedHeads(Head):
    """The chosen ``columns`` of several modules' logits, side by side.

    One wider matrix would be simpler, but a product's rounding depends on its width, and labels
    that are added must leave the others' logits exactly as they were.
    """

    parts: Any
    columns: Tensor

    def __init__(self, parts: Sequence[nn.Module], columns: Any) -> None:
        super().__init__()
        self.parts, self.out_channels = nn.ModuleList(parts), len(columns)
        self.register_buffer("columns", torch.as_tensor(columns))

    @property
    def in_channels(self) -> int:  # type: ignore[override]
        """The input's width, or -1 while it is not known."""
        return input_width(self.parts[0])

    def reset_parameters(self) -> None:
        """Reset every part."""
        for part in self.parts:
            part.reset_parameters()

    def forward(self, h: Tensor) -> Tensor:
        """Map ``h`` of shape ``[..., in_channels]`` to logits ``[..., out_channels]``."""
        return torch.cat([part(h) for part in self.parts], -1).index_select(-1, self.columns)


class PerLevel(JoinedHeads):
    """Scores each level of a taxonomy with a module of its own, as the audio paper does.

    Args:
        taxonomy: The labels.
        parts: One module for each of ``taxonomy.levels``, from the roots down.

    Shapes:
        ``[..., in_channels]`` to logits ``[..., labels]``, in the taxonomy's order.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
        >>> PerLevel(tax, [nn.Linear(8, 1), nn.Linear(8, 2)])(torch.randn(4, 8)).shape
        torch.Size([4, 3])
    """

    def __init__(self, taxonomy: Taxonomy, parts: Sequence[nn.Module]) -> None:
        check_labels(parts, taxonomy, taxonomy.levels, "module")
        super().__init__(parts, taxonomy.depths.argsort(kind="stable").argsort())
        self.taxonomy = taxonomy


def paper_head(in_channels: int, graph: LabelGraph, x: Tensor | None) -> GCNLabelHead:
    """Build the audio paper's GCN, whose weights pass through a sigmoid and which has no bias.

    Args:
        in_channels: The input's width.
        graph: The graph over the labels.
        x: Label features ``[labels, channels]``, or ``None`` to learn them.

    Returns:
        ``GCNLabelHead(in_channels, graph, x, final_act="sigmoid", bias=False)``.
    """
    return GCNLabelHead(in_channels, graph, x, final_act="sigmoid", bias=False)


def linear_head(in_channels: int, graph: LabelGraph, x: Tensor | None) -> nn.Linear:
    """Build the baseline that ignores the graph.

    Args:
        in_channels: The input's width, or -1 to take it from the first input.
        graph: Gives the number of labels.
        x: Ignored.

    Returns:
        An ``nn.Linear`` with an output for each label.
    """
    return nn.LazyLinear(len(graph)) if in_channels == -1 else nn.Linear(in_channels, len(graph))


def build_scorer(
    in_channels: int,
    taxonomy: Taxonomy,
    graph: Graphs | None,
    x: Features | None,
    build: HeadFactory | None,
) -> nn.Module:
    """The scorer that ``OntologyHead``'s ``graph``, ``x`` and ``head`` describe."""
    if build is None and graph is None and x is None:
        return LabelLinear(in_channels, len(taxonomy))
    graph = LabelGraph.from_taxonomy(taxonomy) if graph is None else graph
    graphs = list(graph) if isinstance(graph, Sequence) else [graph]
    if not all(isinstance(part, LabelGraph) for part in graphs):
        raise TypeError(
            f"graph must be a LabelGraph or a list of them, not {type(graph).__name__}."
        )
    groups = taxonomy.levels if isinstance(graph, Sequence) else [list(range(len(taxonomy)))]
    check_labels(graphs, taxonomy, groups, "graph")
    if x is not None:
        x = aligned_features(x, len(taxonomy), taxonomy.labels, taxonomy.names)
    parts = [
        (build or _own_and_gcn)(in_channels, part, None if x is None else x[columns])
        for part, columns in zip(graphs, groups, strict=True)
    ]
    return as_scorer(parts, taxonomy)


def as_scorer(built: Any, taxonomy: Taxonomy) -> nn.Module:
    """A module for all labels, from one, a list of one, or a list with one for each level."""
    parts = list(built) if isinstance(built, Sequence | nn.ModuleList) else [built]
    if len(parts) != 1:
        return PerLevel(taxonomy, parts)
    check_labels(parts, taxonomy, [range(len(taxonomy))], "module")
    return parts[0]


def _own_and_gcn(in_channels: int, graph: LabelGraph, x: Tensor | None) -> LabelLinear:
    return LabelLinear(in_channels, len(graph), GCNLabelHead(in_channels, graph, x, bias=False))
