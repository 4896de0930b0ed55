"""PyG graphs as items of a data set."""

import sys
from typing import Any

import torch
from torch import Tensor

_MASKS = ("train_mask", "val_mask", "test_mask")


def is_graph(value: Any) -> bool:
    pyg = sys.modules.get("torch_geometric.data")  # Nobody holds a graph before it is imported.
    return pyg is not None and isinstance(value, pyg.Data | pyg.HeteroData)


def labelled_store(graph: Any) -> Any:
    """The part of a graph that has ``y`` and its masks: of a heterogeneous one, a node type."""
    stores = [store for store in graph.stores if "y" in store]
    if len(stores) > 1:
        raise ValueError(f"One node type must have y, but {len(stores)} do. Delete the others' y.")
    return stores[0] if stores else graph.stores[0]


def masked_nodes(graph: Any, name: str) -> Tensor | None:
    """The indices of the nodes in the mask ``name``, or ``None`` if the graph has no masks."""
    store = labelled_store(graph)
    if not any(mask in store for mask in _MASKS):
        return None
    mask = store.get(name)
    if mask is None or mask.dtype != torch.bool or mask.dim() != 1:
        found = "missing" if mask is None else f"{list(mask.shape)} of {mask.dtype}"
        raise ValueError(f"A graph with masks needs {name}, one boolean a node, but it is {found}.")
    return mask.nonzero()[:, 0]
