"""Targets, in any of the forms that users hold them, as sparse batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from numbers import Number
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._arrays import is_numeric, sparse_targets, to_numpy
from ..taxonomy import Taxonomy

type Labels = Taxonomy | Sequence[str]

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


def present_batches(y: Any, labels: Labels | None) -> Iterator[sp.csr_array]:
    """Sparse boolean ``[samples, labels]`` matrices of what is present, all of one width."""
    taxonomy = None if labels is None else as_taxonomy(labels)
    width, first_row = None if taxonomy is None else len(taxonomy), 0
    for batch in _matrices(y, taxonomy):
        matrix = sparse_targets(batch, first_row=first_row) == 1
        if width is not None and matrix.shape[1] != width:
            raise ValueError(
                f"The targets from sample {first_row} on have {matrix.shape[1]} columns, but there "
                f"are {width} labels. Give them one column per label."
            )
        yield matrix
        width, first_row = matrix.shape[1], first_row + matrix.shape[0]


def _matrices(y: Any, taxonomy: Taxonomy | None) -> Iterator[Any]:
    if hasattr(y, "columns"):
        yield y.to_numpy(float, na_value=np.nan) if taxonomy is None else taxonomy.align(y)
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
