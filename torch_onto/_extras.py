"""Libraries that only some features need."""

import importlib
from typing import Any


def require(module: str, purpose: str, *, package: str | None = None) -> Any:
    """Import ``module``, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs: pip install {package or module}") from error
