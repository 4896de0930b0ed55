"""Rows that belong on one side of a split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import HashingVectorizer

from .._arrays import to_csr, to_numpy
from .leaks import as_numbers, copy_numbers, find_leaks
from .split import group_numbers, membership, rarest_labels

_WIDTH, _ROWS_AT_ONCE = 64, 4096
_LEAF, _TREES, _MOST_NEIGHBOURS, _LEAST_GAP = 512, 6, 64, 2.0


def group_rows(features: Any, y: Any, groups: Any = None) -> np.ndarray:
    """Find the rows that a split must keep together, in about linear time.

    Rows are joined if they are in one of ``groups``, are copies or near copies, or share a value in
    a ``"group"`` column of :func:`find_leaks`. Near copies are up to 65 rows that are at least
    twice as close to each other as to any other row. Some likeness is no copying, and is left
    alone: repeats that chance explains, and clusters that are whole classes.

    Args:
        features: A matrix ``[samples, columns]``, a data frame, a list of texts, a data set of
            tensors, or ``None``.
        y: Targets ``[samples, labels]``.
        groups: ``[samples]``: groups that are already known.

    Returns:
        ``[samples]``: the number of each row's group, for :func:`holdout`.

    Example:
        >>> x = np.random.default_rng(0).normal(size=(3, 20))[[0, 1, 0, 2, 1]]
        >>> group_rows(x, np.ones((5, 1))).tolist()
        [0, 1, 0, 2, 1]
    """
    present = to_csr(y) == 1
    known = group_numbers(groups, present.shape[0])
    found = [known if known.any() else np.arange(len(known))]
    if (x := _as_table(features)) is not None:
        leaks = find_leaks(x, present) if hasattr(features, "shape") else {}
        ids = [column for column, kind in leaks.items() if kind == "group"]
        alike = [group_numbers(to_numpy(x[:, [id]])[:, 0], len(known)) for id in ids]
        if used := [c for c in range(x.shape[1]) if leaks.get(c) != "counter"]:
            found.append(find_copies(x if len(used) == x.shape[1] else x[:, used], present))
        found += [_unless_classes(_joined(alike), present, 0.2)] if alike else []
    return _joined(found)


def find_copies(features: Any, y: Any) -> np.ndarray:
    """For each row, a number that only its copies and near copies share."""
    x, present = _as_table(features), to_csr(y) == 1
    if x is None or _repeats_by_chance(x):
        return np.arange(present.shape[0])
    exact = copy_numbers(x)
    firsts = np.unique(exact, return_index=True)[1]
    near = _unless_classes(_near_copies(_sketch(x, firsts))[exact], present, 0.05)
    is_small = np.bincount(exact)[exact] <= max(len(exact) / 4, 5)
    return _joined([near, _only(exact, is_small)])


def _as_table(features: Any) -> Any:
    """A matrix in which like samples have like rows, or ``None`` for inputs that have no such."""
    if hasattr(features, "shape") and len(features.shape) == 2:
        return as_numbers(features)
    first = None if features is None else next(iter(features))
    if isinstance(first, str):
        words = HashingVectorizer(n_features=2**14, binary=True, token_pattern=r"\w+|\S")
        return sp.csr_array(words.transform(features))
    if not hasattr(first, "shape"):
        return None
    flat = (to_numpy(features[row]).ravel() for row in range(len(features)))
    return np.stack([item[np.linspace(0, len(item) - 1, 256, dtype=int)] for item in flat])


def _repeats_by_chance(x: Any) -> bool:
    """Whether a row would have copies even if the columns were independent, as with few flags."""
    if x.shape[1] > _WIDTH:
        return False
    columns = to_numpy(x[:: max(1, x.shape[0] // _ROWS_AT_ONCE)]).T
    counts = (np.unique(column, return_counts=True)[1] for column in columns)
    odds = [(own * (own - 1)).sum() / columns.shape[1] ** 2 for own in counts]
    return bool(x.shape[0] * np.prod(odds) >= 0.5)


def _sketch(x: Any, rows: np.ndarray) -> np.ndarray:
    """Scale each column by its range, and project the rows at random onto 64 dimensions."""
    some = x[rows[:: max(1, len(rows) // _ROWS_AT_ONCE)]].astype(float)
    if sp.issparse(some):
        low, high = some.nanmin(axis=0).toarray(), some.nanmax(axis=0).toarray()
    else:
        low, high = np.fmin.reduce(some), np.fmax.reduce(some)
    width, rng = x.shape[1], np.random.default_rng(0)
    projection = np.eye(width) if width <= _WIDTH else rng.normal(size=(width, _WIDTH))
    projection /= np.where(high > low, high - low, np.inf)[:, None]
    parts = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = x[rows[start : start + _ROWS_AT_ONCE]].astype(float)
        if sp.issparse(block):
            np.nan_to_num(block.data, copy=False)
        parts.append((block if sp.issparse(block) else np.nan_to_num(block - low)) @ projection)
    return np.vstack(parts)


def _near_copies(points: np.ndarray) -> np.ndarray:
    """Link two rows if each is among the other's neighbours that come before a wide gap."""
    rng, everything, links = np.random.default_rng(0), np.arange(len(points)), []
    # In few dimensions, chance alone leaves wide gaps. It leaves this one at 0.5% of the rows.
    gap = max(_LEAST_GAP, 200 ** (1 / points.shape[1]))
    for _ in range(_TREES if len(points) > _LEAF else 1):
        for rows in _leaves(points, everything, rng):
            own = (points[rows] - points[rows].mean(axis=0)).astype(np.float32)
            norms = np.square(own).sum(axis=1)
            # The floor is above the rounding error, which would otherwise look like a gap.
            squares = np.maximum(norms[:, None] + norms - 2 * own @ own.T, 1e-5 * norms[:, None])
            nearest = np.sort(squares)[:, : min(_MOST_NEIGHBOURS, len(rows) // 2) + 2]
            is_gap = nearest[:, 1:] > gap**2 * nearest[:, :-1]
            is_near = squares <= (nearest[:, :-1] * is_gap).max(axis=1, initial=0)[:, None]
            links.append(rows[np.argwhere(is_near & is_near.T)])
    ends = np.concatenate(links).T
    graph = sp.coo_array((np.ones(ends.shape[1]), ends), (len(points), len(points)))
    return connected_components(graph, directed=False)[1]


def _leaves(points: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The leaves of a random projection tree, which seldom parts rows that are close."""
    if len(rows) <= _LEAF:
        yield rows
        return
    order = np.argpartition(points[rows] @ rng.normal(size=points.shape[1]), len(rows) // 2)
    for half in np.split(rows[order], [len(rows) // 2]):
        yield from _leaves(points, half, rng)


def _unless_classes(numbers: np.ndarray, present: Any, most: float) -> np.ndarray:
    """Part the groups of over ``most`` of all rows, or all if they are mostly whole classes."""
    classes = rarest_labels(present)
    groups_of_class = ((membership(classes).T @ membership(numbers)) > 0).sum(axis=1)
    sizes = np.bincount(numbers)[numbers]
    are_classes = 2 * np.sum((groups_of_class[classes] == 1) & (sizes > 1)) > np.sum(sizes > 1)
    return _only(numbers, (sizes <= max(most * len(numbers), 5)) & ~are_classes)


def _only(numbers: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return group_numbers(np.where(kept, numbers, np.nan), len(numbers))


def _joined(groupings: list[np.ndarray]) -> np.ndarray:
    """The finest grouping that parts none of these groups."""
    members = sp.hstack(list(map(membership, groupings)))
    graph = sp.block_array([[None, members], [members.T, None]])
    return connected_components(graph, directed=False)[1][: members.shape[0]]
