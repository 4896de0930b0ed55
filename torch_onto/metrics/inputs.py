"""What every metric checks first."""

from typing import Any

import numpy as np

from .._arrays import split_targets, to_numpy


def scores_and_masks(scores: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the scores as an array, and the targets' masks (present, known)."""
    values, targets = to_numpy(scores), to_numpy(y)
    if values.shape != targets.shape or values.ndim != 2 or values.size == 0:
        raise ValueError(
            "Predictions and targets must both be [samples, labels] and not empty, but they are "
            f"{list(values.shape)} and {list(targets.shape)}."
        )
    if not np.isfinite(values).all():
        cell = np.argwhere(~np.isfinite(values))[0].tolist()
        raise ValueError(f"Predictions must be finite, but cell {cell} is {values[*cell]}.")
    return values, *split_targets(targets)


def count_at_least(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold, how many of the values reach it."""
    return values.size - np.searchsorted(np.sort(values, axis=None), thresholds)
