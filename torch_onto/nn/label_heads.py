"""The modules that an ``OntologyHead`` puts on its graphs."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

from ..graph import LabelGraph
from ..taxonomy import Taxonomy
from .alignment import Features, aligned_features, check_same_labels
from .gcn_head import GCNLabelHead
from .label_linear import LabelLinear

type HeadFactory = Callable[[int, LabelGraph, Tensor | None], nn.Module]
type Graphs = LabelGraph | Sequence[LabelGraph]


def paper_head(in_channels: int, graph: LabelGraph, x: Tensor | None) -> GCNLabelHead:
    """For ``OntologyHead(head=...)``: the paper's GCN, which ends in a sigmoid and has no bias."""
    return GCNLabelHead(in_channels, graph, x, final_act="sigmoid", bias=False)


def linear_head(in_channels: int, graph: LabelGraph, x: Tensor | None) -> nn.Linear:
    """For ``OntologyHead(head=...)``: the baseline, which ignores the graph."""
    return nn.LazyLinear(len(graph)) if in_channels == -1 else nn.Linear(in_channels, len(graph))


def _own_and_gcn(in_channels: int, graph: LabelGraph, x: Tensor | None) -> LabelLinear:
    return LabelLinear(in_channels, len(graph), GCNLabelHead(in_channels, graph, x, bias=False))


def label_heads(
    in_channels: int,
    taxonomy: Taxonomy,
    graph: Graphs | None,
    x: Features | None,
    head: HeadFactory | Sequence[nn.Module] | None,
) -> Sequence[nn.Module]:
    if isinstance(head, Sequence):
        return head
    if head is None and graph is None and x is None:
        return [LabelLinear(in_channels, len(taxonomy))]
    if x is not None:
        x = aligned_features(x, len(taxonomy), taxonomy.labels, taxonomy.names)
    return [
        (head or _own_and_gcn)(in_channels, part, None if x is None else x[columns])
        for part, columns in _graphs_with_columns(graph, taxonomy)
    ]


def _graphs_with_columns(
    graph: Graphs | None, taxonomy: Taxonomy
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
