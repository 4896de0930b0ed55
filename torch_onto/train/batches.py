"""Data sets to batches of inputs and targets."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.utils.data import BatchSampler, DataLoader, Dataset, RandomSampler, default_collate

from .._arrays import UNKNOWN, to_numpy


class Rows(Dataset[Any]):
    """A matrix of features, and perhaps one of targets, as a data set.

    Each may be an array, a tensor, a sparse matrix or a memory-mapped file. Only a batch at a time
    is read and made dense, so they may be larger than memory.

    Args:
        rows: Use only these, without copying them.
    """

    batch_size = 1024
    """For prediction. Rows are so cheap that smaller batches would be mostly overhead."""

    def __init__(self, features: Any, y: Any = None, rows: Any = None) -> None:
        self.matrices = [
            sp.csr_array(matrix) if sp.issparse(matrix) else to_numpy(matrix)
            for matrix in (features, y)
            if matrix is not None
        ]
        counts = [matrix.shape[0] for matrix in self.matrices]
        if counts[0] != counts[-1]:
            raise ValueError(f"There are {counts[0]} rows of features but {counts[1]} of targets.")
        self.rows = np.arange(counts[0]) if rows is None else np.asarray(rows, dtype=int)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        return tuple(field[0] for field in self.__getitems__([index]))

    def __getitems__(self, indices: list[int]) -> "_Stacked":
        batch = (to_numpy(matrix[self.rows[indices]]) for matrix in self.matrices)
        return _Stacked(torch.from_numpy(part.astype(np.float32, copy=False)) for part in batch)


class _Chosen(Dataset[Any]):
    def __init__(self, inputs: Any, y: Any, rows: np.ndarray) -> None:
        self.inputs, self.rows = inputs, rows
        self.targets = None if y is None else Rows(y, rows=rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Any:
        item = self.inputs[int(self.rows[index])]
        return item if self.targets is None else (item, self.targets[index][0])


def subset(inputs: Any, y: Any, rows: Any = None) -> Any:
    """A data set of these rows of a matrix or of any other inputs, with their rows of ``y``."""
    if isinstance(inputs, np.ndarray) or sp.issparse(inputs):
        return Rows(inputs, y, rows)
    return _Chosen(inputs, y, np.arange(len(inputs)) if rows is None else rows)


class _Stacked(list[Tensor]):
    """The fields of a batch that needs no collating."""


class SharedBatches:
    """This process's part of each shuffled batch. No item is dropped or counted twice for it.

    A part that is too small for batch normalization is filled with items whose targets are unknown.
    """

    def __init__(self, data: Any, batch_size: int, process: int, processes: int) -> None:
        self.shuffler, self._process, self._processes = torch.Generator(), process, processes
        whole = batch_size * processes
        # Batch normalization cannot train on one item; shuffling changes which is left over.
        lone_item = len(data) > whole and len(data) % whole == 1
        self._batches = BatchSampler(RandomSampler(data, generator=self.shuffler), whole, lone_item)
        self._data, self._least, self._filled = data, min(2, batch_size), 0

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[list[Any]]:
        options = {"batch_sampler": self._own_rows(), "generator": self.shuffler}
        for inputs, y in loader(self._data, 1, **options):
            if self._filled:
                y = y.float()
                y[-self._filled :] = UNKNOWN
            yield [inputs, y]

    def _own_rows(self) -> Iterator[list[int]]:
        for batch in self._batches:
            own = batch[self._process :: self._processes]
            filling = batch[: max(0, min(self._least, len(batch)) - len(own))]
            self._filled = len(filling)
            yield own + filling


def loader(data: Any, batch_size: int, **options: Any) -> DataLoader[Any]:
    """Batch items that are ``(input, target)`` pairs, PyG graphs with ``y``, or inputs alone."""
    check_not_empty(data)
    return DataLoader(data, batch_size, collate_fn=collate, **options)


def check_not_empty(data: Any) -> None:
    if len(data) == 0:
        raise ValueError("The data set is empty.")


def collate(items: list[Any]) -> list[Any]:
    """Return ``[inputs, targets]``, or ``[inputs]`` where there are none."""
    if isinstance(items, _Stacked):
        return list(items)
    if isinstance(items[0], tuple | list):
        return [_stack(list(field)) for field in zip(*items, strict=True)]
    inputs = _stack(items)
    return [inputs] if getattr(inputs, "y", None) is None else [inputs, inputs.y]


def _stack(values: list[Any]) -> Any:
    pyg = sys.modules.get("torch_geometric.data")  # Nobody holds a graph before it is imported.
    if pyg and isinstance(values[0], pyg.Data | pyg.HeteroData):
        return pyg.Batch.from_data_list(values)
    return default_collate(values)
