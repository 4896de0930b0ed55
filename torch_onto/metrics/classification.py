"""Average precision and F1, with unknown targets left out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._arrays import to_numpy
from .inputs import count_at_least, scores_and_masks


@dataclass(frozen=True)
class Score:
    """The averages of a metric, and its value for each label."""

    micro: float
    """The metric over all pairs of sample and label."""
    macro: float
    """The mean of the labels' own scores."""
    per_label: np.ndarray = field(repr=False)
    """NaN for the labels that the macro score leaves out."""
    never_true: int
    """How many labels have no positive. They count in the micro score only."""
    always_true: int
    """How many labels were left out of both scores because they have no negative."""


def average_precision(
    scores: Any, y: Any, *, keep_always_true: bool = False, sample_weight: Any = None
) -> Score:
    r"""Compute the mean of the precision at each positive, as scikit-learn defines it.

    .. math:: \mathrm{AP} = \sum_n (R_n - R_{n-1}) P_n

    Here :math:`P_n` and :math:`R_n` are the precision and recall at the :math:`n`-th threshold.

    Args:
        scores: Any scores ``[samples, labels]``, where higher means likelier.
        y: Targets in the same shape. -1 and NaN are unknown, and are left out. If both are data
            frames, their columns are matched by name.
        keep_always_true: Whether to score the labels that every sample has. Such a label, as a
            root often is, flatters any model.
        sample_weight: ``[samples]``: each sample's weight.

    Returns:
        The micro and macro averages, and each label's score.

    Example:
        >>> average_precision([[0.9, 0.2], [0.4, 0.3]], [[1, 0], [0, 1]]).macro
        1.0
    """
    values, present, known = scores_and_masks(scores, y)
    weights = None
    if sample_weight is not None:
        weights = np.broadcast_to(to_numpy(sample_weight)[:, None], values.shape)
        present, known = present & (weights > 0), known & (weights > 0)
    occurs, kept = _label_masks(present, known, keep_always_true)
    known = known & kept
    per_label = np.full(len(kept), np.nan)
    columns = [np.ascontiguousarray(matrix.T) for matrix in (values, present, known)]
    for label in np.flatnonzero(occurs & kept):
        own = (matrix[label] for matrix in columns)
        own_weights = None if weights is None else weights[:, label]
        per_label[label] = _average_precision(*own, weights=own_weights)
    micro = _average_precision(values, present & known, known, weights=weights)
    return _score(micro, per_label, occurs, kept)


def f1_score(predicted: Any, y: Any, *, keep_always_true: bool = False) -> Score:
    r"""Compute the harmonic mean of precision and recall, as scikit-learn defines it.

    .. math:: F_1 = \frac{2\,\mathrm{TP}}{2\,\mathrm{TP} + \mathrm{FP} + \mathrm{FN}}

    Args:
        predicted: 0 or 1, ``[samples, labels]``, such as ``scores >= 0.5`` or :func:`top_label`.
        y: As for :func:`average_precision`.
        keep_always_true: As for :func:`average_precision`.

    Returns:
        The micro and macro averages, and each label's score.

    Example:
        >>> f1_score([[1, 0], [1, 1]], [[1, 0], [0, 1]]).micro
        0.8
    """
    values, present, known = scores_and_masks(predicted, y)
    chosen = values == 1
    if values.dtype != bool and not (chosen | (values == 0)).all():
        raise ValueError("F1 takes predictions of 0 or 1. Pass scores >= 0.5 or top_label(scores).")
    occurs, kept = _label_masks(present, known, keep_always_true)
    hits = 2 * (chosen & present).sum(0)
    totals = (chosen & known).sum(0) + present.sum(0)
    per_label = np.where(occurs & kept, hits / np.maximum(totals, 1), np.nan)
    return _score(hits[kept].sum() / totals[kept].sum(), per_label, occurs, kept)


def top_label(scores: Any) -> Any:
    """Mark each sample's highest score, which is the prediction for single-label data.

    Args:
        scores: ``[..., labels]``.

    Returns:
        Booleans in the same shape: a data frame if ``scores`` is one, and otherwise an array.
    """
    values = to_numpy(scores)
    if np.isnan(values).any():
        raise ValueError("Scores must not be NaN, or there is no highest one.")
    marks = values.argmax(-1, keepdims=True) == np.arange(values.shape[-1])
    is_frame = hasattr(scores, "columns")
    return type(scores)(marks, scores.index, scores.columns) if is_frame else marks


def _average_precision(values: Any, present: Any, known: Any, *, weights: Any) -> float:
    positives = values[present]
    hit_weights = None if weights is None else weights[present]
    all_weights = None if weights is None else weights[known]
    hits = count_at_least(positives, positives, hit_weights)
    answers = count_at_least(values[known], positives, all_weights)
    return float(np.average(hits / answers, weights=hit_weights))


def _label_masks(
    present: np.ndarray, known: np.ndarray, keep_always_true: bool
) -> tuple[np.ndarray, np.ndarray]:
    occurs = np.asarray(present.any(0))
    kept = ~occurs | (known ^ present).any(0) | keep_always_true
    if not np.any(occurs & kept):
        raise ValueError(
            "No label has both a positive (1) and a negative (0) sample. Score more samples, or "
            "pass y > 0 if -1 means absent."
        )
    return occurs, kept


def _score(micro: float, per_label: np.ndarray, occurs: np.ndarray, kept: np.ndarray) -> Score:
    macro = float(np.nanmean(per_label))
    return Score(float(micro), macro, per_label, int((~occurs).sum()), int((~kept).sum()))
