"""Feature rows and their ids, from the forms that users hold them in."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._arrays import to_numpy
from .._messages import quoted
from ..io import StrPath, Table
from ..io.grid import read_grid
from ..io.spelling import fold
from ..io.table import MAX_TITLE_LINES
from .headings import id_heading, role_of

MISSING = ["", "?", "NA", "na", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None"]


def read_features(
    source: Any,
    ids: Sequence[Any] | None,
    id: str | None,
    likely_id: str | None,
    labels: Sequence[str],
) -> tuple[list[str], Any]:
    """The ids and the matrix, from what is in memory. The columns ``labels`` are not features."""
    if hasattr(source, "columns") and ids is None:
        heading = id or (likely_id if likely_id in source.columns else None)
        frame = source.set_index(heading) if heading else source
        if type(frame.index).__name__ != "RangeIndex" or heading:
            frame = frame[_feature_headings(list(frame.columns), labels)]
            return list(map(str, frame.index)), frame.to_numpy(np.float32, na_value=np.nan)
    if isinstance(source, Mapping):
        return list(map(str, source)), np.stack([to_numpy(row) for row in source.values()])
    values = sp.csr_array(source) if sp.issparse(source) else to_numpy(source)
    if ids is None or len(ids) != values.shape[0]:
        raise ValueError(
            f"Features join labels by id, not by row order. Pass ids= with one for each of the "
            f"{values.shape[0]} rows, or name a table's column of them with id=."
        )
    return list(map(str, ids)), values


def feature_values(table: Table, headings: Sequence[str]) -> np.ndarray:
    """Columns of numbers as float32, with NaN for what is missing."""

    def is_valid(values: np.ndarray) -> np.ndarray:
        valid = np.abs(values) <= np.finfo(np.float32).max
        rows, columns = np.nonzero(~valid)
        positions = np.array([table.position(heading) for heading in headings], dtype=int)
        valid[rows, columns] = np.isin(table.cells[rows, positions[columns]], MISSING)
        return valid

    if not headings:
        raise ValueError(f"{table.path} has no columns of features. Give a file that does.")
    return table.numbers(headings, rule="a number or empty", valid=is_valid).astype(np.float32)


def feature_table(
    path: StrPath, sheet: str | None, id: str | None, likely_id: str | None, labels: Sequence[str]
) -> tuple[list[str], Table, list[str], str | None]:
    """The rows' ids, the table, the headings of its features, and that of the ids."""
    grid = read_grid(path, sheet=sheet)
    widths = [sum(map(bool, row)) for row in grid.rows[:MAX_TITLE_LINES]]
    if not widths:
        raise ValueError(f"{path} has no rows.")
    # The header may leave its id column unnamed.
    least = max(max(widths) - 1, min(max(widths), 2))
    table = Table.below(grid.after(next(i for i, width in enumerate(widths) if width >= least)))
    free = _feature_headings(list(filter(None, table.header)), labels)
    if id is None and likely_id is None and labels and all(label in table for label in labels):
        # The label file itself, whose rows have no ids but their lines.
        return [f"{Path(path).name}:{line}" for line in table.lines], table, free, None
    id = id or (likely_id if likely_id and likely_id in table else id_heading(table, free))
    if id is None:
        raise ValueError(
            f"{path}: features join labels by id, not by row order. Name the id column with id=."
        )
    return table.text(id), table, [h for h in free if h != table.heading(id)], id


def _feature_headings(headings: list[Any], labels: Sequence[str]) -> list[Any]:
    """Without the labels. In their own file, a column such as "class id" gives them away too."""
    folded = set(map(fold, labels))
    free = [heading for heading in headings if fold(str(heading)) not in folded]
    leaks = [h for h in free if len(free) < len(headings) and role_of(str(h)) in ("label", "split")]
    if leaks:
        warnings.warn(
            f"{quoted(leaks)} describe the labels, so they are no features.", stacklevel=5
        )
    return [heading for heading in free if heading not in leaks]
