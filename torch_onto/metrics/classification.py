"""Average precision and F1, with unknown targets left out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._arrays import to_numpy
from .inputs import count_at_least, scores_and_masks


@dataclass(frozen=True)
class Score:
    """A metric over all pairs of sample and label (micro), and averaged over labels (macro)."""

    micro: float
    macro: float
    per_label: np.ndarray = field(repr=False)
    """NaN for the labels that the macro score leaves out."""
    never_true: int
    """How many labels have no positive. They count in the micro score only."""
    always_true: int
    """How many labels were left out of both scores because they have no negative."""


def average_precision(scores: Any, y: Any, *, keep_always_true: bool = False) -> Score:
    """The mean precision at each positive, as scikit-learn defines it.

    A label that every sample has, such as a root, flatters any model, so it is left out unless
    ``keep_always_true`` is set.

    Example:
        >>> average_precision([[0.9, 0.2], [0.4, 0.3]], [[1, 0], [0, 1]]).macro
        1.0
    """
    values, present, known = scores_and_masks(scores, y)
    occurs, kept = _label_masks(present, known, keep_always_true)
    known = known & kept
    per_label = np.full(len(kept), np.nan)
    columns = [np.ascontiguousarray(matrix.T) for matrix in (values, present, known)]
    for label in np.flatnonzero(occurs & kept):
        own, own_present, own_known = (matrix[label] for matrix in columns)
        per_label[label] = _average_precision(own[own_known], own[own_present])
    micro = _average_precision(values if known.all() else values[known], values[present & known])
    return _score(micro, per_label, occurs, kept)


def f1_score(predicted: Any, y: Any, *, keep_always_true: bool = False) -> Score:
    """F1 of 0-or-1 predictions, such as ``scores >= 0.5`` or :func:`top_label`.

    Labels are left out as for :func:`average_precision`.
    """
    values, present, known = scores_and_masks(predicted, y)
    chosen = values == 1
    if values.dtype != bool and not (chosen | (values == 0)).all():
        raise ValueError("F1 takes predictions of 0 or 1. Pass scores >= 0.5 or top_label(scores).")
    occurs, kept = _label_masks(present, known, keep_always_true)
    hits = 2 * _column_counts(chosen & present)
    totals = _column_counts(chosen & known) + _column_counts(present)
    per_label = np.where(occurs & kept, hits / np.maximum(totals, 1), np.nan)
    return _score(hits[kept].sum() / totals[kept].sum(), per_label, occurs, kept)


def top_label(scores: Any) -> np.ndarray:
    """Mark each sample's highest score: the prediction for single-label data."""
    values = to_numpy(scores)
    if np.isnan(values).any():
        raise ValueError("Scores must not be NaN, or there is no highest one.")
    return values.argmax(-1, keepdims=True) == np.arange(values.shape[-1])


def _average_precision(everything: np.ndarray, positives: np.ndarray) -> float:
    # Sorting values alone is several times faster than sorting them with their targets.
    thresholds = np.sort(positives)
    return np.mean(count_at_least(thresholds, thresholds) / count_at_least(everything, thresholds))


def _column_counts(mask: np.ndarray) -> np.ndarray:
    return mask.sum(0, dtype=np.int32).astype(np.int64)


def _label_masks(
    present: np.ndarray, known: np.ndarray, keep_always_true: bool
) -> tuple[np.ndarray, np.ndarray]:
    occurs = np.asarray(present.any(0))
    kept = ~occurs | (known ^ present).any(0) | keep_always_true
    if not np.any(occurs & kept):
        raise ValueError("No label has both a positive and a negative sample. Score more samples.")
    return occurs, kept


def _score(micro: float, per_label: np.ndarray, occurs: np.ndarray, kept: np.ndarray) -> Score:
    macro = float(np.nanmean(per_label))
    return Score(float(micro), macro, per_label, int((~occurs).sum()), int((~kept).sum()))
