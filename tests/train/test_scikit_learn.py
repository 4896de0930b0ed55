import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from torch_onto import OntologyClassifier, Taxonomy, load, save
from torch_onto.metrics import average_precision, hierarchical_f1

QUICK = {"members": 1, "epochs": 4, "shape": "exact", "pooling": 0.25}
BATCHES = "Weighted and repeated rows fall into different random batches."
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": BATCHES,
    "check_sample_weight_equivalence_on_sparse_data": BATCHES,
}


@parametrize_with_checks(
    [OntologyClassifier(**QUICK)], expected_failed_checks=lambda _: EXCEPTIONS, xfail_strict=True
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("has_taxonomy", [True, False])
def test_it_serves_in_ensembles_and_calibration(blobs, has_taxonomy):
    x, labels, tax = blobs
    y, model = np.array(labels), OntologyClassifier(tax if has_taxonomy else None, **QUICK)
    members = [("ours", model), ("linear", LogisticRegression())]
    for outer in [
        VotingClassifier(members, voting="soft", weights=[1, 0]),
        StackingClassifier(members[:1], cv=2),
        CalibratedClassifierCV(model, cv=2),
    ]:
        assert outer.fit(x[:60], y[:60]).score(x[60:], y[60:]) == 1
    probabilities = cross_val_predict(model, x, y, cv=2, method="predict_proba")
    assert (np.unique(y)[probabilities.argmax(1)] == y).all()
    assert cross_val_score(model, x, y, cv=2, scoring="neg_log_loss").min() > -0.1


def test_integers_are_labels_or_positions_among_the_sorted_leaves(blobs):
    x, labels, tax = blobs
    codes = np.unique(labels, return_inverse=True)[1]
    by_name, by_code = (OntologyClassifier(tax, **QUICK).fit(x, y) for y in (labels, codes))
    np.testing.assert_array_equal(by_code.predict_label_proba(x), by_name.predict_label_proba(x))
    ids = Taxonomy.from_dict({"1": ["11", "10"], "2": ["12", "13"]})
    model = OntologyClassifier(ids, **QUICK).fit(x, codes + 10)
    assert (model.predict(x) == codes + 10).all()
    assert model.predict_labels(x[:1]) == [["13"]]
    with pytest.warns(UserWarning, match="the taxonomy is not used"):
        assert (OntologyClassifier(tax, **QUICK).fit(x, codes + 10).predict(x) == codes + 10).all()


def test_weights_decide_between_conflicting_samples():
    x, y = np.zeros((200, 1)), np.arange(200) % 2
    model = OntologyClassifier(**QUICK | {"epochs": 10}).fit(x, y, sample_weight=1 + 3 * y)
    assert model.predict_proba(x[:1])[0] == pytest.approx([0.2, 0.8], abs=0.05)


def test_paths_and_levels_give_the_taxonomy_and_come_back_as_they_went(blobs, tmp_path):
    x = pd.DataFrame(blobs[0], index=range(100, 180))
    rows = [["animal", "dog"], ["animal", "other"], ["vehicle", "other"], ["vehicle", None]] * 20
    levels = pd.DataFrame(rows, x.index, ["kind", "species"])
    paths = [" > ".join(filter(None, row)) for row in rows]
    expected = Taxonomy.from_dict({"animal": ["dog", "other"], "vehicle": ["other"]})
    for taxonomy in (None, expected):
        for y in (paths, levels):
            save(OntologyClassifier(taxonomy, **QUICK).fit(x, y), tmp_path / "m")
            model = load(tmp_path / "m")
            assert model.taxonomy_ == expected
            assert pd.DataFrame(model.predict(x), x.index).equals(pd.DataFrame(y, x.index))
            assert model.predict_proba(x).shape == (80, len(model.classes_))
            assert model.score(x, y) > 0.99
    lists = [["animal", "dog"], ["animal", "cat"], ["vehicle", "car"], ["vehicle", "bus"]] * 20
    assert set(OntologyClassifier(**QUICK).fit(x, lists).taxonomy_.edges) == set(blobs[2].edges)
    with pytest.raises(ValueError, match="from coarse to fine"):
        OntologyClassifier().fit(x, pd.DataFrame(lists).iloc[:, ::-1])
    with pytest.raises(ValueError, match='"dog" is not below "vehicle"'):
        OntologyClassifier(expected).fit(x, ["vehicle > dog"] * 80)


def test_a_class_above_another_keeps_only_its_own_probability(blobs):
    y = ["animal", "dog", "dog", "dog"] * 50
    model = OntologyClassifier(blobs[2], **QUICK | {"epochs": 20}).fit(x := np.zeros((200, 1)), y)
    assert model.predict_proba(x[:1])[0] == pytest.approx([0.25, 0.75], abs=0.05)


def test_a_frame_of_targets_is_answered_in_its_own_order(blobs):
    x, labels, tax = blobs
    y = pd.DataFrame(tax.encode(labels).numpy().astype(int), columns=tax.labels).iloc[:, ::-1]
    model = OntologyClassifier(tax, **QUICK).fit(x, y)
    pd.testing.assert_frame_equal(model.predict(x), y)
    assert model.classes_.tolist() == y.columns.tolist()
    assert average_precision(model.predict_proba(x), y).macro == 1
    assert hierarchical_f1(model.predict(x), labels, tax).f1 == 1


def test_unlabelled_samples_are_not_negatives(blobs):
    x, labels, tax = blobs
    for y in (labels[:40] + [None] * 40, [[label] for label in labels[:40]] + [None] * 40):
        model = OntologyClassifier(tax, **QUICK | {"epochs": 10}).fit(x, y)
        assert not model.model_.head.multi_label
        assert tax.decode(model.predict_proba(x)) == [[label] for label in labels]


def test_minus_and_plus_one_are_refused(blobs):
    x, labels, tax = blobs
    y = 2 * tax.encode(labels).numpy() - 1
    for form in (y, pd.DataFrame(y, columns=tax.labels).iloc[:, 1:]):
        with pytest.raises(ValueError, match=r"only -1 and \+1"):
            OntologyClassifier(tax, **QUICK).fit(x, form)


@pytest.mark.parametrize("cells_held", [0, 10**6])
def test_unix_times_keep_their_signal(tmp_path, monkeypatch, cells_held):
    monkeypatch.setattr("torch_onto.train.tabular._MOST_CELLS_HELD", cells_held)
    x = 1_700_000_000 + np.random.default_rng(0).integers(40, size=(200, 2))
    y = x[:, 0] >= 1_700_000_020
    save(OntologyClassifier(**QUICK).fit(x, y), tmp_path / "m")
    assert (load(tmp_path / "m").predict(x) == y).mean() > 0.95


def test_a_rows_probabilities_do_not_depend_on_its_place(blobs):
    x, labels, tax = blobs
    model, rng = OntologyClassifier(tax, **QUICK).fit(x, labels), np.random.default_rng(0)
    head, logits = model.model_.head, torch.randn(37, len(tax))
    for order in (rng.permutation(37) for _ in range(10)):
        assert torch.equal(head.probabilities(logits)[order], head.probabilities(logits[order]))
