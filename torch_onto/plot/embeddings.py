"""How well a backbone separates the classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from .._arrays import to_numpy

_COLOURS, _MARKERS = 10, "os^Dv"


def tsne(
    embeddings: Mapping[str, Any], classes: Sequence[str], *, perplexity: float = 40, seed: int = 0
) -> Figure:
    """Draw t-SNE panels side by side, coloured by class.

    Args:
        embeddings: For each panel's title, ``[samples, channels]``.
        classes: Each sample's class.
        perplexity: Lowered, and shown so, when there are too few samples for it.
    """
    names, owners = np.unique(list(classes), return_inverse=True)
    perplexity = min(perplexity, len(owners) - 1)
    figure = Figure(figsize=(4.5 * len(embeddings) + 2, 4.8), dpi=150, layout="constrained")
    panels = figure.subplots(1, len(embeddings), squeeze=False)[0]
    for axes, (title, values) in zip(panels, embeddings.items(), strict=True):
        if len(values) != len(owners):
            raise ValueError(
                f'"{title}" has {len(values)} samples, but there are {len(owners)} classes.'
            )
        points = TSNE(perplexity=perplexity, random_state=seed).fit_transform(to_numpy(values))
        for index in range(len(names)):
            marker = _MARKERS[index // _COLOURS % len(_MARKERS)]
            axes.scatter(
                *points[owners == index].T, s=9, color=f"C{index % _COLOURS}", marker=marker
            )
        axes.set(xticks=[], yticks=[])
        axes.set_title(title, parse_math=False)
    figure.supxlabel(f"t-SNE, perplexity {perplexity:g}", fontsize="medium")
    legend = figure.legend(
        panels[0].collections,
        names.tolist(),
        loc="outside right center",
        frameon=False,
        markerscale=2,
        ncols=1 + (len(names) - 1) // 20,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
