import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from torch_onto import OntologyClassifier, read_arff

QUICK = {"members": 1, "epochs": 12, "shape": "exact", "pooling": 0.25}


def test_it_chooses_its_own_settings_and_answers_as_it_was_asked(blobs):
    x, labels, tax = blobs
    model = OntologyClassifier(tax, members=2, epochs=12).fit(x[:60], labels[:60])
    assert not model.model_.head.multi_label
    assert model.predict(x[60:]).tolist() == labels[60:]
    assert model.predict_labels(x[60:62]) == [["dog"], ["cat"]]
    assert model.classes_.tolist() == sorted(set(labels))


def test_many_labels_with_missing_values_are_coherent(blobs):
    x, labels, tax = blobs
    x, y = x + np.roll(x, 2, 0), tax.encode(zip(labels, np.roll(labels, 2), strict=True)).numpy()
    x[::3, 0] = np.nan
    model = OntologyClassifier(tax, **QUICK).fit(x, y)
    scores, (parents, children) = model.predict_proba(x), tax.edge_index
    assert model.model_.head.multi_label
    assert (scores[:, parents] >= scores[:, children]).all()
    assert (model.predict(x) == y).mean() > 0.95


def test_every_form_of_the_same_data_gives_the_same_model(blobs, tmp_path):
    x, labels, tax = blobs
    y = tax.encode(labels).numpy()
    np.save(tmp_path / "x.npy", x)
    forms = [
        (x, labels),
        (sp.csr_matrix(x), sp.csr_array(y)),
        (pd.DataFrame(x), pd.DataFrame(y, columns=tax.labels).iloc[:, ::-1]),
        (np.load(tmp_path / "x.npy", mmap_mode="r"), [[label] for label in labels]),
        (torch.tensor(x), torch.tensor(y)),
    ]
    scores = [OntologyClassifier(tax, **QUICK).fit(a, b).predict_label_proba(a) for a, b in forms]
    for other in scores[1:]:
        np.testing.assert_allclose(other, scores[0], atol=1e-4)


def test_features_too_large_to_hold_give_the_same_model(blobs, monkeypatch):
    x, labels, tax = blobs
    held = OntologyClassifier(tax, **QUICK).fit(x, labels).predict_proba(x)
    monkeypatch.setattr("torch_onto.train.tabular._MOST_CELLS_HELD", 0)
    streamed = OntologyClassifier(tax, **QUICK).fit(x, labels).predict_proba(x)
    np.testing.assert_allclose(streamed, held, atol=1e-4)


@pytest.mark.parametrize("scoring", [None, "average_precision", "f1_micro"])
def test_grid_search_over_a_pipeline(blobs, scoring):
    x, labels, tax = blobs
    pipeline = make_pipeline(StandardScaler(), OntologyClassifier(tax, **QUICK))
    search = GridSearchCV(pipeline, {"ontologyclassifier__epochs": [1, 12]}, cv=2, scoring=scoring)
    search.fit(x, tax.encode(labels).numpy())
    assert search.best_score_ > 0.95
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(x), search.predict(x))


def test_the_callers_random_numbers_are_left_alone(blobs):
    x, labels, tax = blobs
    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    OntologyClassifier(tax, **QUICK).fit(x, labels)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()  # noqa: NPY002


def test_a_fitted_estimator_takes_new_labels(blobs):
    x, labels, tax = blobs
    is_old = np.array(labels) != "bus"
    model = OntologyClassifier(tax.remove("bus"), multi_label=True, **QUICK | {"epochs": 30})
    before = model.fit(x[is_old], np.array(labels)[is_old]).predict_label_proba(x)
    assert model.update(tax, tax.encode(tax.labels)).added == ["bus"]
    scores = model.refine(x[:8], labels[:8]).predict_proba(x)
    np.testing.assert_allclose(scores[:, :3], before[:, :3], atol=1e-6)
    assert np.median(scores[~is_old, -1]) > 0.5 > scores[is_old, -1].max()


def test_real_data_beats_the_label_frequencies(shared):
    x, y, tax, _ = read_arff(shared / "data/hmc/Enron_corr_trainvalid.arff.gz")
    model = OntologyClassifier(tax, members=1, epochs=30, shape="words", pooling=1)
    assert model.fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > 0.62  # Frequencies alone: 0.5.


def test_bad_input(blobs):
    x, labels, tax = blobs
    for options, data, message in [
        ({}, (x, labels[1:]), "80 samples but 79"),
        ({}, (x, ["dgo"] * 80), 'Did you mean "dog"'),
        ({}, (x, [[]] * 80), "No sample has a label"),
        ({}, (abs(x) * np.inf, labels), "infinity"),
        ({}, (x[:2], labels[:2]), "too few"),
        ({"members": 0}, (x, labels), "members"),
        ({"shape": "deep"}, (x, labels), 'shape must be one of "clean"'),
    ]:
        with pytest.raises(ValueError, match=message):
            OntologyClassifier(tax, **options).fit(*data)
    with pytest.raises(NotFittedError):
        OntologyClassifier(tax).predict(x)
    with pytest.raises(ValueError, match="expecting 6 features"):
        OntologyClassifier(tax, **QUICK).fit(x, labels).predict(x[:, 1:])
