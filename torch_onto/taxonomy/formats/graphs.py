"""Other libraries' graphs."""

from typing import Any

from ..._arrays import to_numpy
from ...io import StrPath
from ...io.wordnet import read_wordnet
from .parts import Parts, description


def networkx_parts(graph: Any) -> Parts:
    if not graph.is_directed():
        raise ValueError("The graph is undirected, so no edge has a parent. Use a DiGraph.")
    names = [str(fields.get("name", node)) for node, fields in graph.nodes(data=True)]
    texts = [text or "" for _, text in graph.nodes(data="description")]
    edges = [(str(parent), str(child)) for parent, child in graph.edges()]
    return Parts(list(map(str, graph)), edges, names, graph.graph.get("multi_parent", "all"), texts)


def data_parts(data: Any, labels: list[str] | None) -> Parts:
    index = to_numpy(data.edge_index)
    labels = labels or getattr(data, "labels", None) or list(map(str, range(data.num_nodes)))
    if index.size and not 0 <= index.min() <= index.max() < len(labels):
        raise ValueError(f"edge_index runs to {index.max()}, but there are {len(labels)} labels.")
    edges = [(labels[parent], labels[child]) for parent, child in index.T.tolist()]
    rest = {field: getattr(data, field) for field in Parts._fields[2:] if hasattr(data, field)}
    return Parts(labels, edges, **rest)


def wordnet_parts(folder: StrPath | None) -> Parts:
    synsets = read_wordnet(folder)
    edges = [(p, name) for name, synset in synsets.items() for p in synset.parents if p in synsets]
    texts = {name: description([s.definition, *s.words[1:]]) for name, s in synsets.items()}
    return Parts.of({name: synset.words[0] for name, synset in synsets.items()}, edges, texts)
