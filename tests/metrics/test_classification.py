import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from torch_onto.metrics import average_precision, f1_score, top_label


@pytest.mark.parametrize(
    ("ours", "reference", "levels"),
    [(average_precision, sklearn.average_precision_score, 6), (f1_score, sklearn.f1_score, 2)],
)
@given(st.integers(0, 2**32), st.integers(2, 30), st.integers(1, 6))
def test_equal_to_scikit_learn_with_ties_and_unknowns(ours, reference, levels, seed, rows, labels):
    rng = np.random.default_rng(seed)
    scores, y = rng.integers(levels, size=(rows, labels)), rng.integers(-1, 2, (rows, labels))
    y[0], y[1] = 1, 0
    known = y >= 0
    each = [reference(y[known[:, k], k], scores[known[:, k], k]) for k in range(labels)]
    score = ours(torch.tensor(scores), y)
    np.testing.assert_allclose(score.per_label, each)
    assert score.macro == pytest.approx(np.mean(each))
    assert score.micro == pytest.approx(reference(y[known], scores[known]))


@pytest.mark.parametrize(("metric", "micro"), [(average_precision, 0.5), (f1_score, 2 / 3)])
def test_constant_labels_are_left_out_and_counted(metric, micro):
    predictions, y = [[1, 1, 0], [1, 0, 1]], [[1, 1, 0], [1, 0, 0]]
    score = metric(predictions, y)
    assert (score.always_true, score.never_true, score.macro, score.micro) == (1, 1, 1, micro)
    assert metric(predictions, y, keep_always_true=True).micro > micro


def test_top_label_marks_one_even_in_a_tie():
    assert top_label([[0.1, 0.7, 0.7]]).tolist() == [[False, True, False]]


@pytest.mark.parametrize(
    ("metric", "scores", "y", "message"),
    [
        (f1_score, [[0.7], [0.1]], [[1], [0]], "predictions of 0 or 1"),
        (average_precision, [[np.nan], [0]], [[1], [0]], r"cell \[0, 0\] is nan"),
        (average_precision, [[1], [0]], [[0.3], [0]], r"y\[0, 0\] is 0.3"),
        (average_precision, [[1, 0]], [[1], [0]], r"\[1, 2\] and \[2, 1\]"),
        (average_precision, [[1], [0]], [[0], [0]], "No label has"),
    ],
)
def test_bad_input(metric, scores, y, message):
    with pytest.raises(ValueError, match=message):
        metric(scores, y)


@given(st.integers(0, 2**32))
def test_weighted_precision_equals_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    scores, y, weights = (
        rng.integers(5, size=(20, 3)),
        rng.integers(2, size=(20, 3)),
        rng.random(20),
    )
    y[0], y[1], weights[2] = 1, 0, 0
    score = average_precision(scores, y, sample_weight=weights)
    for average in ("micro", "macro"):
        expected = sklearn.average_precision_score(
            y, scores, average=average, sample_weight=weights
        )
        assert getattr(score, average) == pytest.approx(expected)
