"""The one batcher: from a data set to a model's arguments and targets, on the model's device."""

import inspect
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from accelerate.utils import send_to_device
from torch import Tensor, nn
from torch.utils.data import Dataset, TensorDataset, default_collate

from .._arrays import is_sparse, to_csr, to_numpy
from .._devices import device_of
from ..nn import Classifier
from ..nn.backbones.tabular import input_dtype
from .graphs import is_graph, labelled_store, masked_nodes


class Rows(Dataset[Any]):
    """A matrix of features, and perhaps one of targets, as a data set.

    Each may be an array, a tensor, a sparse matrix or a memory-mapped file. Only one batch at a
    time is read and made dense, so they may be larger than memory.

    Args:
        features: ``[samples, channels]``.
        y: Targets ``[samples, labels]``, or class indices ``[samples]``. :func:`fit` aligns the
            columns of a data frame with the head's labels by name.
        rows: The indices of the rows to use, which are not copied. By default, all of them.
        sample_weight: ``[samples]``: each sample's weight in the loss.

    Example:
        >>> Rows([[1, 2], [3, 4]], [[0], [1]], rows=[1])[0]
        (tensor([3., 4.]), tensor([1.]))
    """

    batch_size = 1024
    """For prediction. Rows are so cheap that smaller batches would be mostly overhead."""
    _is_fixed = True

    def __init__(
        self, features: Any, y: Any = None, rows: Any = None, *, sample_weight: Any = None
    ) -> None:
        self.features, self.y, self.sample_weight = map(as_matrix, (features, y, sample_weight))
        self.frame = y if hasattr(y, "columns") else None
        count = self.features.shape[0]
        for name, own in {"targets": self.y, "sample_weight": self.sample_weight}.items():
            if own is not None and own.shape[0] != count:
                raise ValueError(
                    f"There are {count} rows of features but {own.shape[0]} of {name}."
                )
        self.rows = np.arange(count) if rows is None else np.asarray(rows, dtype=int)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        return tuple(field[0] for field in self.take([index], torch.float32) if field is not None)

    def take(self, indices: Any, dtype: torch.dtype | None) -> list[Any]:
        """Read one batch.

        Args:
            indices: Positions in this data set.
            dtype: That of the features, or ``None`` to leave a sparse matrix as it is.

        Returns:
            The features, targets and weights as tensors, with ``None`` for those not given.
        """
        rows = self.rows[indices]
        y, weight = (None if m is None else _tensor(m, rows) for m in (self.y, self.sample_weight))
        if y is not None and y.dim() > 1:
            y = y.float()
        return [self._inputs(rows, dtype), y, weight]

    def _inputs(self, rows: np.ndarray, dtype: torch.dtype | None) -> Any:
        return self.features[rows] if dtype is None else _tensor(self.features, rows).to(dtype)


class _Items(Rows):
    """Rows whose features are the items of any other data set."""

    batch_size = 32
    _is_fixed = False

    def __init__(self, items: Any, y: Any, rows: Any) -> None:
        super().__init__(np.arange(len(items)), y, rows)
        self.items = items

    def _inputs(self, rows: np.ndarray, dtype: torch.dtype | None) -> Any:
        return _collated(_items_at(self.items, rows.tolist()))


class ComputedRows(Rows):
    """Rows that are computed again on resuming, when another device may change their last bits."""

    _is_fixed = False


def subset(inputs: Any, y: Any, rows: Any = None) -> Rows:
    """A data set of these rows of a matrix or of any other inputs, with their rows of ``y``."""
    is_matrix = isinstance(inputs, np.ndarray) or sp.issparse(inputs)
    return (Rows if is_matrix else _Items)(inputs, y, rows)


def as_matrix(values: Any) -> Any:
    if values is None:
        return None
    return sp.csr_array(values) if sp.issparse(values) else to_numpy(values)


def as_data_set(data: Any) -> Any:
    """A graph or a matrix becomes a data set. Integer arrays are left alone, as they may be ids."""
    if (
        sp.issparse(data)
        or hasattr(data, "columns")
        or (isinstance(data, np.ndarray) and data.dtype.kind == "f")
    ):
        data = Rows(data)
    data = [data] if is_graph(data) else data
    if len(data) == 0:
        raise ValueError("The data set is empty.")
    return data


class Batch(NamedTuple):
    inputs: Sequence[Any]
    named: Mapping[str, Any]
    """``backbone(*inputs, **named)`` takes the batch."""
    y: Any
    sample_weight: Tensor | None
    scored: Tensor | None
    """The rows of the model's output that ``y`` describes, or ``None`` for all of them."""

    @property
    def weighting(self) -> dict[str, Tensor]:
        """Keywords for the loss. A head's own loss need not take weights unless there are some."""
        return {} if self.sample_weight is None else {"sample_weight": self.sample_weight}

    def logits(self, model: Any, **options: Any) -> Tensor:
        logits = model(*self.inputs, **self.named, **options)
        return logits if self.scored is None else logits.index_select(0, self.scored)


