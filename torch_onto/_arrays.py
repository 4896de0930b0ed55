"""What users' matrices and targets mean: 1 is present, 0 absent, and -1 or NaN unknown."""

import sys
import warnings
from collections.abc import Sequence
from itertools import accumulate, chain
from numbers import Number
from typing import Any

import numpy as np
import scipy.sparse as sp

UNKNOWN = -1
ENOUGH_ROWS = 8
"""Fewer rows than this may lack a known negative by chance."""


def to_numpy(values: Any) -> np.ndarray:
    """View a tensor on any device, a sparse matrix or an array-like as a dense array."""
    if _is_tensor(values):
        torch = sys.modules["torch"]
        values = values.detach().cpu().to_dense()
        return (values.float() if values.dtype == torch.bfloat16 else values).numpy()
    return values.toarray() if sp.issparse(values) else np.asarray(values)


def to_csr(values: Any) -> sp.csr_array:
    """Copy any matrix to canonical CSR, never passing a sparse one through a dense form."""
    if _is_tensor(values) and is_sparse(values):
        coo = values.detach().cpu().to_sparse_coo().coalesce()
        values = sp.coo_array((to_numpy(coo.values()), coo.indices().numpy()), shape=coo.shape)
    elif not sp.issparse(values):
        values = to_numpy(values)
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise ValueError(
            f"Expected a matrix of numbers, but got shape {values.shape} of {values.dtype}. "
            "For class indices, pass torch.nn.functional.one_hot(indices)."
        )
    if sp.issparse(values):
        matrix = sp.csr_array(values, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix
    # Several times faster than SciPy's own scan, which also rejects float16.
    rows, columns = np.divmod(np.flatnonzero(values != 0), max(values.shape[1], 1))
    ptr = np.searchsorted(rows, np.arange(len(values) + 1))
    entries = values[rows, columns].astype(np.promote_types(values.dtype, np.float32))
    return sp.csr_array((entries, columns, ptr), shape=values.shape)


def is_sparse(values: Any) -> bool:
    if _is_tensor(values):
        return values.layout != sys.modules["torch"].strided
    return sp.issparse(values)


def split_targets(y: Any) -> tuple[Any, Any]:
    """Return the masks (present, known) of an array or tensor of targets."""
    present = y == 1
    known = present | (y == 0)
    if not known.all():
        invalid = is_invalid_target(y)
        if invalid.any():
            cell = tuple(np.argwhere(to_numpy(invalid))[0].tolist())
            raise invalid_target(cell, float(y[cell]))
    return present, known


def sparse_targets(y: Any, *, first_row: int = 0) -> sp.csr_array:
    """Any matrix of targets as int8 CSR of 1 and -1. ``first_row`` is for the error's sake."""
    matrix = to_csr(y)
    for entry in np.flatnonzero(is_invalid_target(matrix.data))[:1]:
        row = first_row + int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise invalid_target((row, int(matrix.indices[entry])), matrix.data[entry])
    matrix.data = np.where(matrix.data == 1, np.int8(1), np.int8(UNKNOWN))
    return matrix


def plus_minus_rows(y: Any) -> Any:
    """How many rows of an array or tensor have a label, if -1 seems to mean absent, or else 0.

    It seems so if there is nothing but -1 and +1, and the labelled rows disagree about a label.
    """
    present, minus = y == 1, y == UNKNOWN
    is_labelled = present.any(1)
    disagree = (present.any(0) & (minus & is_labelled[:, None]).any(0)).any()
    return is_labelled.sum() * (disagree & (present | minus).all())


def check_negatives(y: np.ndarray) -> None:
    """Refuse targets in which -1 was meant as absent. A few rows get a warning instead."""
    if y.ndim != 2 or not y.all() or not (rows := plus_minus_rows(y)):
        return
    message = (
        "The targets hold only -1 and +1. Here -1 means unknown, so no label has a negative. If it "
        "means absent, pass y == 1. If it does mean unknown, write NaN in its place."
    )
    if rows >= ENOUGH_ROWS:
        raise ValueError(message)
    warnings.warn(message, stacklevel=3)


def signed_targets(present: sp.csr_array, unknown: sp.csr_array) -> sp.csr_array:
    return present.astype(np.int8) + (unknown > present).astype(np.int8) * UNKNOWN


def from_columns(rows: Sequence[Sequence[int]], width: int) -> sp.csr_array:
    """A boolean matrix that marks each row's columns."""
    return from_flat_columns([*chain.from_iterable(rows)], [0, *accumulate(map(len, rows))], width)


def from_flat_columns(columns: Any, ptr: Any, width: int) -> sp.csr_array:
    marks = sp.csr_array((np.ones(len(columns), dtype=bool), columns, ptr), (len(ptr) - 1, width))
    marks.sum_duplicates()
    return marks


def pool_rows(scores: Any, owners: np.ndarray, reduce: str) -> Any:
    """Reduce the rows of a tensor to one for each of ``owners``, which count from 0."""
    index = sys.modules["torch"].tensor(owners, device=scores.device)[:, None].expand_as(scores)
    pooled = scores.new_zeros(owners.max(initial=-1) + 1, scores.size(1))
    return pooled.scatter_reduce(0, index, scores, reduce, include_self=False)


def is_numeric(values: Any) -> bool:
    """Whether this is a matrix of numbers, rather than samples' labels."""
    if isinstance(values, list | tuple):
        first = values[0] if values else ()
        first = first.tolist() if hasattr(first, "tolist") else first
        return (
            isinstance(first, list | tuple)
            and bool(first)
            and isinstance(first[0], Number | np.bool_)
        )
    return (
        hasattr(values, "ndim")
        and getattr(getattr(values, "dtype", None), "kind", "f") not in "OUT"
    )


def is_invalid_target(y: Any) -> Any:
    return (y > 1) | ((y > 0) & (y < 1)) | ((y < 0) & (y != UNKNOWN))


def invalid_target(cell: tuple[int, ...], value: float) -> ValueError:
    return ValueError(
        f"Targets must be 1 (present), 0 (absent), or -1 or NaN (unknown), but y{list(cell)} is "
        f"{value:g}. Threshold votes or scores first, as in y >= 0.5."
    )


def _is_tensor(values: Any) -> bool:
    # Nobody can hold a tensor before torch is imported, and importing it takes seconds.
    return "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor)
