"""Algorithms on a directed acyclic graph of label indices. None of them recurses."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp


def longest_paths(labels: Sequence[str], edge_index: np.ndarray) -> list[int]:
    """Each label's longest distance from a root. A cycle is an error that prints it."""
    children: list[list[int]] = [[] for _ in labels]
    for parent, child in zip(*edge_index.tolist(), strict=True):
        children[parent].append(child)
    waiting = np.bincount(edge_index[1], minlength=len(labels)).tolist()
    depths = [0] * len(labels)
    ready = [label for label, count in enumerate(waiting) if count == 0]
    for parent in ready:  # Breadth first, so a label's deepest parent is its last.
        for child in children[parent]:
            waiting[child] -= 1
            if waiting[child] == 0:
                depths[child] = depths[parent] + 1
                ready.append(child)
    if len(ready) < len(labels):
        cycle = " -> ".join(f'"{labels[label]}"' for label in _cycle(edge_index, waiting))
        raise ValueError(f"A taxonomy cannot have a cycle: {cycle}. Remove one of these edges.")
    return depths


def doubling_jumps(edge_index: np.ndarray, num_labels: int) -> list[sp.csr_array]:
    """Matrices ``[descendant, ancestor]`` of the pairs that are 1, 2, 4, ... edges apart.

    Every distance is a sum of these, so one pass over them reaches all ancestors, in a number of
    steps that is logarithmic in the depth.
    """
    parents, children = edge_index
    jump = sp.csr_array(
        (np.ones(len(parents), dtype=bool), (children, parents)), shape=(num_labels, num_labels)
    )
    jumps = []
    while jump.nnz:
        jumps.append(jump)
        jump = jump @ jump
    return jumps


def _cycle(edge_index: np.ndarray, waiting: list[int]) -> list[int]:
    # Each label that never became ready has such a parent, so climbing must repeat a label.
    parent_of = {child: parent for parent, child in edge_index.T.tolist() if waiting[parent]}
    label, visited = next(iter(parent_of)), dict[int, int]()
    while label not in visited:
        visited[label] = len(visited)
        label = parent_of[label]
    return [label, *reversed(list(visited)[visited[label] :])]
