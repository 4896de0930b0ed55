"""Rows of numbers, from a table or an array."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from ...io.files import content_suffix
from ...io.grid import read_grid
from ...io.table import Table, table_with
from ...samples import SampleLabels, read_arff
from ...samples.features import feature_values
from ...samples.headings import id_heading
from .items import Items

ARRAYS = (".npy", ".npz")
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class TableInputs:
    """Features. A table's columns are found by heading, so their order does not matter."""

    width: int
    columns: list[str] | None = None
    """``None`` for a model that was trained on an array."""
    id: str | None = None

    @classmethod
    def learn(cls, data: Path, labels: SampleLabels) -> Self:
        if content_suffix(data) in ARRAYS:
            return cls(read_array(data).shape[1])
        _, _, columns, id = labels.feature_table(data)
        return cls(len(columns), columns, id)

    def labelled(self, data: Path, labels: SampleLabels) -> Items:
        if content_suffix(data) in ARRAYS:
            return Items.one_each(labels.ids, _in_order(self._array(data), labels, data))
        keys, table, *_ = labels.feature_table(data)
        try:
            values = self._values(table)
        except ValueError as error:
            fix = " If that column is no feature, name it with ignore=." * (
                "a number" in str(error)
            )
            raise ValueError(f"{error}{fix}") from None
        return Items.one_each(labels.ids, labels.features(values, ids=keys))

    def unlabelled(self, paths: Sequence[Path]) -> Items:
        ids, parts = [], []
        for path in paths:
            if content_suffix(path) in (*ARRAYS, ".arff"):
                parts.append(self._array(path))
                ids += numbered_ids(path, parts[-1].shape[0])
            else:
                table = table_with(read_grid(path), self._columns(path)[:1])
                parts.append(self._values(table))
                ids += row_ids(table, self.id, self._columns(path))
        if len(parts) > 1:
            parts = [sp.vstack(parts) if any(map(sp.issparse, parts)) else np.vstack(parts)]
        return Items.one_each(ids, parts[0])

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> tuple[nn.Module, Tensor, int]:
        return scorer, torch.zeros(2, self.width), 1

    def _values(self, table: Table) -> np.ndarray:
        return feature_values(table, self._columns(table.path))

    def _columns(self, path: Any) -> list[str]:
        if self.columns is None:
            raise ValueError(f"{path} is a table, but the model learned from an array. Give one.")
        return self.columns

    def _array(self, path: Path) -> Any:
        values = read_arff(path).x if content_suffix(path) == ".arff" else read_array(path)
        if values.shape[1] != self.width:
            raise ValueError(
                f"{path} has {values.shape[1]} columns, but the model takes {self.width} features."
            )
        for start in range(0, values.shape[0], _ROWS_AT_ONCE):
            block = values[start : start + _ROWS_AT_ONCE]
            if np.isinf(block.data if sp.issparse(block) else block).any():
                row = start + np.nonzero(abs(block) == np.inf)[0][0]
                raise ValueError(
                    f"{path}, row {row}: a value is infinite. Use NaN if it is missing."
                )
        return values


def read_array(path: Path) -> Any:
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


def numbered_ids(path: Path, count: int) -> list[str]:
    return [f"{path.name}:{row}" for row in range(count)]


def row_ids(table: Table, id: str | None, used: Sequence[str]) -> list[str]:
    """Each row's id, or else its line."""
    if id is None or id not in table:
        id = id_heading(table, list(filter(None, table.other_columns(used))))
    if id is None or "" in table.column(id):
        return [f"{Path(table.path).name}:{line}" for line in table.lines]
    return table.text(id)


def _in_order(values: Any, labels: SampleLabels, path: Path) -> Any:
    """An array has no ids, so it follows the label file, unless that numbers its rows."""
    count = values.shape[0]
    if count != len(labels):
        raise ValueError(
            f"{path} has {count} rows, but there are labels for {len(labels)} samples. Give each "
            "row one line of labels, in the same order."
        )
    numbers = np.array([int(id) if id.isdecimal() and len(id) < 18 else -1 for id in labels.ids])
    rows = numbers - numbers.min()
    is_numbered = numbers.min() in (0, 1) and (np.sort(rows) == np.arange(count)).all()
    return values[rows] if is_numbered and (np.diff(rows) != 1).any() else values
