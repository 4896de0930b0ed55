"""How well a backbone separates the classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from .._arrays import to_numpy
from .style import new_figure, plain

_COLOURS, _MARKERS, _MOST_NAMED = 10, "os^", 30


def tsne(
    embeddings: Mapping[str, Any], classes: Sequence[str], *, perplexity: float = 40, seed: int = 0
) -> Figure:
    """Draw t-SNE projections side by side, coloured by class.

    Args:
        embeddings: A matrix ``[samples, channels]`` for each panel, under the panel's title.
        classes: Each sample's class. The 30 commonest have colours, and the others are grey.
        perplexity: t-SNE's perplexity. It is lowered if there are too few samples, and the figure
            shows the value that was used.
        seed: Seeds t-SNE.

    Returns:
        The figure.
    """
    names, owners, counts = np.unique(list(classes), return_inverse=True, return_counts=True)
    named = np.sort(np.argsort(-counts, kind="stable")[:_MOST_NAMED])
    others = ~np.isin(owners, named)
    perplexity = min(perplexity, len(owners) - 1)
    figure = new_figure(4.5 * len(embeddings) + 2 + 2 * (len(named) >= 20), 4.8)
    panels = figure.subplots(1, len(embeddings), squeeze=False)[0]
    for axes, (title, values) in zip(panels, embeddings.items(), strict=True):
        if len(values) != len(owners):
            raise ValueError(
                f'"{title}" has {len(values)} samples, but there are {len(owners)} classes.'
            )
        points = TSNE(perplexity=perplexity, random_state=seed).fit_transform(to_numpy(values))
        for index, own in enumerate(named):
            marker = _MARKERS[index // _COLOURS % len(_MARKERS)]
            axes.scatter(*points[owners == own].T, s=9, color=f"C{index % _COLOURS}", marker=marker)
        if others.any():
            axes.scatter(*points[others].T, s=4, color="lightgrey", zorder=0)
        axes.set(xticks=[], yticks=[])
        axes.set_title(title, parse_math=False)
    figure.supxlabel(f"t-SNE, perplexity {perplexity:g}", fontsize="medium")
    entries = [
        *map(plain, names[named]),
        *[f"{len(names) - len(named)} others"] * bool(others.any()),
    ]
    figure.legend(
        panels[0].collections,
        entries,
        loc="outside right center",
        frameon=False,
        markerscale=2,
        ncols=1 + (len(entries) - 1) // 20,
        fontsize="small",
    )
    return figure
