"""Labels against labels, in the order of the hierarchy."""

from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from ..graph import conditional_probability, count_cooccurrence
from ..metrics import confusion_counts
from ..taxonomy import Taxonomy
from .graphs import MOST_LABELS
from .style import Outline, new_figure, plain

_MOST_TICKS = 60


def cooccurrence(y: Any, taxonomy: Taxonomy) -> Figure:
    """Draw a heat map of the share of each column's samples that also have the row's label.

    Args:
        y: The targets, as a matrix ``[samples, labels]`` or as each sample's labels.
        taxonomy: The labels. The 700 commonest are drawn, in depth-first order.

    Returns:
        The figure.
    """
    counts = count_cooccurrence(y, labels=taxonomy)
    shown = _commonest(counts.diagonal(), taxonomy)
    shares = conditional_probability(counts[shown][:, shown]).toarray()
    return _heatmap(shares, shown, taxonomy, "of the samples with", "the share that also have")


def confusion(predicted: Any, y: Any, taxonomy: Taxonomy, *, most: int = MOST_LABELS) -> Figure:
    """Draw a confusion matrix of the most specific labels, with a row for each true label.

    A cell's colour is the share of that label's samples that got the column's label, and up to 60
    labels the cell shows their count. A missed label is divided equally among the sample's wrong
    predictions, or counts as "(none)" if it has none.
    Labels are in depth-first order, so mistakes between relatives lie near the diagonal.

    Args:
        predicted: The predictions, as a 0/1 matrix ``[samples, labels]`` or as each sample's
            labels.
        y: The targets, in either form.
        taxonomy: The labels.
        most: How many of the commonest labels to draw. The rest share the column "(other)".

    Returns:
        The figure.
    """
    counts = confusion_counts(predicted, y, taxonomy)
    totals = counts.sum(axis=1)
    shown = _commonest(totals + counts.sum(axis=0)[:-1], taxonomy, most)
    cells = counts[shown][:, [*shown, len(taxonomy)]].toarray()
    if (elsewhere := totals[shown] - cells.sum(axis=1)).max() > 1e-6:
        cells = np.column_stack([cells, elsewhere])
    figure = _heatmap(cells / totals[shown, None].clip(1), shown, taxonomy, "predicted", "true")
    if len(shown) <= _MOST_TICKS:
        size = np.clip(260 / len(shown), 5, 10)
        for row, column in np.argwhere(cells.round() > 0):
            colour = "white" if cells[row, column] > 0.35 * totals[shown[row]] else "black"
            count = f"{cells[row, column]:.0f}"
            figure.axes[0].text(column, row, count, ha="center", va="center", size=size, c=colour)
    return figure


def _commonest(counts: np.ndarray, taxonomy: Taxonomy, most: int = MOST_LABELS) -> np.ndarray:
    """The commonest of the labels that occur, in depth-first order."""
    if not counts.any():
        raise ValueError("No sample has a label, so there is nothing to draw.")
    order = Outline.of(taxonomy).order
    return order[np.isin(order, np.argsort(-counts)[: min(most, np.count_nonzero(counts))])]


def _heatmap(
    shares: np.ndarray, shown: np.ndarray, taxonomy: Taxonomy, across: str, down: str
) -> Figure:
    side = float(np.clip(4 + 0.14 * len(shown), 6, 12))
    figure = new_figure(side + 0.8, side)
    axes = figure.subplots()
    image = axes.imshow(shares, "Blues", PowerNorm(0.5, 0, 1), interpolation="nearest")
    figure.colorbar(image, shrink=0.5)
    branches = Outline.of(taxonomy).branches[shown]
    starts = np.flatnonzero(np.diff(branches, prepend=-1))
    ends = np.append(starts[1:], len(shown))
    left, right, bottom, top = image.get_extent()
    axes.vlines(starts[1:] - 0.5, bottom, top, color="grey", lw=0.4)
    axes.hlines(starts[1:] - 0.5, left, right, color="grey", lw=0.4)
    ticks, named = np.arange(len(shown)), shown
    if len(shown) > _MOST_TICKS:  # Name only the branches that are wide enough.
        wide = (ends - starts) * _MOST_TICKS >= len(shown)
        ticks, named = (starts + ends - 1)[wide] / 2, branches[starts][wide]
    names = [plain(name) for name in np.array(taxonomy.names)[named]]
    axes.set_yticks(ticks, names, size=8)
    further = ["(none)", "(other)"][: shares.shape[1] - len(shown)]
    ticks, names = np.append(ticks, len(shown) + np.arange(len(further))), [*names, *further]
    axes.set_xticks(ticks, names, size=8, rotation=90)
    axes.set(xlabel=across, ylabel=down)
    return figure
