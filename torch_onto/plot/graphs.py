"""The taxonomy and the label graph."""

from typing import Any

import networkx as nx
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from .._arrays import to_numpy
from ..graph import LabelGraph
from ..taxonomy import Taxonomy
from .style import Outline, new_figure, plain

MOST_LABELS = 700
_MOST_ROWS, _MOST_NAMED, _MOST_ARROWS = 60, 60, 150
_SCALE = ScalarMappable(Normalize(0, 1), colormaps["coolwarm_r"].with_extremes(bad="0.6"))
_ARROW_HEADS: Any = {"angles": "xy", "units": "inches", "scale": 11, "width": 0.008, "pivot": "tip"}
_ARROW_HEADS |= {"headwidth": 8, "headlength": 11, "headaxislength": 10}


def taxonomy_tree(taxonomy: Taxonomy, scores: Any = None) -> Figure:
    """Draw a taxonomy as a tree from left to right, or as a radial tree if it has over 60 leaves.

    A label is placed under its deepest parent, and the edges to its other parents are dashed.

    Args:
        taxonomy: The labels. Of more than 700, those with the most descendants are drawn.
        scores: ``[labels]``: a figure from 0 to 1, such as F1, that colours each label and follows
            its name. NaN is grey. By default each branch has a colour.

    Returns:
        The figure.

    Example:
        >>> figure = taxonomy_tree(Taxonomy.from_dict({"animal": ["dog", "cat"]}))
        >>> figure.axes[0].get_title()
        '3 labels'
    """
    whole, taxonomy = taxonomy, _largest_branches(taxonomy)
    outline, depths = Outline.of(taxonomy), taxonomy.depths
    is_tip = ~np.isin(np.arange(len(taxonomy)), outline.parents)
    rows, sizes = np.zeros(len(taxonomy)), is_tip.astype(float)
    rows[outline.order[is_tip[outline.order]]] = np.arange(tips := int(is_tip.sum()))
    for label in outline.order[::-1]:
        if (parent := outline.parents[label]) >= 0:
            rows[parent] += rows[label]
            sizes[parent] += sizes[label]
    rows /= sizes

    names = list(map(plain, taxonomy.names))
    if scores is not None:
        whole.check_width(np.shape(scores), "scores")
        values = to_numpy(scores)[whole.indices(taxonomy.labels)]
        names = [n if np.isnan(v) else f"{n} ({v:.2f})" for n, v in zip(names, values, strict=True)]

    is_wheel, levels = tips > _MOST_ROWS, depths.max() + 1
    if is_wheel:
        angles = 2 * np.pi * rows / tips
        radii = np.where(is_tip, levels, 0.95 * levels * ((depths + 0.8) / levels) ** 0.7)
        points = radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)])
        figure, size = new_figure(*[min(15, 7 + tips / 50)] * 2), np.clip(2000 / tips, 3.5, 8)
    else:
        points = np.column_stack([depths, -rows])
        column = max(2, 0.4 + 0.085 * max(map(len, names)))  # In inches, so that no names meet.
        figure, size = new_figure(min(column * (levels + 0.7), 24), 1 + 0.22 * tips), 9
    axes, (above, below) = figure.subplots(), taxonomy.edge_index
    lines, colours = np.stack([points[above], points[below]], 1), outline.colours
    if scores is not None:
        colours = _SCALE.to_rgba(values)
        scale = ScalarMappable(_SCALE.norm, _SCALE.cmap)
        figure.colorbar(scale, ax=axes, shrink=0.3, fraction=0.02)
    for style, own in {
        "-": above == outline.parents[below],
        "--": above != outline.parents[below],
    }.items():
        options: Any = {"linestyles": style, "lw": 0.7, "alpha": 0.7 if style == "-" else 0.25}
        axes.add_collection(LineCollection(lines[own], colors=colours[below[own]], **options))
    axes.scatter(points[:, 0], points[:, 1], c=colours, s=size**2 / 2, zorder=2)
    for label, name in enumerate(names):
        place: Any = {"ha": "left", "va": "center"}
        if is_wheel:
            turn = 90 - np.degrees(angles[label])
            place |= {"rotation": turn, "rotation_mode": "anchor"}
            place |= {"rotation": turn + 180, "ha": "right"} if turn < -90 else {}
        if not is_tip[label]:
            place |= {
                "ha": "center",
                "bbox": {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.5},
            }
        grown = min(7.5 if is_wheel else 10, size * sizes[label] ** 0.25)
        axes.text(points[label, 0], points[label, 1], f"  {name}  ", size=grown, **place)
    if is_wheel:
        axes.set(
            xlim=(-1.27 * levels, 1.27 * levels), ylim=(-1.27 * levels, 1.27 * levels), aspect=1
        )
    else:
        axes.set(xlim=(-0.5, levels), ylim=(-tips, 1))
    axes.set_title(_count(len(taxonomy), len(whole)))
    axes.set_axis_off()
    return figure


