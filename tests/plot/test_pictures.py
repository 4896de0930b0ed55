import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from torch_onto import LabelGraph, Taxonomy, plot
from torch_onto.plot.style import Outline, png

ODD = ["$5 or $\\bad{", "_hidden", "日本語", "x" * 300]


def pictures(tax, labels):
    y = tax.encode(labels).numpy()
    scores = tax.coherent(np.random.default_rng(0).random(y.shape) * 0.6 + 0.4 * y)
    return [
        plot.taxonomy_tree(tax),
        plot.label_graph(LabelGraph.from_taxonomy(tax), tax),
        plot.cooccurrence(y, tax),
        plot.precision_recall(scores, y, tax),
        plot.confusion(scores > 0.5, y, tax),
    ]


@pytest.mark.parametrize("tree", [{"a": ODD[:2], "b": ODD[2:]}, ODD], ids=["tree", "flat"])
def test_any_name_can_be_drawn(tree):
    for figure in pictures(Taxonomy.from_dict(tree), ODD * 3):
        assert png(figure).startswith(b"\x89PNG")


def test_a_large_taxonomy_is_cut_and_says_so():
    tax = Taxonomy.from_dict({f"p{p}": [f"c{p}-{c}" for c in range(40)] for p in range(30)})
    [axes] = plot.taxonomy_tree(tax).axes
    assert axes.get_title() == "700 of 1,230 labels"
    assert {f"p{p}" for p in range(30)} <= {text.get_text().strip() for text in axes.texts}


def test_confusion_is_scikit_learns_in_the_order_of_the_hierarchy(tax):
    leaves = [tax.labels[column] for column in Outline.of(tax).order if column in tax.leaves]
    assert leaves[:2] == ["puppy", "hound"]
    truth, predicted = np.random.default_rng(0).choice(leaves, (2, 200)).tolist()
    axes = plot.confusion(predicted, truth, tax).axes[0]
    assert [tick.get_text() for tick in axes.get_yticklabels()] == leaves
    expected = confusion_matrix(truth, predicted, labels=leaves, normalize="true")
    np.testing.assert_allclose(axes.images[0].get_array()[:, :-1], expected)


def test_cooccurrence_is_conditional_on_the_column():
    tax = Taxonomy(["dog", "engine"])
    axes = plot.cooccurrence([["dog", "engine"]] + [["engine"]] * 3, tax).axes[0]
    assert axes.images[0].get_array().tolist() == [[1, 0.25], [1, 1]]


def test_a_curve_holds_the_best_precision_from_each_recall_on():
    scores, y = [[0.9], [0.8], [0.7], [0.1]], [[1], [0], [1], [0]]
    recall, precision = (
        plot.precision_recall(scores, y, Taxonomy(["a"])).axes[0].lines[0].get_data()
    )
    np.testing.assert_allclose(precision, np.where(recall <= 0.5, 1, 2 / 3))


def test_confusion_shows_counts_and_keeps_the_mistakes_of_labels_left_out():
    truth, predicted = ["a"] * 5 + ["b"] * 3, ["a", "a", "a", "b", "c", "b", "b", "b"]
    axes = plot.confusion(predicted, truth, Taxonomy(["a", "b", "c"]), most=2).axes[0]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["a", "b", "(none)", "(other)"]
    counts = {text.get_position(): text.get_text() for text in axes.texts}
    assert counts == {(0, 0): "3", (1, 0): "1", (3, 0): "1", (1, 1): "3"}


def test_the_tree_shows_scores():
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
    scores = [{"animal": 1, "dog": 0.25, "cat": np.nan}[label] for label in tax]
    texts = plot.taxonomy_tree(tax, scores).axes[0].texts
    assert {text.get_text().strip() for text in texts} == {"animal (1.00)", "dog (0.25)", "cat"}


def test_no_legend_covers_a_panel():
    tax = Taxonomy.from_dict({"a": ["b", "c"], "d": ["e", "f"]})
    figure = pictures(tax, list("bcef"))[3]
    figure.draw_without_rendering()
    for axes in figure.axes:
        assert not any(
            axes.get_legend().get_window_extent().overlaps(own.bbox) for own in figure.axes
        )


def test_precision_is_that_of_the_surest_answers():
    axes = plot.precision_coverage([0.2, 0.9, 0.6], [True, True, False]).axes[0]
    np.testing.assert_allclose(axes.lines[0].get_data(), [[1 / 3, 2 / 3, 1], [1, 1 / 2, 2 / 3]])
