"""Synthetic data, in which it is known which rows are copies and which columns leak."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from sklearn.metrics import adjusted_rand_score

from torch_onto import OntologyClassifier, Taxonomy, compare, read_arff
from torch_onto.train import find_leaks, group_rows


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("noise", [0, 1e-6, 0.1])
@pytest.mark.parametrize(("sources", "copies", "width"), [(400, 4, 12), (30, 40, 200)])
def test_copies_are_found_whatever_the_scales(rng, noise, sources, copies, width):
    source = rng.permutation(np.arange(sources).repeat(copies))
    x = rng.normal(size=(sources, width))[source] + rng.normal(0, noise, (len(source), width))
    x = x * rng.lognormal(0, 4, width) + 1000
    assert adjusted_rand_score(source, group_rows(x, np.eye(3)[source % 3])) > 0.99


def test_copies_are_found_in_every_kind_of_input(rng):
    source = np.arange(100).repeat(3)
    words = rng.integers(5000, size=(100, 30))[source]
    words[:, 0] = rng.integers(5000, size=300)  # Each copy has one word of its own.
    counts = sp.csr_array((np.ones(words.size), words.ravel(), np.arange(301) * 30))
    pictures = torch.tensor(rng.normal(size=(100, 20, 20))[source])
    table = pd.DataFrame({"row": range(300), "a": pictures[:, 0, 0], "b": source.astype(str)})
    gaps = np.where(words[:, 1:] < 500, np.nan, words[:, 1:])
    texts = [" ".join(map(str, row)) for row in words]
    for features in (counts, counts.toarray(), texts, pictures, list(pictures), table, gaps):
        assert adjusted_rand_score(source, group_rows(features, np.eye(3)[source % 3])) > 0.98


@pytest.mark.parametrize("width", [1, 2, 5, 100])
def test_honest_rows_are_not_collapsed(rng, width):
    classes = rng.integers(40, size=1500)
    for x, largest in [
        (rng.normal(size=(1500, width)), 75),
        (rng.integers(2, size=(1500, width)), 1),
        (rng.normal(size=(40, width))[classes] + rng.normal(0, 1e-5, (1500, width)), 1),
    ]:
        assert np.bincount(group_rows(x, np.eye(40)[classes])).max() <= largest


def test_real_features_have_no_leak_and_few_groups(shared):
    x, y, *_ = read_arff(shared / "data/hmc/Diatoms_train.arff.gz")
    assert find_leaks(x, y) == {}
    assert group_rows(x, y).max() > 0.9 * len(x)


def test_known_groups_join_the_found_ones(rng):
    x = rng.normal(size=(4, 30))[[0, 1, 1, 2, 3]]
    assert group_rows(x, np.ones((5, 1)), list("aabbc")).tolist() == [0, 0, 0, 0, 1]


def test_each_kind_of_column_is_told_from_honest_ones(rng):
    recordings = np.arange(120).repeat(5)
    classes = recordings // 20
    y = np.hstack([np.eye(6)[classes], np.eye(2)[classes // 3]])
    leaking = {
        "Unnamed: 0": (np.arange(600), "counter"),
        "filtered and shuffled": (rng.permutation(2000)[:600], "counter"),
        "class_id": (rng.permutation(6)[classes], "label"),
        "coarse": (np.array(["x", "y"])[classes // 3], "label"),
        "is_last": (classes == 5, "label"),
        "recording": (recordings.astype(str), "group"),
    }
    honest = {
        "strong": classes + rng.normal(0, 0.01, 600),
        "rounded": (classes + rng.normal(0, 0.5, 600)).round(),
        "price": np.sort(rng.permutation(10**6)[:600]),
        "time": 1_700_000_000 + np.arange(600),
        "sensor": rng.integers(100, size=600),
        "title": np.arange(600).astype(str),
        "constant": np.ones(600),
        "empty": np.full(600, np.nan),
    }
    frame = pd.DataFrame({name: values for name, (values, _) in leaking.items()} | honest)
    assert find_leaks(frame, y) == {name: kind for name, (_, kind) in leaking.items()}
    assert adjusted_rand_score(recordings, group_rows(frame[["recording", "sensor"]], y)) == 1


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_the_estimator_does_not_see_a_counter_or_a_copy_of_the_label(rng, container):
    y = np.arange(3).repeat(40)
    x = np.column_stack([np.arange(120), rng.normal(size=120), 5 * y])
    model = OntologyClassifier(members=1, epochs=10, shape="exact", pooling=0)
    with pytest.warns(UserWarning, match='ignored: "0", "2"'):
        model.fit(container(x), y)
    np.testing.assert_array_equal(model.predict_proba(x), model.predict_proba(x * [0, 1, 9]))
    assert model.set_params(ignore_leaks=False).fit(container(x), y).score(x, y) > 0.99


@pytest.mark.parametrize("test", [None, range(0, 600, 24)])
def test_repeated_noise_scores_as_chance(rng, test):
    source = np.arange(150).repeat(4)
    x, y = rng.normal(size=(150, 60))[source], rng.integers(2, size=(150, 4))[source]
    found = compare(x, y, Taxonomy([*"abcd"]), test=test, seeds=2, epochs=6, progress=False)
    assert found.table["mean"].max() < 0.7  # Chance is 0.5.
