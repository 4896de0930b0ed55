import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from torch_onto import read_arff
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


def test_many_rare_labels_do_not_shrink_the_held_out_set():
    y = sp.random_array((5000, 20_000), density=5 / 20_000, rng=0, format="csr") > 0
    assert len(holdout(y, share=0.2)[1]) == 1000


def test_held_out_rows_have_as_many_labels_as_the_others(shared):
    y = np.asarray(read_arff(shared / "data/hmc/cellcycle_GO.train.arff.gz").y)
    kept, held = holdout(y, share=0.2)
    assert len(held) == round(len(y) / 5)
    assert y[held].sum(1).mean() == pytest.approx(y[kept].sum(1).mean(), rel=0.05)


@pytest.mark.parametrize("sizes", [[900] + [1] * 200, [1] + [110] * 10, list(range(1, 50))])
def test_uneven_groups_give_about_the_size_asked_for(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    _, held = holdout(np.eye(3)[groups % 3], groups)
    assert len(held) == pytest.approx(len(groups) / 10, rel=0.15)


def test_samples_without_a_group_are_not_one_group():
    _, held = holdout(np.ones((100, 1)), ["a"] * 5 + ["b"] * 5 + [None] * 90, share=0.3)
    assert len(held) == pytest.approx(30, abs=2)
