"""Label heads and transfers for every level of a taxonomy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import LabelGraph
from ..taxonomy import Taxonomy
from .alignment import Features, aligned_features, bind_labels, check_same_labels
from .gcn_head import GCNLabelHead
from .likelihood import MultiLabel, SingleLabel
from .transfer import OntologyTransfer

HeadFactory = Callable[[int, LabelGraph, Tensor | None], nn.Module]

MAX_DENSE_TRANSFER = 2**14
"""Levels with more pairs of labels than this transfer along taxonomy edges only."""
_SURE_LOGIT = 4.0


class OntologyHead(nn.Module):
    """A drop-in for ``nn.Linear(in_channels, len(taxonomy))`` that knows the hierarchy.

    Each label is predicted directly from the input, and by transfer from the levels next to its
    own. ``head(h)`` blends the two; ``head(h, level=k)`` is one of the paper's training steps.

    Args:
        in_channels: The input's width, or -1 to take it from the first input.
        taxonomy: The labels. Level 0 holds its roots.
        graph: One graph over all labels (by default the taxonomy's edges, both ways), or a list
            with one for each level, as from :meth:`LabelGraph.per_level`.
        x: Features of all labels, as for :class:`GCNLabelHead`. Without them, learned.
        head: Builds the module for one graph, as ``head(in_channels, graph, x)``.
        transfer: Put an :class:`OntologyTransfer` each way between neighbouring levels.
        transfer_share: The transfers' share of the blended logits.
        multi_label: Whether a sample has any number of labels, or exactly one leaf.
        level_weights: The weight of each level's mean loss. By default every label counts equally.

    Shapes:
        ``[..., in_channels]`` to logits ``[..., len(taxonomy)]``.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
        >>> head = OntologyHead(16, tax)
        >>> logits = head(torch.randn(2, 16))
        >>> head.loss(logits, tax.encode([["dog"], ["cat", "car"]])).backward()
        >>> head.probabilities(logits).shape
        torch.Size([2, 5])
    """

    heads: Any
    down: Any
    up: Any
    by_level: Tensor
    by_label: Tensor
    blend: Tensor

    def __init__(
        self,
        in_channels: int,
        taxonomy: Taxonomy,
        *,
        graph: LabelGraph | Sequence[LabelGraph] | None = None,
        x: Features | None = None,
        head: HeadFactory = GCNLabelHead,
        transfer: bool = True,
        transfer_share: float = 0.25,
        multi_label: bool = True,
        level_weights: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(taxonomy, Taxonomy):
            raise TypeError(f"taxonomy must be a Taxonomy, but is a {type(taxonomy).__name__}.")
        if not 0 <= transfer_share < 1:
            raise ValueError(f"transfer_share must be from 0 to below 1, but is {transfer_share}.")
        levels = taxonomy.levels
        self.taxonomy, self.out_channels, self._in_channels = taxonomy, len(taxonomy), in_channels
        self.level_sizes = [len(level) for level in levels]
        bind_labels(self, taxonomy.labels)
        self.register_buffer("by_level", torch.from_numpy(np.concatenate(levels)))
        self.register_buffer("by_label", self.by_level.argsort())

        if x is not None:
            x = aligned_features(x, len(taxonomy), taxonomy.labels, taxonomy.names)
        self.heads = nn.ModuleList(
            head(in_channels, part, None if x is None else x[columns])
            for part, columns in _graphs_with_columns(graph, taxonomy)
        )

        edges = _edges_between_levels(taxonomy, self.by_label.numpy()) if transfer else []
        sizes = self.level_sizes
        self.down = nn.ModuleList(_transfer(sizes[k], sizes[k + 1], e) for k, e in enumerate(edges))
        self.up = nn.ModuleList(
            _transfer(sizes[k + 1], sizes[k], e.flip(0)) for k, e in enumerate(edges)
        )
        self._level_edges = edges
        self._reset_transfers()
        self.register_buffer("blend", _blend_weights(sizes, edges, transfer_share))

        weights = None if level_weights is None else list(level_weights)
        if weights and not (len(weights) == len(levels) and min(weights) >= 0 < sum(weights)):
            raise ValueError(
                f"level_weights needs {len(levels)} weights, none negative, but is {weights}."
            )
        self.likelihood = (MultiLabel if multi_label else SingleLabel)(taxonomy, weights)

    @property
    def in_channels(self) -> int:
        return int(getattr(self.heads[0], "in_channels", self._in_channels))

    @property
    def paper_steps(self) -> list[int]:
        """The ``level`` of each step in the paper's update: the finest first."""
        return list(reversed(range(len(self.level_sizes))))

    def reset_parameters(self) -> None:
        for head in self.heads:
            head.reset_parameters()
        self._reset_transfers()

    def forward(self, h: Tensor, *, level: int | None = None) -> Tensor:
        """Logits for every label.

        With ``level``, only that level is predicted from ``h``, and the others from it by
        transfer. Without transfers, every level is always predicted from ``h``.
        """
        if level is not None and not 0 <= level < len(self.level_sizes):
            raise ValueError(
                f"level must be from 0 (the roots) to {len(self.level_sizes) - 1}, but is {level}."
            )
        if not self.down and len(self.heads) == 1:
            return self.heads[0](h)
        if level is not None and self.down:
            logits = self._outward_from(level, h)
        else:
            logits = self._blended(h)
        return logits.index_select(-1, self.by_label)

    def loss(self, logits: Tensor, y: Tensor) -> Tensor:
        """The mean loss against targets from :meth:`Taxonomy.encode`. -1 and NaN are unknown."""
        self.taxonomy.check_width(logits.shape, "logits")
        return self.likelihood.loss(logits, torch.as_tensor(y, device=logits.device).to_dense())

    def probabilities(self, logits: Tensor) -> Tensor:
        """Turn logits into probabilities in which no label is likelier than its parent."""
        self.taxonomy.check_width(logits.shape, "logits")
        return self.likelihood.probabilities(logits)

    def _reset_transfers(self) -> None:
        # They start out knowing the taxonomy. One sure child makes its parents all but sure; sure
        # parents leave a child at even odds, and absent ones rule it out. Where a child is any one
        # of its parents, one of them is enough for it, and it says less about each.
        is_any = self.taxonomy.multi_parent == "any"
        for edges, down, up in zip(self._level_edges, self.down, self.up, strict=True):
            whole = torch.tensor(_SURE_LOGIT * 2)
            shared = whole / edges[1].bincount()[edges[1]]
            down.reset_to_edges(edges, whole if is_any else shared, -_SURE_LOGIT * 2)
            up.reset_to_edges(edges.flip(0), shared if is_any else whole, -_SURE_LOGIT)

    def _direct(self, h: Tensor) -> Tensor:
        if len(self.heads) == 1:
            return self.heads[0](h).index_select(-1, self.by_level)
        return torch.cat([head(h) for head in self.heads], dim=-1)

    def _blended(self, h: Tensor) -> Tensor:
        direct = self._direct(h)
        if not self.down:
            return direct
        parts = direct.split(self.level_sizes, dim=-1)
        inputs = [self.likelihood.within_level(part) for part in parts]
        # The first level has nothing above it and the last nothing below: their weight is 0.
        above = [parts[0], *(down(inputs[k]) for k, down in enumerate(self.down))]
        below = [*(up(inputs[k + 1]) for k, up in enumerate(self.up)), parts[-1]]
        own, from_above, from_below = self.blend
        blended = (
            own * direct + from_above * torch.cat(above, -1) + from_below * torch.cat(below, -1)
        )
        return blended.to(direct.dtype)

    def _outward_from(self, level: int, h: Tensor) -> Tensor:
        if len(self.heads) == 1:
            parts = [self._direct(h).split(self.level_sizes, dim=-1)[level]]
        else:
            parts = [self.heads[level](h)]
        for up in reversed(list(self.up)[:level]):
            parts.insert(0, up(self.likelihood.within_level(parts[0])))
        for down in list(self.down)[level:]:
            parts.append(down(self.likelihood.within_level(parts[-1])))
        return torch.cat(parts, dim=-1)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.in_channels}, {self.out_channels}, "
            f"levels={len(self.level_sizes)}, graphs={len(self.heads)}, transfer={bool(self.down)})"
        )


