"""The one training loop, and what goes around it."""

from .checkpoint import load_weights
from .inference import embed, predict
from .loop import History, fit
from .recipe import Recipe
from .results import Results, results_folder
from .split import holdout

__all__ = [
    "History",
    "Recipe",
    "Results",
    "embed",
    "fit",
    "holdout",
    "load_weights",
    "predict",
    "results_folder",
]
