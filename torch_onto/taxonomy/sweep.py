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
def reach(
    columns: np.ndarray, ptr: np.ndarray, ends: np.ndarray, edge_ptr: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's columns and all that the edges lead to from them, unsorted. Both sides are CSR."""
    size = len(edge_ptr) - 1
    found, found_ptr = np.empty(4 * len(columns) + size, np.int32), np.zeros(len(ptr), np.int64)
    seen_in, count = np.full(size, -1), 0
    for row in range(len(ptr) - 1):
        if count + size > len(found):
            found = np.concatenate((found, found))
        starts = columns[ptr[row] : ptr[row + 1]]
        count += _follow(starts, ends, edge_ptr, seen_in, row, found[count:])
        found_ptr[row + 1] = count
    return found[:count].copy(), found_ptr


@compiled
def reach_dense(
    columns: np.ndarray, ptr: np.ndarray, ends: np.ndarray, edge_ptr: np.ndarray, y: np.ndarray
) -> None:
    """Mark what :func:`reach` finds with 1s in ``y``, which is all 0."""
    found = np.empty(y.shape[1], np.int32)
    for row in range(len(y)):
        _follow(columns[ptr[row] : ptr[row + 1]], ends, edge_ptr, y[row], 1, found)


@compiled
def lowest_of(
    cells: np.ndarray, rows: int, ends: np.ndarray, edge_ptr: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the rising flat ``cells`` of a matrix, those that no other in their row leads to."""
    size = len(edge_ptr) - 1
    columns, ptr = np.empty_like(cells), np.zeros(rows + 1, np.int64)
    seen_in, found = np.full(size, -1, np.int32), np.empty(size, np.int32)
    start = count = 0
    for row in range(rows):
        stop = start
        while stop < len(cells) and cells[stop] < (row + 1) * size:
            label, stop = cells[stop] - row * size, stop + 1
            _follow(
                ends[edge_ptr[label] : edge_ptr[label + 1]], ends, edge_ptr, seen_in, row, found
            )
        for label in cells[start:stop] - row * size:
            columns[count] = label
            count += seen_in[label] != row
        start, ptr[row + 1] = stop, count
    return columns[:count], ptr


@compiled
def count_shared(
    columns: np.ndarray, ptr: np.ndarray, others: np.ndarray, other_ptr: np.ndarray, size: int
) -> np.ndarray:
    """``[3, rows]``: how many columns both sides have in each row, and how many each has."""
    counts, seen_in = np.zeros((3, len(ptr) - 1), np.int64), np.full(size, -1)
    for row in range(len(ptr) - 1):
        for entry in range(ptr[row], ptr[row + 1]):
            seen_in[columns[entry]] = row
        for entry in range(other_ptr[row], other_ptr[row + 1]):
            counts[0, row] += seen_in[others[entry]] == row
    counts[1], counts[2] = np.diff(ptr), np.diff(other_ptr)
    return counts


@compiled
def _follow(
    starts: np.ndarray,
    ends: np.ndarray,
    edge_ptr: np.ndarray,
    seen: np.ndarray,
    mark: int,
    found: np.ndarray,
) -> int:
    """Mark and list ``starts`` and all that they lead to, but for what has the mark already."""
    count = done = 0
    for label in starts:
        if seen[label] != mark:
            seen[label], found[count] = mark, label
            count += 1
    while done < count:
        for edge in range(edge_ptr[found[done]], edge_ptr[found[done] + 1]):
            if seen[ends[edge]] != mark:
                seen[ends[edge]], found[count] = mark, ends[edge]
                count += 1
        done += 1
    return count
