"""PyG's calls of deprecated functions, which nobody who uses this library can act on."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_pyg() -> Iterator[None]:
    """Hide the two warnings that PyG 2.8.1 causes when it is imported and builds a convolution."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`torch.jit.script` is", FutureWarning)
        warnings.filterwarnings("ignore", ".*'typing._eval_type'", DeprecationWarning)
        yield