def paper_head(in_channels: int, graph: LabelGraph, x: Tensor | None) -> GCNLabelHead:
    """For ``OntologyHead(head=...)``: the paper's GCN, which ends in a sigmoid and has no bias."""
    return GCNLabelHead(in_channels, graph, x, final_act="sigmoid", bias=False)


def linear_head(in_channels: int, graph: LabelGraph, x: Tensor | None) -> nn.Linear:
    """For ``OntologyHead(head=...)``: the baseline, which ignores the graph."""
    return nn.LazyLinear(len(graph)) if in_channels == -1 else nn.Linear(in_channels, len(graph))


def _graphs_with_columns(
    graph: LabelGraph | Sequence[LabelGraph] | None, taxonomy: Taxonomy
) -> list[tuple[LabelGraph, list[int]]]:
    graph = LabelGraph.from_taxonomy(taxonomy) if graph is None else graph
    if isinstance(graph, LabelGraph):
        graphs, groups = [graph], [list(range(len(taxonomy)))]
    elif isinstance(graph, Sequence) and all(isinstance(part, LabelGraph) for part in graph):
        graphs, groups = list(graph), taxonomy.levels
    else:
        raise TypeError(
            f"graph must be a LabelGraph or a list of them, not {type(graph).__name__}."
        )
    found, expected = [len(part) for part in graphs], [len(group) for group in groups]
    if found != expected:
        raise ValueError(
            f"The taxonomy needs graphs of {expected} labels, but they have {found}. Build one "
            "with labels=taxonomy, or one for each level with LabelGraph.per_level."
        )
    labels = taxonomy.labels
    for part, group in zip(graphs, groups, strict=True):
        if part.labels is not None:
            check_same_labels(part.labels, [labels[column] for column in group], "the graph")
    return list(zip(graphs, groups, strict=True))