def label_graph(graph: LabelGraph, taxonomy: Taxonomy | None = None) -> Figure:
    """Draw a label graph, with its edges in the direction of the messages.

    Labels without edges are left out. Of the others, the 700 with the most edges are drawn, and
    named where there is room. Up to 150 edges have arrowheads.

    Args:
        graph: The graph.
        taxonomy: The same labels. With it, each branch has its own colour.

    Returns:
        The figure.
    """
    matrix = graph.to_scipy().tolil()
    matrix.setdiag(0)
    linked = matrix.tocsr() > 0
    degrees = linked.sum(axis=0) + linked.sum(axis=1)
    shown = np.argsort(-degrees, kind="stable")[: min(MOST_LABELS, np.count_nonzero(degrees))]
    side = 7 if len(shown) <= _MOST_NAMED else 12
    figure = new_figure(side, side if len(shown) else 1)
    axes = figure.subplots()
    axes.set_axis_off()
    axes.set_title(f"{_count(len(shown), len(graph))} with edges")
    if not len(shown):
        return figure
    network = nx.from_scipy_sparse_array(linked[shown][:, shown].T * 1.0, create_using=nx.DiGraph)
    places = nx.forceatlas2_layout(
        network.to_undirected(), max_iter=150, strong_gravity=True, seed=0
    )
    points = nx.rescale_layout(np.array([places[node] for node in network]))
    colours = ["C0"] if taxonomy is None else Outline.of(taxonomy).colours[shown]
    _draw_edges(axes, *points[np.array(network.edges).T])
    axes.scatter(
        points[:, 0], points[:, 1], c=colours, s=12 + 110 * degrees[shown] / degrees.max(), zorder=2
    )
    named: list[np.ndarray] = []
    for label, point in zip(shown, points, strict=True):
        if not any((abs(point - other) * side < (2.2, 0.4)).all() for other in named):
            name = plain(graph.names[label] if graph.names else label)
            axes.annotate(name, point, (0, 6), textcoords="offset points", ha="center", size=8)
            named.append(point)
    return figure


def _draw_edges(axes: Axes, starts: np.ndarray, ends: np.ndarray) -> None:
    """Draw all lines at once, and all arrowheads, because separate arrows are slow to draw."""
    is_few = len(starts) <= _MOST_ARROWS
    style: Any = {"color": "grey", "alpha": 0.6, "zorder": 1}
    axes.add_collection(
        LineCollection(list(zip(starts, ends, strict=True)), lw=0.6 if is_few else 0.2, **style)
    )
    if is_few:
        directions = (ends - starts) / np.hypot(*(ends - starts).T).clip(1e-9)[:, None]
        axes.quiver(*(0.25 * starts + 0.75 * ends).T, *directions.T, **_ARROW_HEADS, **style)


def _largest_branches(taxonomy: Taxonomy) -> Taxonomy:
    if len(taxonomy) <= MOST_LABELS:
        return taxonomy
    # A parent has more descendants than any child, so every kept label keeps its ancestors.
    sizes = np.ones(len(taxonomy))
    above, below = taxonomy.edge_index[:, np.argsort(-taxonomy.depths[taxonomy.edge_index[1]])]
    for parent, child in zip(above.tolist(), below.tolist(), strict=True):
        sizes[parent] += sizes[child]
    kept = np.lexsort((taxonomy.depths, -sizes))[:MOST_LABELS]
    return taxonomy.prune(np.array(taxonomy.labels)[kept].tolist())


def _count(shown: int, whole: int) -> str:
    return f"{whole:,} labels" if shown == whole else f"{shown:,} of {whole:,} labels"
