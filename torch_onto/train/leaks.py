"""Columns that give the label away."""

import warnings
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .._arrays import to_csr, to_numpy
from .._messages import quoted
from .batches import as_matrix
from .split import membership

type Leak = Literal["counter", "label", "group"]

_MOST_ROWS, _LEAST_ROWS, _UNIX_TIMES = 20_000, 20, 1e9


def find_leaks(features: Any, y: Any) -> dict[Any, Leak]:
    """Find the columns that would flatter a held-out score.

    At most 20,000 rows are read. Copies of a row count once, and with fewer than 20 different
    rows nothing is found.

    Args:
        features: A matrix ``[samples, columns]``, or a data frame whose columns have any types.
        y: Targets ``[samples, labels]``.

    Returns:
        The kind of each such column, by its heading in a data frame and otherwise by position.

        - ``"counter"``: a row number, which tells the label in a table that is sorted by label.
          Its integers all differ, and lie too close together for that to be chance.
        - ``"label"``: a copy of a label, or of the labels on one level, in any coding.
        - ``"group"``: its repeated values each have one set of labels, as a recording's id does.

    Example:
        >>> classes, noise = np.repeat([0, 1, 2], 20), np.random.default_rng(0).random(60)
        >>> frame = pd.DataFrame({"row": range(60), "size": noise, "class_id": 7 * classes})
        >>> find_leaks(frame, np.eye(3)[classes])
        {'row': 'counter', 'class_id': 'label'}
    """
    x, rng = as_numbers(features), np.random.default_rng(0)
    rows = np.sort(rng.permutation(x.shape[0])[:_MOST_ROWS])
    seen = len(rows) / x.shape[0]
    rows = rows[np.unique(copy_numbers(x[rows]), return_index=True)[1]]
    if len(rows) < _LEAST_ROWS:
        return {}
    x, present = sp.csc_array(x[rows]) if sp.issparse(x) else x[rows], to_csr(y)[rows] == 1
    label_sets = copy_numbers(present)
    classes = sp.hstack([present, membership(label_sets)], format="csr")
    sizes, nonzero = classes.sum(axis=0), (x != 0).sum(axis=0)
    # A column that is mostly 0, such as a word's, can only be a copy of the label.
    is_copy_size = np.isin(nonzero, [sizes, len(rows) - sizes]) & (nonzero >= _LEAST_ROWS)
    leaks: dict[Any, Leak] = {}
    for column in np.flatnonzero((2 * nonzero >= len(rows)) | is_copy_size).tolist():
        values = to_numpy(x[:, [column]])[:, 0].astype(float)
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        name = features.columns[column] if hasattr(features, "columns") else column
        if codes.max() + 1 == len(rows):
            leaks |= {name: "counter"} if _is_counter(values) else {}
        elif _is_label(codes, classes, sizes):
            leaks[name] = "label"
        elif _is_group(codes[values == values], label_sets[values == values], seen):
            leaks[name] = "group"
    return leaks


def unusable_columns(features: Any, y: Any, headings: Any = None) -> list[int]:
    """The counters and copies of the label in a matrix, with a warning that they are ignored."""
    columns = [column for column, kind in find_leaks(features, y).items() if kind != "group"]
    if len(columns) == features.shape[1]:  # Then they are the data, not something left in it.
        return []
    if columns:
        warnings.warn(
            "Columns that count the rows or copy the label are ignored: "
            f"{quoted(columns if headings is None else headings[columns])}. "
            "If new samples will really have them, pass ignore_leaks=False.",
            stacklevel=4,
        )
    return columns


def as_numbers(features: Any) -> Any:
    """A matrix. A frame's other columns become codes, which are no integers and so no counter."""
    if not hasattr(features, "columns"):
        return as_matrix(features)

    def numbers(column: pd.Series) -> np.ndarray:
        if pd.api.types.is_numeric_dtype(column):
            return column.to_numpy(float, na_value=np.nan)
        codes = pd.factorize(column)[0]
        return np.where(codes < 0, np.nan, codes + 0.5)

    return np.column_stack([numbers(column) for _, column in features.items()])


def copy_numbers(matrix: Any) -> np.ndarray:
    """For each row, a number that only its exact copies share."""
    if sp.issparse(matrix):
        matrix = to_csr(matrix)
        spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
        rows = (matrix.indices[span].tobytes() + matrix.data[span].tobytes() for span in spans)
    else:
        rows = (row.tobytes() for row in matrix)
    return pd.factorize(np.fromiter(map(hash, rows), np.int64))[0]


def _is_counter(values: np.ndarray) -> bool:
    # The birthday problem: by chance, n draws from s values all differ with odds exp(-n² / 2s).
    is_dense = len(values) ** 2 >= 20 * (np.ptp(values) + 1)
    return bool(is_dense and (values == values.round()).all() and values.max() < _UNIX_TIMES)


def _is_label(codes: np.ndarray, classes: sp.csr_array, class_sizes: np.ndarray) -> bool:
    sizes = np.bincount(codes)
    # A flag needs to match one label. Any other column must match classes on nine rows in ten.
    needed = 1 if len(sizes) == 2 and sizes.min() >= _LEAST_ROWS else 0.9 * len(codes)
    has_evidence = len(sizes) <= len(codes) / 2 and len(codes) - sizes.max() >= _LEAST_ROWS / 2
    if not has_evidence or sizes[np.isin(sizes, class_sizes)].sum() < needed:
        return False
    shared = (membership(codes).T @ classes).tocoo()
    is_same = (shared.data == sizes[shared.row]) & (shared.data == class_sizes[shared.col])
    return bool(sizes[np.unique(shared.row[is_same])].sum() >= needed)


def _is_group(codes: np.ndarray, label_sets: np.ndarray, seen: float) -> bool:
    """``seen`` is the share of all rows that these are, which thins out repeats."""
    sizes = np.bincount(codes, minlength=1)
    repeats = sizes[codes] > 1
    if repeats.sum() < max(_LEAST_ROWS, seen * len(codes) / 4) or sizes.max() > len(codes) / 5:
        return False
    codes, label_sets = codes[repeats], label_sets[repeats]
    pairs = pd.factorize(codes * (label_sets.max() + 1) + label_sets)[0]
    # How often two rows with one value have different labels, and how often any two rows do.
    within = np.mean((sizes[codes] - np.bincount(pairs)[pairs]) / (sizes[codes] - 1))
    chance = 1 - np.square(np.bincount(label_sets) / len(codes)).sum()
    return bool(within <= chance / 10 and chance * len(codes) >= _LEAST_ROWS / 2)
