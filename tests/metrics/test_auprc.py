import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import auc

from torch_onto.datasets import Dcase2019Task5
from torch_onto.metrics import challenge_auprc, dcase_auprc


@pytest.mark.parametrize(
    ("file", "level", "micro", "macro"),
    [
        ("cases/d19t5-predictions.csv", "fine", 0.628848, 0.500417),
        ("cases/d19t5-predictions.csv", "coarse", 0.821194, 0.662987),
        ("data/sonyc-ust/coarse-predictions.csv", "coarse", 0.809897, 0.620448),
    ],
)
def test_the_official_scorers_values(shared, file, level, micro, macro):
    data = Dcase2019Task5(shared / "data/sonyc-ust")
    figures = dcase_auprc(data.read_predictions(shared / file), data.truth(), data.groups)
    assert figures[f"{level}/micro_auprc"] == pytest.approx(micro, abs=1e-6)
    assert figures[f"{level}/macro_auprc"] == pytest.approx(macro, abs=1e-6)


def clip_counts(predicted, true, columns, x):
    """The challenge's rules for one clip and group, on sets of tags."""
    complete = set(columns)
    predicted, true = (set(np.flatnonzero(row)) & {*columns, x} for row in (predicted, true))
    hits = predicted & true & complete
    tp = len(hits) + bool(x in true and predicted and not hits)
    fp = 0 if x in true else len((predicted & complete) - true)
    fp += x in predicted and not true and not complete <= predicted
    fn = len((true & complete) - predicted) + (true == {x} and not predicted)
    return np.array([tp, fp, fn])


def area(counts):
    points = [(tp / max(tp + fn, 0.5), tp / max(tp + fp, 0.5)) for tp, fp, fn in counts]
    return auc(*zip((0, 1), *sorted(points, key=lambda point: point[0]), (1, 0), strict=True))


@given(st.integers(0, 2**32), st.integers(1, 12))
def test_equal_to_counting_clip_by_clip(seed, clips):
    rng = np.random.default_rng(seed)
    groups, incomplete = [[0, 1, 2], [4], [5]], [3, None, 6]
    scores = rng.choice([0, 0.005, 0.01, 0.2, 0.3, 0.5, 0.9, 1], (clips, 7))
    y = rng.random((clips, 7)) < 0.3
    curves = [
        {
            t: sum(clip_counts(s >= t, true, columns, x) for s, true in zip(scores, y, strict=True))
            for t in sorted({1, *scores[:, columns].flat} - {0, 0.005}, reverse=True)
        }
        for columns, x in zip(groups, incomplete, strict=True)
    ]
    pooled = [
        sum(curve[min(own for own in curve if own >= t)] for curve in curves)
        for t in sorted(set().union(*curves), reverse=True)
    ]
    expected = area(pooled), np.mean([area(curve.values()) for curve in curves])
    assert challenge_auprc(scores, y, groups, incomplete) == pytest.approx(expected)


def test_logits_and_unknown_targets_are_refused():
    with pytest.raises(ValueError, match="takes probabilities"):
        challenge_auprc([[2.0]], [[1]])
    with pytest.raises(ValueError, match=r"y\[0, 0\] is unknown"):
        challenge_auprc([[0.5]], [[-1]])
