"""Confidence and precision, on synthetic scores whose true probabilities are known."""

import numpy as np
import pytest
from scipy.special import softmax

from torch_onto import Taxonomy
from torch_onto.pipeline.calibration import PRECISIONS, Calibration, Candidates, Trial

TAX = Taxonomy.from_dict({"all": {f"p{p}": [f"c{p}{c}" for c in range(3)] for p in range(4)}})
LEAVES = np.array(TAX.labels)[TAX.leaves]
PATHS = TAX.encode_sparse(LEAVES.tolist()).toarray()
SHARES_PARENT = PATHS @ PATHS.T.astype(int) > 1


def drawn(count, seed, sharpness=2.0):
    """An overconfident model's candidates, the true targets, and its leaves' probabilities."""
    rng = np.random.default_rng(seed)
    logits = 4 * rng.normal(size=(count, 12)) + 3 * rng.normal(size=(count, 12)) @ SHARES_PARENT
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    leaves = softmax(sharpness * logits, 1)
    answers, unknown = LEAVES[leaves.argmax(1)].tolist(), np.full(count, np.nan)
    candidates = Candidates.of(leaves @ PATHS, answers, TAX, np.ones(len(TAX)), unknown)
    return candidates, TAX.complete(LEAVES[truth].tolist()), leaves


def fit(candidates, y, taxonomy, groups=None, precisions=PRECISIONS):
    return Calibration.fit(Trial(candidates, y, groups), taxonomy, precisions)


def outcome(calibration, precision, candidates, y):
    given = TAX.marks(calibration.decide(candidates, calibration.cuts_at(precision)).labels)
    return given, (given * y).sum() / given.sum()


@pytest.fixture(scope="module")
def calibration():
    return fit(*drawn(4000, 0)[:2], TAX)


@pytest.fixture(scope="module")
def new():
    return drawn(20_000, 1)


def test_confidence_is_the_share_that_is_right(calibration, new):
    candidates, y, leaves = new
    confidence = np.concatenate(calibration.decide(candidates).confidences)
    is_right = y[:, TAX.leaves].toarray().argmax(1) == leaves.argmax(1)
    assert leaves.max(1).mean() > is_right.mean() + 0.05
    for part in np.array_split(np.argsort(confidence), 5):
        assert confidence[part].mean() == pytest.approx(is_right[part].mean(), abs=0.04)


@pytest.mark.parametrize("precision", [0.9, 0.95, 0.99])
def test_precision_holds_and_as_many_get_a_leaf_as_by_one_cut(calibration, new, precision):
    candidates, y, leaves = new
    given, reached = outcome(calibration, precision, candidates, y)
    assert reached > precision - 0.01
    assert given.sum(axis=1).max() == 1
    assert given[:, TAX.roots].sum() == 0  # It is true of everything.
    assert given[:, TAX.levels[1]].sum() > 1000

    is_right = y[:, TAX.leaves].toarray().argmax(1) == leaves.argmax(1)
    precisions = is_right[np.argsort(-leaves.max(1))].cumsum() / np.arange(1, len(leaves) + 1)
    leaf_answers = given[:, TAX.leaves]
    leaf_precision = (leaf_answers * y[:, TAX.leaves]).sum() / leaf_answers.sum()
    assert leaf_precision < precision + 0.015
    assert leaf_answers.sum() > 0.98 * np.flatnonzero(precisions >= leaf_precision).max()


def test_few_samples_seldom_promise_too_much(new):
    fitted = [fit(*drawn(150, seed)[:2], TAX, None, np.array([0.9])) for seed in range(2, 32)]
    candidates, y = new[0].some(is_used := np.arange(20_000) < 5000), new[1][is_used]
    reached = [outcome(own, 0.9, candidates, y)[1] for own in fitted if np.isfinite(own.cuts).any()]
    assert len(reached) > 20
    assert np.mean(np.array(reached) < 0.89) <= 0.1


def test_a_precision_that_the_samples_cannot_show_is_refused():
    few = fit(*drawn(60, 0)[:2], TAX)
    with pytest.raises(
        ValueError, match=r"The 60 held-out samples .* pass precision=0\.\d+ or less"
    ):
        few.cuts_at(0.99)
    for wrong in (95, 1, 0, float("nan")):
        with pytest.raises(ValueError, match=r"at least 0\.5 and below 1"):
            few.cuts_at(wrong)


def test_copies_are_no_further_evidence():
    candidates, y, _ = drawn(100, 0)
    copies, rows = Candidates.joined([candidates] * 20), np.tile(np.arange(100), 20)
    as_unrelated, grouped, alone = (
        fit(*given, TAX, groups, np.array([0.99])).cuts
        for *given, groups in [
            (copies, y[rows], None),
            (copies, y[rows], rows),
            (candidates, y, None),
        ]
    )
    assert np.isfinite(as_unrelated).any()
    assert not np.isfinite([grouped, alone]).any()


def test_unknown_targets_count_neither_way():
    candidates, y, _ = drawn(1000, 0)
    hidden = y.toarray()
    hidden[500:] = -1
    half = fit(candidates.some(np.arange(1000) < 500), y[:500], TAX)
    np.testing.assert_allclose(
        fit(candidates, TAX.complete(hidden), TAX).cuts[:, 0], half.cuts[:, 0]
    )
