"""Libraries that only some features need."""

import importlib
from typing import Any


def require(module: str, purpose: str, *, package: str | None = None) -> Any:
    """Import ``module``, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs: pip install {package or module}") from error


def require_gensim(purpose: str, alternative: str) -> Any:
    """Import ``gensim.models``, or say why it is absent and what to do instead."""
    try:
        return importlib.import_module("gensim.models")
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs gensim, which has no build for Python 3.14. Install torch-onto under "
            f"Python 3.13, where gensim comes with it, or {alternative}."
        ) from error
