"""What every metric checks first."""

from typing import Any

import numpy as np

from .._arrays import split_targets, to_numpy
from .._messages import quoted
from ..taxonomy import Taxonomy


def scores_and_masks(
    scores: Any, y: Any, taxonomy: Taxonomy | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the scores as an array, and the targets' masks (present, known).

    Data frames are aligned by name: with the taxonomy if there is one, and otherwise with ``y``.
    """
    if taxonomy is not None:
        ordered = in_label_order(y, taxonomy)
        if ordered is not y and not hasattr(scores, "columns"):
            raise ValueError(
                "The columns of y are not in the taxonomy's order, and the scores have no names to "
                "say which order they follow. Pass them as a data frame too."
            )
        scores, y = in_label_order(scores, taxonomy), ordered
    elif hasattr(scores, "columns") and hasattr(y, "columns"):
        if unmatched := set(scores.columns) ^ set(y.columns):
            raise ValueError(
                "Predictions and targets must have the same columns, but only one of them has "
                f"{quoted(sorted(map(str, unmatched)))}."
            )
        scores = scores[y.columns]
    values, targets = _numbers(scores), _numbers(y)
    if values.shape != targets.shape or values.ndim != 2 or values.size == 0:
        raise ValueError(
            "Predictions and targets must both be [samples, labels] and not empty, but they are "
            f"{list(values.shape)} and {list(targets.shape)}."
        )
    if not np.isfinite(values).all():
        cell = np.argwhere(~np.isfinite(values))[0].tolist()
        raise ValueError(f"Predictions must be finite, but cell {cell} is {values[*cell]}.")
    return values, *split_targets(targets)


def in_label_order(values: Any, taxonomy: Taxonomy) -> Any:
    """Put the named columns of a data frame in the taxonomy's order. All else is returned as is."""
    if not all(isinstance(heading, str) for heading in getattr(values, "columns", [0])):
        return values
    positions = taxonomy.indices(list(values.columns))
    return values if (np.diff(positions) > 0).all() else values.iloc[:, positions.argsort()]


def _numbers(values: Any) -> np.ndarray:
    array = to_numpy(values)
    is_mixed_frame = array.dtype == object and hasattr(values, "columns")
    return values.to_numpy(float, na_value=np.nan) if is_mixed_frame else array


def count_at_least(
    values: np.ndarray, thresholds: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each threshold, the number or the total weight of the values that reach it."""
    if weights is None:  # Sorting values alone is several times faster than sorting indices.
        return values.size - np.searchsorted(np.sort(values, axis=None), thresholds)
    order = np.argsort(-values)
    return np.append(0, weights[order].cumsum())[count_at_least(values, thresholds)]
