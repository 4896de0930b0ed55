import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import f1_score, precision_recall_curve

from torch_onto import Taxonomy, Thresholds

TREE = Taxonomy.from_dict({"a": ["a1", "a2", "a3"], "b": ["b1", "b2"], "c": ["c1", "c2"]})


def single_label_data(size, seed):
    """Calibrated probabilities, in which siblings are easily confused."""
    rng, paths = np.random.default_rng(seed), TREE.outcomes().toarray()
    leaves = softmax(1.5 * rng.normal(size=(size, len(TREE))) @ paths.T, axis=1)
    drawn = (leaves.cumsum(1) > rng.random((size, 1))).argmax(1)
    return (leaves @ paths).clip(max=1), paths[drawn]


@given(st.integers(0, 999))
def test_each_threshold_gives_its_labels_best_f1(seed):
    scores, y = single_label_data(60, seed)
    scores = scores.round(1).astype(np.float32)
    thresholds = Thresholds.tune(scores, y, TREE, min_positives=1)
    for label in np.flatnonzero(y.any(0))[:4]:
        precision, recall, _ = precision_recall_curve(y[:, label], scores[:, label])
        best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))
        assert f1_score(y[:, label], scores[:, label] >= thresholds.values[label]) == pytest.approx(
            best
        )


def test_rare_labels_share_a_threshold_and_are_reported():
    scores, y = single_label_data(100, 0)
    thresholds = Thresholds.tune(scores, y, TREE, min_positives=22)
    rare = y.sum(0) < 22
    assert thresholds.unmeasured == np.array(TREE.labels)[rare].tolist()
    assert len(set(thresholds.values[rare])) == 1 < len(set(thresholds.values[~rare]))
    predicted = thresholds.predict(scores)
    assert (TREE.coherent(predicted.astype(float)) == predicted).all()


@pytest.mark.parametrize("precision", [0.7, 0.9])
def test_backed_off_answers_keep_the_precision_on_new_data(precision):
    thresholds = Thresholds.tune(*single_label_data(4000, 0), TREE, precision=precision)
    scores, y = single_label_data(20_000, 1)
    rows, labels = TREE.marks(thresholds.decode(scores)).nonzero()
    for depth in (0, 1):
        right = y[rows, labels][TREE.depths[labels] == depth]
        assert len(right) > 1000
        assert precision - 0.01 < right.mean() < precision + 0.06


def test_unknown_targets_do_not_count():
    tax = Taxonomy(["a"])
    thresholds = Thresholds.tune(
        [[0.9], [0.8], [0.7], [0.6], [0.5], [0.1]],
        [[1], [-1], [-1], [-1], [1], [0]],
        tax,
        min_positives=1,
    )
    assert thresholds.values.tolist() == pytest.approx([0.3])
