"""Other libraries' graphs."""

from typing import Any

from ..._arrays import to_numpy
from ...io import StrPath
from ...io.wordnet import read_wordnet
from .parts import Parts


def networkx_parts(graph: Any) -> Parts:
    if not graph.is_directed():
        raise ValueError(
            "The graph is undirected, so no end of an edge is the parent. Use a DiGraph."
        )
    names = [str(fields.get("name", node)) for node, fields in graph.nodes(data=True)]
    edges = [(str(parent), str(child)) for parent, child in graph.edges()]
    return Parts(list(map(str, graph)), edges, names, graph.graph.get("multi_parent", "all"))


def data_parts(data: Any, labels: list[str] | None) -> Parts:
    edge_index = to_numpy(data.edge_index)
    labels = labels or getattr(data, "labels", None) or list(map(str, range(data.num_nodes)))
    if edge_index.size and not 0 <= edge_index.min() <= edge_index.max() < len(labels):
        raise ValueError(
            f"edge_index runs to {edge_index.max()}, but there are {len(labels)} labels."
        )
    edges = [(labels[parent], labels[child]) for parent, child in edge_index.T.tolist()]
    return Parts(labels, edges, getattr(data, "names", None), getattr(data, "multi_parent", "all"))


def wordnet_parts(folder: StrPath | None) -> Parts:
    synsets = read_wordnet(folder)
    edges = [(p, name) for name, synset in synsets.items() for p in synset.parents if p in synsets]
    return Parts(list(synsets), edges, [synset.words[0] for synset in synsets.values()])
