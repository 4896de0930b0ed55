import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_rel
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from torch_onto import Taxonomy
from torch_onto.datasets import LabelledPairs
from torch_onto.hypernymy import (
    Evaluation,
    PairClassifier,
    VectorFeatures,
    across,
    folds,
    leave_one_out,
)
from torch_onto.hypernymy.svm import SharedGramSvm, rbf_gram
from torch_onto.text.vectors import WordVectors


def noisy_case(seed=0, size=300, terms=60):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(terms, 6))
    vectors = WordVectors.from_words([f"t{n}" for n in range(terms - 3)], table[:-3].astype("f4"))
    x, y = rng.integers(terms, size=(2, size))
    labels = table[x, 0] - table[y, 1] + rng.normal(size=size) > 0.5
    return vectors, LabelledPairs([(f"t{a}", f"t{b}") for a, b in zip(x, y, strict=True)], labels)


@pytest.mark.parametrize("offset", [True, False])
def test_the_classifier_is_an_rbf_svm_on_the_papers_features(offset):
    vectors, data = noisy_case()
    table = np.vstack([normalize(vectors.vectors), np.zeros((3, 6))])
    x, y = (table[[int(pair[side][1:]) for pair in data.pairs]] for side in (0, 1))
    rows = np.hstack([x, y, x - y] if offset else [x, y])
    reference = SVC(C=8, gamma=1 / (rows.shape[1] * table[:-3].var())).fit(rows, data.y)
    ours = PairClassifier(VectorFeatures(vectors, offset=offset)).fit(data.pairs, data.y)
    expected = reference.decision_function(rows)
    np.testing.assert_allclose(ours.decision_function(data.pairs), expected, atol=5e-3)
    assert ours.predict(data.pairs).tolist() == reference.predict(rows).tolist()


def test_it_works_in_a_grid_search_on_a_data_frame():
    vectors, data = noisy_case()
    frame, y = pd.DataFrame(data.pairs), np.where(data.y, "yes", "no")
    search = GridSearchCV(PairClassifier(vectors), {"C": [1, 8]}, cv=2).fit(frame, y)
    assert search.best_score_ > 0.6
    assert set(search.predict(frame)) == {"no", "yes"}
    with pytest.raises(ValueError, match="pair 0 is 'ab'"):
        search.predict(["ab"])


def test_a_term_of_several_words_is_their_mean():
    vectors, _ = noisy_case()
    mean = vectors[["t1", "t2"]].sum(0)
    np.testing.assert_allclose(
        VectorFeatures(vectors).embed(["T1 t2 unknown"])[0], mean / np.linalg.norm(mean), rtol=1e-5
    )


@pytest.mark.parametrize("held_out", ["concept", "hypernym", "term"])
def test_leave_one_out_equals_refitting(held_out):
    vectors, data = noisy_case()
    classifier, pairs, expected = PairClassifier(vectors), np.array(data.pairs), []
    tested = np.zeros(len(data), dtype=int)
    for train, test in folds(data, held_out):
        assert not set(pairs[train].ravel()) & set(pairs[test].ravel())
        assert train.tolist() == (~np.isin(pairs, pairs[test]).any(1)).tolist()
        expected += (
            clone(classifier)
            .fit(pairs[train], data.y[train])
            .decision_function(pairs[test])
            .tolist()
        )
        tested += test
    result = leave_one_out(classifier, data, held_out)
    np.testing.assert_allclose(result.scores, expected, atol=5e-3)
    assert (result.scores > 0).tolist() == [score > 0 for score in expected]
    assert tested.tolist() == [len(set(pair)) if held_out == "term" else 1 for pair in data.pairs]
    assert result.coverage == np.isin(pairs, list(vectors.key_to_index)).all(1).mean() < 1


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from([0.01, 1, 100]))
def test_the_solver_on_repeated_and_contradictory_rows(seed, c):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(3, size=(40, 2)).astype(float), np.arange(40) % 3 == 0
    train = (rng.random(40) < 0.6) | (np.arange(40) < 2)
    expected = SVC(C=c, gamma=0.5, tol=1e-7).fit(x[train], y[train]).decision_function(x)
    ours = SharedGramSvm(rbf_gram(x, 0.5), y, c).decisions(train)
    np.testing.assert_allclose(ours, expected, atol=5e-3)


def test_across_sets_drops_training_pairs_that_share_a_term():
    vectors, train = noisy_case()
    test = LabelledPairs([("T1", "t2"), ("t3", "t4")], [True, False])
    kept = ~np.isin(train.pairs, ["t1", "t2", "t3", "t4"]).any(1)
    fitted = PairClassifier(vectors).fit(np.array(train.pairs)[kept], train.y[kept])
    assert across(PairClassifier(vectors), train, test).scores == pytest.approx(
        fitted.decision_function(test.pairs)
    )
    with pytest.raises(ValueError, match="Only 0 training pairs"):
        across(PairClassifier(vectors), test, test)


def test_one_class_is_refused():
    vectors, data = noisy_case()
    with pytest.raises(ValueError, match="pairs that are not"):
        leave_one_out(PairClassifier(vectors), LabelledPairs(data.pairs, [1] * len(data)), "term")


def test_pooled_and_averaged_figures():
    y, fold = np.array([1, 1, 1, 0, 0], dtype=bool), np.array([0, 0, 0, 1, 2])
    never, some = (Evaluation(y, np.array(s), fold, 1.0) for s in ([-1] * 5, [1, 1, -1, 1, -1]))
    figures = never.figures()
    assert [figures[key] for key in ("accuracy", "fold_accuracy", "f1", "majority")] == [
        0.4,
        2 / 3,
        0,
        0.6,
    ]
    assert some.p_value(never) == pytest.approx(ttest_rel([2 / 3, 0, 1], [0, 1, 1]).pvalue)


def test_a_domain_set_is_the_closure_and_as_many_unrelated_pairs(toy):
    tax = toy[0].add("thing").extend(("thing", root) for root in ("animal", "plant", "vehicle"))
    data = LabelledPairs.from_taxonomy(tax)
    for (above, below), is_a in zip(data.pairs, data.y, strict=True):
        assert is_a == (above in tax.ancestors(below))
        assert below not in [above, *tax.ancestors(above)]
    assert (
        len(set(data.pairs))
        == 2 * data.y.sum()
        == 2 * sum(len(tax.ancestors(label)) for label in tax)
    )
    assert len(list(folds(data, "term"))) == len(tax) - 1  # The root's fold has no training set.
    with pytest.raises(ValueError, match="more branches"):
        LabelledPairs.from_taxonomy(Taxonomy.from_edges([("a", "b")]))


def test_the_public_sets(shared):
    bless = LabelledPairs.bless(shared / "data/hypernymy/BLESS.txt")
    entailment = LabelledPairs.entailment(shared / "data/hypernymy/entailment.tsv")
    assert [(len(data), data.y.sum()) for data in (bless, entailment)] == [
        (14547, 1337),
        (2770, 1385),
    ]
    assert bless.y[bless.pairs.index(("animal", "alligator"))]
    assert entailment.y[entailment.pairs.index(("game", "rugby"))]