class Batcher:
    """Reads batches of ``data`` for ``model``. Of a graph, the nodes in ``mask`` are scored."""

    def __init__(self, model: Classifier, data: Any, mask: str | None = None) -> None:
        self.data, self._mask, self._backbone = as_data_set(data), mask, model.backbone
        self._device = device_of(model)
        is_sparse = sp.issparse(getattr(self.data, "features", None)) and _takes_sparse(model)
        self._dtype = None if is_sparse else input_dtype(model)
        if getattr(data, "frame", None) is not None and hasattr(model.head, "taxonomy"):
            y = model.head.taxonomy.align(data.frame)  # type: ignore[union-attr,operator]
            self.data = Rows(data.features, y, data.rows, sample_weight=data.sample_weight)

    def in_order(self, batch_size: int | None = None) -> list[range]:
        size, count = batch_size or getattr(self.data, "batch_size", 32), len(self.data)
        return [range(start, min(start + size, count)) for start in range(0, count, size)]

    def batch(self, indices: Iterable[int], filling: Sequence[int] = ()) -> Batch:
        """The items at ``filling`` pass through the model too, but are not scored."""
        own = list(indices)
        inputs, y, weight, scored = self.read([*own, *filling])
        if filling:
            count = len(self.read(own)[1]) if own else 0
            scored = torch.arange(count) if scored is None else scored[:count]
            y, weight = y[:count], None if weight is None else weight[:count]
        y, weight = map(_at_most_float32, (y, weight))
        # A copy to the CPU that did not block could be read before it had arrived.
        non_blocking = self._device.type != "cpu"
        if self._dtype != torch.float64:  # Otherwise the model subtracts an offset on the host.
            inputs = send_to_device(inputs, self._device, non_blocking)
        rest = send_to_device([y, weight, scored], self._device, non_blocking)
        return Batch(*self._arguments(inputs), *rest)

    def targets(self) -> Iterator[Any]:
        """The targets that are scored, in parts."""
        if isinstance(self.data, Rows):
            return iter([self.data.y[self.data.rows]])
        return (to_numpy(self.read(part)[1]) for part in self.in_order())

    def checksum(self) -> int | None:
        """That of all the data, or ``None`` for a data set that may change its items at random."""
        data, total = self.data, 0
        if isinstance(data, Rows) and data._is_fixed:
            fields = [own for own in (data.features, data.y, data.sample_weight) if own is not None]
            parts: Any = ([own[data.rows[part]] for own in fields] for part in self.in_order())
        elif isinstance(data, list | tuple | TensorDataset):
            parts = getattr(data, "tensors", data)
        else:
            return None
        for part in parts:
            for array in _arrays_in(part):
                total = zlib.crc32(np.ascontiguousarray(array), total)
        return total

    def read(self, indices: Sequence[int]) -> list[Any]:
        """The inputs, targets, weights and scored rows of these items, on the host."""
        if isinstance(self.data, Rows):
            return [*self.data.take(indices, self._dtype), None]
        items = _items_at(self.data, list(indices))
        if isinstance(items[0], tuple | list):
            inputs, *rest = (_collated(list(field)) for field in zip(*items, strict=True))
            y = rest.pop() if rest else None
            inputs = [inputs, *rest] if rest else inputs
        else:
            inputs = _collated(items)
            y = labelled_store(inputs).get("y") if is_graph(inputs) else None
        scored = masked_nodes(inputs, self._mask) if self._mask and is_graph(inputs) else None
        return [inputs, y if scored is None or y is None else y[scored], None, scored]

    def _arguments(self, inputs: Any) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """Spread a tuple, a dict or a graph over the backbone's parameters, if it has several."""
        if isinstance(inputs, Tensor | sp.sparray):
            return [inputs], {}
        names = inspect.getfullargspec(self._backbone.forward).args[1:]
        if is_graph(inputs) and {"edge_index", "edge_index_dict"} & set(names):
            fields = {name: getattr(inputs, name, None) for name in names if name != "y"}
            return [], {name: field for name, field in fields.items() if field is not None}
        if isinstance(inputs, Mapping) and inputs.keys() & names:
            return [], inputs
        return inputs if isinstance(inputs, list) and len(names) != 1 else [inputs], {}


def _items_at(data: Any, indices: list[int]) -> list[Any]:
    take = getattr(data, "__getitems__", None)
    return take(indices) if take else [data[index] for index in indices]


def _takes_sparse(model: Classifier) -> bool:
    scorer = getattr(model.head, "scorer", model.head)
    return type(model.backbone) is nn.Identity and getattr(scorer, "takes_sparse", False)


def _arrays_in(value: Any) -> Iterator[np.ndarray]:
    value = value.to_dict() if is_graph(value) else value
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _arrays_in(part)
    elif is_sparse(value):
        matrix = to_csr(value)
        yield from (matrix.data, matrix.indices, matrix.indptr)
    elif isinstance(value, Tensor | np.ndarray | Number):
        yield to_numpy(value)


def _at_most_float32(values: Any) -> Any:
    return values.float() if getattr(values, "dtype", None) == torch.float64 else values


def _tensor(matrix: Any, rows: np.ndarray) -> Tensor:
    return torch.from_numpy(to_numpy(matrix[rows]))


def _collated(values: list[Any]) -> Any:
    if type(values[0]) is tuple:
        return [_collated(list(field)) for field in zip(*values, strict=True)]
    if is_graph(values[0]):
        from torch_geometric.data import Batch as Graphs

        return Graphs.from_data_list(values)
    return default_collate(values)
