"""Matrices of numbers, from NumPy's and SciPy's files or from memory."""

import zipfile
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..io import StrPath
from ..io.files import content_suffix

_ROWS_AT_ONCE = 4096


def is_array(path: StrPath) -> bool:
    return content_suffix(path) in (".npy", ".npz")


def read_array(path: StrPath) -> Any:
    """A matrix from NumPy or SciPy. A ``.npy`` file stays on disk, and is read as it is used."""
    try:
        values = np.load(path, mmap_mode="r", allow_pickle=False)
        if not isinstance(values, np.ndarray):
            with values as archive:
                if "format" not in archive and len(archive.files) != 1:
                    raise TypeError(f"it holds the arrays {archive.files}")
                values = sp.load_npz(path) if "format" in archive else archive[archive.files[0]]
        if values.ndim != 2 or values.dtype.kind not in "biuf" or 0 in values.shape:
            raise TypeError(f"it has shape {values.shape} of {values.dtype}")
    except (TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
        reason = error if isinstance(error, TypeError) else "it is damaged or holds Python objects"
        raise ValueError(
            f"{path} must be one matrix of numbers, [samples, columns], but {reason}. Write it "
            "with numpy.save or scipy.sparse.save_npz."
        ) from None
    return sp.csr_array(values) if sp.issparse(values) else values


def checked_matrix(values: Any, width: int, source: object) -> Any:
    """The matrix, if it has the model's ``width`` and no infinite value."""
    if values.shape[1] != width:
        raise ValueError(
            f"{source} has {values.shape[1]} columns, but the model takes {width} features."
        )
    for start in range(0, values.shape[0], _ROWS_AT_ONCE):
        block = values[start : start + _ROWS_AT_ONCE]
        if np.isinf(block.data if sp.issparse(block) else block).any():
            row = start + np.nonzero(abs(block) == np.inf)[0][0]
            raise ValueError(f"{source}, row {row}: a value is infinite. Use NaN if it is missing.")
    return values


def rows_in_order(values: Any, ids: list[str], path: StrPath) -> Any:
    """An array has no ids, so it follows the label file, unless that numbers its rows."""
    count = values.shape[0]
    if count != len(ids):
        raise ValueError(
            f"{path} has {count} rows, but there are labels for {len(ids)} samples. Give each "
            "row one line of labels, in the same order."
        )
    numbers = np.array([int(id) if id.isdecimal() and len(id) < 18 else -1 for id in ids])
    rows = numbers - numbers.min()
    is_numbered = numbers.min() in (0, 1) and (np.sort(rows) == np.arange(count)).all()
    return values[rows] if is_numbered and (np.diff(rows) != 1).any() else values
