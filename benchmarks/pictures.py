"""Each picture as a PNG, against the usual library's at the same size, on synthetic data."""

from functools import partial

import networkx as nx
import numpy as np
from inputs import tree
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import ConfusionMatrixDisplay, PrecisionRecallDisplay
from timing import race, race_header

from torch_onto import LabelGraph, plot
from torch_onto.plot.style import png


def drawn(draw, *arguments):
    png(figure := draw(*arguments))
    return figure


def compare(name, ours, peer, agree):
    """``peer`` draws on the axes that it is given."""
    like = ours()

    def other():
        figure = Figure(like.get_size_inches(), like.dpi, layout="constrained")
        peer(figure.subplots())
        return figure

    def same(*figures):
        return agree(*(figure.axes for figure in figures))

    race(name, partial(drawn, ours), partial(drawn, other), agree=same, budget=0, rounds=5)


def same_cells(own, other):
    """Our labels are in the order of the hierarchy."""
    cells = [axes[0].images[0].get_array() for axes in (own, other)]
    np.testing.assert_allclose(*(np.sort(part[part > 0]) for part in cells), rtol=1e-5)


def same_points(own, other):
    [ours], [theirs] = (axes[0].findobj(PathCollection) for axes in (own, other))
    return len(ours.get_offsets()) == len(theirs.get_offsets())


def curves(tax, scores, y):
    """A taxonomy of one level, with the 60 commonest labels and all together."""
    flat, some = type(tax)(tax.labels[1:]), 1 + np.argsort(-y[:, 1:].sum(0), kind="stable")[:60]

    def peer(axes):
        for own in [slice(1, None), *some]:
            PrecisionRecallDisplay.from_predictions(
                y[:, own].ravel(), scores[:, own].ravel(), ax=axes
            )
        axes.get_legend().remove()

    def agree(own, other):
        (recall, precision), points = other[0].lines[0].get_data(), own[0].lines[0].get_xydata()
        best = [precision[:-1][recall[:-1] >= least].max() for least in points[:, 0]]
        np.testing.assert_allclose(points[:, 1], best)

    return partial(plot.precision_recall, scores[:, 1:], y[:, 1:], flat), peer, agree


def confusion(tax, truth, guess):
    def peer(axes):
        few = len(tax) <= 60
        options = {"normalize": "true", "include_values": False, "xticks_rotation": 90}
        ConfusionMatrixDisplay.from_predictions(truth, guess, ax=axes, **options)
        axes.set(**{} if few else {"xticks": [], "yticks": []})

    return partial(plot.confusion, guess, truth, tax), peer, same_cells


def cooccurrence(tax, y):
    def peer(axes):
        counts = y.T @ y
        axes.figure.colorbar(axes.imshow(counts / counts.diagonal().clip(1)))
        if len(tax) <= 60:
            axes.set_xticks(range(len(tax)), tax.labels, rotation=90)
            axes.set_yticks(range(len(tax)), tax.labels)

    return partial(plot.cooccurrence, y, tax), peer, same_cells


def network(tax, layout):
    def peer(axes):
        graph = tax.to_networkx().to_undirected()
        nx.draw(graph, layout(graph), axes, with_labels=True, font_size=8, node_size=20)

    return peer


def embeddings(x, classes):
    def peer(axes):
        points = TSNE(perplexity=40, random_state=0).fit_transform(x)
        for name in np.unique(classes):
            axes.scatter(*points[classes == name].T, s=9, label=name)
        axes.legend()

    def agree(own, other):
        np.testing.assert_allclose(*(axes[0].collections[0].get_offsets() for axes in (own, other)))

    return partial(plot.tsne, {"embeddings": x}, classes), peer, agree


def main():
    rng = np.random.default_rng(0)
    forces = partial(nx.forceatlas2_layout, max_iter=150, strong_gravity=True, seed=0)
    race_header("picture, samples x labels", "torch-onto", "scikit-learn, networkx or Matplotlib")
    for samples, size in [(200, 12), (2000, 60), (20_000, 600)]:
        tax = tree(size)
        truth, noise = rng.choice(np.array(tax.labels)[tax.leaves], (2, samples))
        guess = np.where(rng.random(samples) < 0.7, truth, noise)
        y = tax.encode(np.column_stack([truth, noise]).tolist()).numpy()
        graph, levels = LabelGraph.from_taxonomy(tax), partial(nx.bfs_layout, start=tax.labels[0])
        for name, jobs in {
            "precision_recall": curves(tax, 0.7 * rng.random(y.shape) + 0.3 * y, y),
            "confusion": confusion(tax, truth.tolist(), guess.tolist()),
            "cooccurrence": cooccurrence(tax, y),
            "taxonomy_tree": (partial(plot.taxonomy_tree, tax), network(tax, levels), same_points),
            "label_graph": (
                partial(plot.label_graph, graph, tax),
                network(tax, forces),
                same_points,
            ),
        }.items():
            compare(f"{name}, {samples:,} x {size}", *jobs)
    for samples in (100, 1000):
        classes = rng.integers(10, size=samples)
        x = rng.normal(size=(10, 64))[classes] + rng.normal(size=(samples, 64))
        compare(f"tsne, {samples:,} x 10", *embeddings(x, classes.astype(str)))


if __name__ == "__main__":
    main()
