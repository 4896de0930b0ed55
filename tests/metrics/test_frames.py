"""Data frames are aligned by the names of their columns."""

import numpy as np
import pandas as pd
import pytest

from torch_onto import Thresholds
from torch_onto.metrics import (
    average_precision,
    challenge_auprc,
    f1_score,
    hierarchical_f1,
    top_label,
)


@pytest.fixture
def frames(blobs):
    x, labels, tax = blobs
    matrices = tax.coherent((x * 2 - x[::-1]).clip(0.02, 0.98)), tax.encode(labels).numpy()
    return *(pd.DataFrame(matrix, columns=tax.labels) for matrix in matrices), tax


@pytest.mark.parametrize(
    "metric",
    [
        lambda scores, y, _: average_precision(scores, y).macro,
        lambda scores, y, _: f1_score(top_label(scores), y).macro,
        lambda scores, y, _: challenge_auprc(scores, y).micro,
        lambda scores, y, tax: hierarchical_f1(scores > 0.5, y, tax).f1,
        lambda scores, y, tax: Thresholds.tune(scores, y, tax).values,
        lambda scores, y, tax: Thresholds.tune(scores, y, tax).predict(scores).sum(0),
    ],
)
def test_the_order_of_columns_does_not_matter(frames, metric):
    scores, y, tax = frames
    scores = scores - np.random.default_rng(0).random(scores.shape) / 100  # It breaks ties.
    shuffled = metric(scores.iloc[:, ::-1], y.iloc[:, [2, 0, 1, 5, 3, 4]], tax)
    assert shuffled == pytest.approx(metric(scores, y, tax))


def test_columns_that_cannot_be_matched_are_refused(frames):
    scores, y, tax = frames
    with pytest.raises(ValueError, match='only one of them has "dog", "hound"'):
        average_precision(scores.rename(columns={"dog": "hound"}), y)
    with pytest.raises(ValueError, match="not in the taxonomy's order"):
        Thresholds.tune(scores.to_numpy(), y.iloc[:, ::-1], tax)
