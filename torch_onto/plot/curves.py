"""Scores as curves and intervals."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from .._arrays import split_targets, to_numpy
from ..metrics.inputs import count_at_least
from ..taxonomy import Taxonomy
from .style import colour, new_figure, plain

_MOST_PANELS, _MOST_NAMED, _MOST_CURVES = 4, 12, 60
_RECALLS = np.linspace(0, 1, 201)


def precision_recall(scores: Any, y: Any, taxonomy: Taxonomy) -> Figure:
    """Draw precision-recall curves, with a panel for each level of the taxonomy.

    A panel has the curves of its 60 commonest labels, and in black the micro-average of all its
    labels. The fourth and deeper levels share a panel. Precision is interpolated: at each recall
    it is the highest that is reached at that recall or a greater one.

    Args:
        scores: ``[samples, labels]``, higher for likelier labels.
        y: The targets, as a matrix or as each sample's labels. Unknown targets are left out.
        taxonomy: The labels.

    Returns:
        The figure.
    """
    values, (present, known) = to_numpy(scores), split_targets(to_numpy(taxonomy.complete(y)))
    taxonomy.check_width(values.shape, "scores")
    counts = present.sum(0) * (known & ~present).any(0)
    if not counts.any():
        raise ValueError("No label has both a positive and a negative sample. Score more samples.")
    depths = np.unique(taxonomy.depths[counts > 0])[:_MOST_PANELS]
    rows, columns = (2, 2) if len(depths) == _MOST_PANELS else (1, len(depths))
    figure = new_figure(min(4.6 * columns, 11), 4.6 * rows)
    for panel, depth in enumerate(depths, start=1):
        axes = figure.add_subplot(rows, columns, panel)
        is_own = taxonomy.depths >= depth if depth == depths[-1] else taxonomy.depths == depth
        own = np.flatnonzero(is_own & (counts > 0))
        drawn = own[np.argsort(-counts[own], kind="stable")[:_MOST_CURVES]]
        *curves, together = (
            _curve(values[:, each][known[:, each]], present[:, each][known[:, each]])
            for each in [*drawn, own]
        )
        names = [f"all {len(own)} labels"]
        lines = axes.plot(*together.T, color="black", lw=2, zorder=3)
        if len(own) <= _MOST_NAMED:
            names += [plain(name) for name in np.array(taxonomy.names)[drawn]]
            lines += [axes.plot(*c.T, color=colour(i), lw=1)[0] for i, c in enumerate(curves)]
        else:
            axes.add_collection(LineCollection(curves, color="C0", lw=0.6, alpha=0.3))
        # Below the axes, where it covers no curve.
        place: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16), "ncols": 2}
        axes.legend(lines, names, fontsize=7, frameon=False, **place)
        deeper = " and below" if (taxonomy.depths[own] > depth).any() else ""
        axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="recall", ylabel="precision")
        axes.set_title(f"level {depth + 1}{deeper}")
    return figure


def precision_coverage(confidence: Any, is_right: Any) -> Figure:
    """Draw the precision of the surest answers, and how true their confidence is.

    Args:
        confidence: ``[answers]``, from 0 to 1.
        is_right: ``[answers]``: booleans.

    Returns:
        The figure. Its second panel has a point for each tenth of the answers.
    """
    order = np.argsort(-to_numpy(confidence), kind="stable")
    sure, right = to_numpy(confidence)[order], to_numpy(is_right)[order]
    figure = new_figure(9.2, 3.6)
    accepted, reliability = figure.subplots(1, 2)
    counts = np.arange(1, len(right) + 1)
    accepted.plot(counts / len(right), right.cumsum() / counts)
    accepted.set(xlim=(0, 1), xlabel="share of the answers, the surest first", ylabel="precision")
    accepted.set_title("Precision of the surest answers", size="medium")
    accepted.grid(alpha=0.3)
    tenths = np.array_split(counts - 1, min(10, len(counts)))
    reliability.plot([0, 1], [0, 1], color="grey", lw=0.8, ls="--")
    reliability.plot(*np.array([(sure[own].mean(), right[own].mean()) for own in tenths]).T, "o-")
    reliability.set(xlabel="confidence", ylabel="share that is right")
    reliability.set_title("A true confidence lies on the diagonal", size="medium")
    return figure


def intervals(table: Any) -> Figure:
    """Draw the mean and 95% interval of several variants, with a panel for each metric.

    Args:
        table: A data frame with the columns ``metric``, ``variant``, ``mean``, ``low`` and
            ``high``, such as the ``table`` of what :func:`~torch_onto.compare` returns.

    Returns:
        The figure.
    """
    metrics = table.groupby("metric", sort=False)
    figure = new_figure(1.5 + 3 * len(metrics), 2.6)
    panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for axes, (metric, own) in zip(panels, metrics, strict=True):
        names = list(map(plain, own["variant"]))
        axes.hlines(names, own["low"], own["high"], color="C0")
        axes.plot(own["mean"], names, "o")
        axes.set(title=plain(metric), ylim=(len(names) - 0.5, -0.5))
        axes.locator_params("x", nbins=4)
    figure.supxlabel("mean and 95% interval", fontsize="medium")
    return figure


def _curve(scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    thresholds = np.unique(scores[present])
    hits = count_at_least(scores[present], thresholds)
    best = np.maximum.accumulate(hits / count_at_least(scores, thresholds))
    reached = np.searchsorted(-hits / hits[0], -_RECALLS, side="right") - 1
    return np.column_stack([_RECALLS, best[reached]])
