"""Loops over a taxonomy's edges. Importing this imports Numba."""

import numpy as np

from .._compiled import compiled


@compiled
def raise_in_place(scores: np.ndarray, edges: np.ndarray, sources: np.ndarray) -> None:
    """Raise each of ``[rows, labels]`` to the highest below it, moving any ``sources`` along.

    ``edges`` is ``[2, edges]``: children and parents, each child after all that are below it.
    """
    for row in range(len(scores)):
        own = scores[row]
        for edge in range(edges.shape[1]):
            child, parent = edges[0, edge], edges[1, edge]
            if own[child] > own[parent] or own[child] != own[child]:  # NaN wins, as in a maximum.
                own[parent] = own[child]
                if len(sources):
                    sources[row, parent] = sources[row, child]


@compiled
def lowest_of(chosen: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's chosen labels that have no other below them, as flat columns and row pointers."""
    columns, ptr = np.empty(np.count_nonzero(chosen), np.int64), np.zeros(len(chosen) + 1, np.int64)
    count = 0
    for row in range(len(chosen)):
        own, covered = chosen[row], np.zeros(chosen.shape[1], np.bool_)
        for edge in range(edges.shape[1]):
            if own[edges[0, edge]] | covered[edges[0, edge]]:
                covered[edges[1, edge]] = True
        for label in range(len(own)):
            if own[label] and not covered[label]:
                columns[count] = label
                count += 1
        ptr[row + 1] = count
    return columns[:count], ptr


@compiled
def reach(
    ptr: np.ndarray, columns: np.ndarray, edge_ptr: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's columns and all that the edges lead to from them, unsorted. Both sides are CSR."""
    size = len(edge_ptr) - 1
    found, found_ptr = np.empty(4 * len(columns) + size, np.int64), np.zeros(len(ptr), np.int64)
    seen_in, count = np.full(size, -1), 0
    for row in range(len(ptr) - 1):
        if count + size > len(found):
            found = np.concatenate((found, found))
        next_one, waiting = count, columns[ptr[row] : ptr[row + 1]]
        while True:
            for label in waiting:
                if seen_in[label] != row:
                    seen_in[label], found[count] = row, label
                    count += 1
            if next_one == count:
                break
            waiting = ends[edge_ptr[found[next_one]] : edge_ptr[found[next_one] + 1]]
            next_one += 1
        found_ptr[row + 1] = count
    return found[:count].copy(), found_ptr
