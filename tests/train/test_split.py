import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from torch_onto.train import holdout


@given(st.integers(0, 2**32), st.integers(2, 200), st.integers(2, 60))
def test_both_sides_have_rows_and_no_group_is_on_both(seed, rows, count):
    groups = (np.arange(rows) % count).astype(str)
    y = np.random.default_rng(seed).random((rows, 4)) < 0.3
    kept, held = holdout(y, groups, seed=seed)
    assert kept
    assert held
    assert sorted(kept + held) == list(range(rows))
    assert set(groups[kept]).isdisjoint(groups[held])


def test_rare_labels_stay_and_common_ones_are_shared():
    y = np.repeat(np.eye(3), [500, 497, 3], axis=0)
    kept, held = holdout(y, ["one sensor"] * 1000)
    assert (kept, held) == holdout(y)
    assert len(held) == 100
    assert y[held, 2].sum() == 0
    assert y[held, :2].sum(0).min() >= 25
