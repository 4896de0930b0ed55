"""What the pictures share: an order of labels, their colours, and the escaping of names."""

import io
import warnings
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ..taxonomy import Taxonomy

_LONGEST_NAME = 28
_PAIRED = colormaps["tab20"](range(20))
_COLOURS = np.vstack([_PAIRED[::2], _PAIRED[1::2]])


class Outline(NamedTuple):
    """The taxonomy as a tree, in which each label hangs from its deepest parent."""

    order: np.ndarray
    """The labels' indices in depth-first order."""
    parents: np.ndarray
    """Each label's deepest parent, or -1 for a root."""
    branches: np.ndarray
    """Each label's ancestor on the first level that has several labels."""

    @classmethod
    def of(cls, taxonomy: Taxonomy) -> "Outline":
        depths, (above, below) = taxonomy.depths, taxonomy.edge_index
        parents, direct = np.full(len(taxonomy), -1), depths[above] + 1 == depths[below]
        parents[below[direct]] = above[direct]
        children: list[list[int]] = [[] for _ in range(len(taxonomy) + 1)]
        for label, parent in enumerate(parents.tolist()):
            children[parent].append(label)
        top, branches = np.argmax(np.bincount(depths) > 1), np.arange(len(taxonomy))
        order, stack = [], children[-1][::-1]
        while stack:
            order.append(label := stack.pop())
            stack += children[label][::-1]
            if depths[label] > top:
                branches[label] = branches[parents[label]]
        return cls(np.array(order), parents, branches)

    @property
    def colours(self) -> np.ndarray:
        return colour(np.unique(self.branches, return_inverse=True)[1])


def colour(index: Any) -> Any:
    return _COLOURS[index % len(_COLOURS)]


def plain(name: object) -> str:
    """A name that is short enough to draw, and that Matplotlib does not take for a formula."""
    text = " ".join(str(name).split())
    text = text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"
    return text.replace("$", r"\$")


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=130, layout="constrained")


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(file, format="png")
    return file.getvalue()
