"""The area under the precision-recall curve, exactly as DCASE 2019 Task 5 scores it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..taxonomy.formats.dcase import DcaseGroup
from .inputs import count_at_least, scores_and_masks

MIN_THRESHOLD = 0.01


class Auprc(NamedTuple):
    micro: float
    macro: float


class _Curve(NamedTuple):
    thresholds: np.ndarray
    counts: np.ndarray
    """``[3, thresholds]``: true positives, false positives and false negatives."""


def challenge_auprc(
    scores: Any,
    y: Any,
    groups: Sequence[Sequence[int]] | None = None,
    incomplete: Sequence[int | None] | None = None,
) -> Auprc:
    """The challenge's AUPRC, which is not average precision.

    A coarse group's thresholds are 1 and its distinct scores of at least 0.01, but for those of its
    incomplete tag ``X``. Each clip and group counts:

    - A true positive for each complete tag that is true and predicted. One more if ``X`` is true,
      some tag is predicted, and no complete tag is a true positive.
    - A false positive for each complete tag that is predicted and not true, unless ``X`` is true.
      One more if ``X`` is predicted, nothing is true, and some complete tag is not predicted.
    - A false negative for each complete tag that is true and not predicted. One more if only ``X``
      is true, and nothing is predicted.

    Precision and recall divide by at least 0.5. The area is the trapezoid rule from recall 0,
    precision 1 to recall 1, precision 0. Macro averages the groups. Micro pools all thresholds, and
    takes each group's counts at its nearest own threshold that is not lower.

    The official scorer orders tied recalls by an unstable sort, which moves its macro score by up
    to 0.007. Here they are in order of falling threshold.

    Args:
        scores: Probabilities ``[samples, tags]``.
        y: 0 or 1, in the same shape.
        groups: The columns of each coarse group. By default each column is a group.
        incomplete: Each group's column for "this group, fine class unknown", or ``None``.

    Returns:
        The ``micro`` and the ``macro`` area.
    """
    values, present, known = scores_and_masks(scores, y)
    if not known.all():
        cell = np.argwhere(~known)[0].tolist()
        raise ValueError(f"The challenge's AUPRC needs every target, but y{cell} is unknown.")
    if values.min() < 0 or values.max() > 1:
        raise ValueError(
            f"The challenge's AUPRC takes probabilities, but the scores run from {values.min():g} "
            f"to {values.max():g}."
        )
    groups = [[column] for column in range(values.shape[1])] if groups is None else groups
    values = values.astype(float, copy=False)
    curves = [
        _group_curve(values, present, list(columns), extra)
        for columns, extra in zip(groups, incomplete or [None] * len(groups), strict=True)
    ]
    return Auprc(_area(_pooled(curves)), float(np.mean([_area(curve.counts) for curve in curves])))


def dcase_auprc(
    scores: Mapping[str, Any], truth: Mapping[str, Any], groups: Sequence[DcaseGroup]
) -> dict[str, float]:
    """The four figures of the challenge, from one column of values for each tag.

    A level is scored if ``scores`` has its tags. An incomplete tag that it lacks scores 0.

    Args:
        scores: Each tag's probabilities ``[samples]``.
        truth: Each tag's targets ``[samples]``.
        groups: The coarse groups, as in ``Dcase2019Task5.groups``.

    Returns:
        ``"fine/micro_auprc"``, ``"fine/macro_auprc"`` and the same for ``"coarse"``.
    """
    levels: dict[str, tuple[list[list[str]], list[str | None]]] = {
        "fine": ([group.fine for group in groups], [group.incomplete for group in groups]),
        "coarse": ([[group.coarse] for group in groups], [None] * len(groups)),
    }
    figures = {}
    for level, (complete, incomplete) in levels.items():
        tags = [tag for group in complete for tag in group]
        if not any(tag in scores for tag in tags):
            continue
        extra = [tag for tag in incomplete if tag]
        never = np.zeros(len(truth[tags[0]]))
        columns = [scores[tag] for tag in tags] + [scores.get(tag, never) for tag in extra]
        tags += extra
        figures[f"{level}/micro_auprc"], figures[f"{level}/macro_auprc"] = challenge_auprc(
            np.column_stack(columns),
            np.column_stack([truth[tag] for tag in tags]),
            [[tags.index(tag) for tag in group] for group in complete],
            [tags.index(tag) if tag else None for tag in incomplete],
        )
    return figures


def _group_curve(
    values: np.ndarray, present: np.ndarray, columns: list[int], incomplete: int | None
) -> _Curve:
    scores, true = values[:, columns], present[:, columns]
    thresholds = np.unique(np.append(scores[scores >= MIN_THRESHOLD], 1.0))

    def reach(part: np.ndarray) -> np.ndarray:
        return count_at_least(part, thresholds)

    vague = np.zeros(len(values), dtype=bool) if incomplete is None else present[:, incomplete]
    tp = reach(scores[true])
    fp = reach(scores[~true & ~vague[:, None]])
    fn = true.sum() - tp
    if incomplete is not None:
        vague_score, no_fine_tag = values[:, incomplete], ~true.any(1)
        highest = np.maximum(scores.max(1), vague_score)
        # X is true and some tag is predicted, unless a complete tag is already a true positive.
        tp = tp + reach(highest[vague]) - reach(np.where(true, scores, -1).max(1)[vague])
        # X is predicted and nothing is true, unless every complete tag is already a false positive.
        empty = no_fine_tag & ~vague
        fp += reach(vague_score[empty]) - reach(np.minimum(vague_score, scores.min(1))[empty])
        # Only X is true, and nothing is predicted.
        fn += (no_fine_tag & vague).sum() - reach(highest[no_fine_tag & vague])
    return _Curve(thresholds, np.stack([tp, fp, fn]))


def _pooled(curves: list[_Curve]) -> np.ndarray:
    """At each threshold of any curve, the sum of every curve's counts at its next threshold."""
    thresholds = np.concatenate([curve.thresholds for curve in curves])
    order = np.argsort(-thresholds, kind="stable")
    steps = np.concatenate([-np.diff(curve.counts, append=0) for curve in curves], axis=1)
    is_last = np.diff(thresholds[order], append=-1) != 0
    return steps.take(order, axis=1).cumsum(1).compress(is_last, axis=1)[:, ::-1]


def _area(counts: Any) -> float:
    tp, fp, fn = counts[:, ::-1]
    precision, recall = tp / np.maximum(tp + fp, 0.5), tp / np.maximum(tp + fn, 0.5)
    order = np.argsort(recall, kind="stable")
    heights = np.concatenate([[1], precision[order], [0]])
    return float(np.trapezoid(heights, np.concatenate([[0], recall[order], [1]])))
