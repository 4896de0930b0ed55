"""Targets, in any of the forms that users hold them, as sparse batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from numbers import Number
from typing import Any

import numpy as np

from .._arrays import is_numeric, is_sparse, sparse_targets, to_numpy
from ..taxonomy import Taxonomy

type Labels = Taxonomy | Sequence[str]

_FEW_LABELS = 256
"""Up to this many, a dense matrix's product costs less than finding its entries."""
_NAMED_SAMPLES_PER_BATCH = 2**16


def as_taxonomy(labels: Labels) -> Taxonomy:
    return labels if isinstance(labels, Taxonomy) else Taxonomy(labels)


def own_labels(y: Any) -> list[str] | None:
    """The labels that ``y`` itself names: a data frame's columns, or its sorted label names."""
    if hasattr(y, "columns"):
        return list(y.columns) if all(isinstance(name, str) for name in y.columns) else None
    if _is_matrix(y) or not hasattr(y, "__len__") or hasattr(y, "dataset"):
        return None
    if not all(map(_is_names, y)):
        return None
    names = chain.from_iterable([sample] if isinstance(sample, str) else sample for sample in y)
    return sorted(set(names)) or None


def present_batches(y: Any, labels: Labels | None) -> Iterator[Any]:
    """Boolean ``[samples, labels]`` matrices of what is present, all of one width.

    Only those that came dense, with few labels, stay dense.
    """
    taxonomy = None if labels is None else as_taxonomy(labels)
    width, first_row = None if taxonomy is None else len(taxonomy), 0
    for batch in _matrices(y, taxonomy):
        matrix = _present(batch, first_row)
        if width is not None and matrix.shape[1] != width:
            raise ValueError(
                f"The targets from sample {first_row} on have {matrix.shape[1]} columns, but there "
                f"are {width} labels. Give them one column per label."
            )
        yield matrix
        width, first_row = matrix.shape[1], first_row + matrix.shape[0]


def _present(batch: Any, first_row: int) -> Any:
    if not is_sparse(batch):
        batch = to_numpy(batch)
        if batch.ndim == 2 and batch.shape[1] <= _FEW_LABELS:
            present = batch == 1
            if np.count_nonzero(present) + np.count_nonzero(batch == 0) < batch.size:
                sparse_targets(batch, first_row=first_row)  # Refuses what is not merely unknown.
            return present
    matrix = sparse_targets(batch, first_row=first_row)
    matrix.data = matrix.data == 1
    matrix.eliminate_zeros()
    return matrix


def _matrices(y: Any, taxonomy: Taxonomy | None) -> Iterator[Any]:
    if hasattr(y, "columns"):
        names = own_labels(y)
        if taxonomy is not None and names is not None:
            y = y.iloc[:, _column_order(names, taxonomy)]
        yield y.to_numpy(dtype=float, na_value=np.nan)
        return
    if _is_matrix(y):
        yield y
        return
    if isinstance(y, str) or not isinstance(y, Iterable):
        raise TypeError(f"Expected targets, lists of label names or batches, but got {y!r}.")
    items = iter(y)
    for item in items:
        if _is_names(item):
            if taxonomy is None:
                raise ValueError("A stream of label names needs labels=, to fix the column order.")
            yield taxonomy.encode_sparse([item, *islice(items, _NAMED_SAMPLES_PER_BATCH)])
        elif _is_row(item):
            yield to_numpy(item)[None]
        elif isinstance(item, list | tuple) and len(item) > 1 and _is_batch(item[0]):
            raise ValueError(
                "A batch must hold only targets. For a loader of (input, target) pairs, pass "
                "(y for _, y in loader)."
            )
        else:
            yield from _matrices(item, taxonomy)


def _column_order(columns: list[str], taxonomy: Taxonomy) -> np.ndarray:
    positions = [taxonomy.index(column) for column in columns]
    if sorted(positions) != list(range(len(taxonomy))):
        raise ValueError(f"The data frame needs one column for each of the {len(taxonomy)} labels.")
    return np.argsort(positions)


def _is_matrix(y: Any) -> bool:
    """A list of arrays is a stream of rows or batches, and not one matrix."""
    return is_numeric(y) and not (isinstance(y, list | tuple) and hasattr(y[0], "ndim"))


def _is_batch(item: Any) -> bool:
    return getattr(item, "ndim", 0) > 1


def _is_row(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and isinstance(item[0], Number | np.generic)
    return getattr(item, "ndim", None) == 1 and _is_matrix(item)


def _is_names(item: Any) -> bool:
    if isinstance(item, np.ndarray) and item.dtype.kind in "OU":
        item = item.tolist()
    if isinstance(item, list | tuple | set | frozenset):
        return all(isinstance(name, str) for name in item)
    return isinstance(item, str)
