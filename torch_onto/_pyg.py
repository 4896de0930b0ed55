"""Using PyG without its import time, or its warnings that no user can act on."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any


@contextmanager
def quiet_pyg() -> Iterator[None]:
    """Hide the two warnings that PyG 2.8.1 causes when it is imported and builds a convolution."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`torch.jit.script` is", FutureWarning)
        warnings.filterwarnings("ignore", ".*'typing._eval_type'", DeprecationWarning)
        yield


def pyg_layers() -> Any:
    """``torch_geometric.nn``. Importing it takes seconds, which the default head need not wait."""
    with quiet_pyg():
        import torch_geometric.nn

    return torch_geometric.nn


def is_pyg_convolution(value: Any) -> bool:
    """Whether this is one of PyG's convolution classes, or one with keywords bound to it."""
    kind = value.func if isinstance(value, partial) and not value.args else value
    if not (isinstance(kind, type) and kind.__module__.startswith("torch_geometric.")):
        return False
    return getattr(pyg_layers().conv, kind.__name__, None) is kind