def _edges_between_levels(taxonomy: Taxonomy, rank: np.ndarray) -> list[Tensor]:
    """For each level but the last, its edges to the next, as positions within the two levels."""
    sizes = np.bincount(taxonomy.depths)
    position = rank - (sizes.cumsum() - sizes)[taxonomy.depths]
    upper, lower = taxonomy.depths[taxonomy.edge_index]
    return [
        torch.from_numpy(position[taxonomy.edge_index[:, (upper == level) & (lower == level + 1)]])
        for level in range(len(sizes) - 1)
    ]


def _transfer(in_channels: int, out_channels: int, edge_index: Tensor) -> OntologyTransfer:
    dense = in_channels * out_channels <= MAX_DENSE_TRANSFER
    return OntologyTransfer(in_channels, out_channels, edge_index=None if dense else edge_index)


def _blend_weights(sizes: list[int], edges: list[Tensor], share: float) -> Tensor:
    """``[3, labels]``: the weights of the direct logit, and of the transfers from above and below.

    A label blends only with the levels that it has an edge to: a shallow leaf learns nothing from
    the level below it.
    """
    linked = torch.zeros(2, sum(sizes))
    by_level = linked.split(sizes, dim=1)
    for level, (parents, children) in enumerate(edges):
        by_level[level + 1][0, children] = 1
        by_level[level][1, parents] = 1
    transfers = share * linked / linked.sum(0).clamp(min=1)
    return torch.cat([1 - transfers.sum(0, keepdim=True), transfers])
