"""Data sets to batches of inputs and targets."""

from typing import Any

from torch.utils.data import DataLoader, default_collate
from torch_geometric.data import Batch, Data, HeteroData


def loader(data: Any, batch_size: int, **options: Any) -> DataLoader[Any]:
    """Batch items that are ``(input, target)`` pairs, PyG graphs with ``y``, or inputs alone."""
    if len(data) == 0:
        raise ValueError("The data set is empty.")
    return DataLoader(data, batch_size, collate_fn=collate, **options)


def collate(items: list[Any]) -> list[Any]:
    """Return ``[inputs, targets]``, or ``[inputs]`` where there are none."""
    if isinstance(items[0], tuple | list):
        return [_stack(list(field)) for field in zip(*items, strict=True)]
    inputs = _stack(items)
    return [inputs] if getattr(inputs, "y", None) is None else [inputs, inputs.y]


def _stack(values: list[Any]) -> Any:
    graphs = isinstance(values[0], Data | HeteroData)
    return Batch.from_data_list(values) if graphs else default_collate(values)
