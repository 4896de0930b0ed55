"""Algorithms on a directed acyclic graph of label indices. None of them recurses."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from .._arrays import from_flat_columns


class CycleError(ValueError):
    """The edges form a cycle, which the message prints."""


def adjacency(edge_index: np.ndarray, size: int) -> sp.csr_array:
    """A boolean matrix whose row ``edge_index[0, e]`` has the column ``edge_index[1, e]``."""
    rows, columns = edge_index[:, edge_index[0].argsort(kind="stable")]
    return from_flat_columns(columns, rows.searchsorted(np.arange(size + 1)), size)


def neighbours(matrix: sp.csr_array, row: int) -> list[int]:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist()


def reachable(matrix: sp.csr_array, *starts: int) -> list[int]:
    """``starts`` and all that they lead to, the nearest first."""
    found, seen = list(dict.fromkeys(starts)), set(starts)
    for label in found:
        found += [other for other in neighbours(matrix, label) if other not in seen]
        seen.update(found[len(seen) :])
    return found


def longest_paths(labels: Sequence[str], children: sp.csr_array) -> np.ndarray:
    """Each label's longest distance from a root. A cycle is an error that prints it."""
    waiting = np.bincount(children.indices, minlength=len(labels))
    depths = np.zeros(len(labels), dtype=np.int64)
    level, depth = np.flatnonzero(waiting == 0), 0
    while len(level):  # A label is ready once its last, and so its deepest, parent is.
        depths[level] = depth
        starts, stops = children.indptr[level], children.indptr[level + 1]
        ends = (stops - starts).cumsum()
        below = children.indices[np.arange(ends[-1]) + (stops - ends).repeat(stops - starts)]
        np.subtract.at(waiting, below, 1)
        level, depth = np.unique(below[waiting[below] == 0]), depth + 1
    if waiting.any():
        cycle = " -> ".join(f'"{labels[label]}"' for label in _cycle(children, waiting))
        raise CycleError(f"A taxonomy cannot have a cycle: {cycle}. Remove one of these edges.")
    return depths


def dominators(parents: sp.csr_array, depths: np.ndarray) -> sp.csr_array:
    """For each label, the nearest one that lies on all its paths to a root, if any does."""
    nearest, levels = [-1] * len(depths), [*depths.tolist(), -1]
    for label in np.argsort(depths, kind="stable").tolist():
        first, *others = neighbours(parents, label) or [-1]
        for other in others:
            while first != other:
                first, other = sorted((first, other), key=levels.__getitem__)
                other = nearest[other]
        nearest[label] = first
    pairs = np.array([range(len(depths)), nearest])
    return adjacency(pairs[:, pairs[1] >= 0], len(depths))


def _cycle(children: sp.csr_array, waiting: np.ndarray) -> list[int]:
    # Each label that never became ready has such a parent, so climbing must repeat a label.
    edges = np.transpose(children.nonzero()).tolist()
    parent_of = {child: parent for parent, child in edges if waiting[parent]}
    label, visited = next(iter(parent_of)), dict[int, int]()
    while label not in visited:
        visited[label] = len(visited)
        label = parent_of[label]
    return [label, *reversed(list(visited)[visited[label] :])]
