"""Tables of mixed columns, words alone, and wide sparse matrices."""

import tracemalloc
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from torch_onto import OntologyClassifier, Taxonomy, compare, load, save
from torch_onto.io.stored import unpack_strings
from torch_onto.nn.word_scorer import TfIdf
from torch_onto.text.counts import WordCounter, Words, split_words
from torch_onto.train.columns import roles_of
from torch_onto.train.words import svm

TAXONOMY = Taxonomy.from_dict({"kitchen": ["knives", "pans"], "pets": ["food", "toys"]})
WORDS = {"knives": "blade", "pans": "skillet", "food": "kibble", "toys": "squeaky"}
FAST = {"encoder": "none", "members": 1, "epochs": 30, "shape": "exact", "pooling": 0}


def products(count=200, seed=0):
    """Synthetic: only the name tells the label."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(WORDS), count)
    frame = pd.DataFrame(
        {
            "name": [f"the {WORDS[label]} no{rng.integers(50)} of ours" for label in labels],
            "brand": rng.choice(["Acme", "Zenith", None], count),
            "price": np.where(rng.random(count) < 0.1, np.nan, rng.random(count)),
            "listed": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=count), "D"),
        }
    )
    return frame, labels


def signatures(rows, width, labels, seed=0):
    """Synthetic: each row has three of its label's five columns, and 20 at random."""
    rng = np.random.default_rng(seed)
    y = rng.integers(labels, size=rows)
    own = 5 * y[:, None] + rng.integers(5, size=(rows, 3))
    columns = np.hstack([own, rng.integers(width, size=(rows, 20))])
    places = np.repeat(np.arange(rows), 23), columns.ravel()
    return sp.csr_array((np.ones(columns.size), places), (rows, width)), y


def test_the_machines_are_liblinears(monkeypatch):
    monkeypatch.setattr(svm, "_EPOCHS", 30)
    x, y = signatures(300, 400, 3)
    x = sp.csr_array(normalize(x), dtype=np.float32)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    targets = sp.csr_array(np.eye(3, dtype=np.int8)[y])
    weight, bias = svm.fit_svms(x, targets, sp.csr_array((3, 3)), np.ones(300))
    reference = LinearSVC(C=svm.COST).fit(x, y).decision_function(x)
    margins = (x @ weight).toarray() + bias
    assert np.corrcoef(margins.ravel(), reference.ravel())[0, 1] > 0.99
    assert np.abs(margins - reference).mean() < 0.1


def test_an_unknown_target_is_no_negative():
    x = sp.csr_array(np.eye(2, dtype=np.float32)[[0, 1, 0, 0, 0]])
    targets = sp.csr_array(np.array([[1], [0], [-1], [-1], [-1]], dtype=np.int8))
    weight, bias = svm.fit_svms(x, targets, sp.csr_array((1, 1)), np.ones(5))
    assert ((x @ weight).toarray() + bias > 0).ravel().tolist() == [True, False, True, True, True]


@given(st.lists(st.text("ab cé-_1字", max_size=25), min_size=1, max_size=6))
def test_words_pairs_and_ngrams_are_counted_as_a_counter_does(texts):
    counter = WordCounter.of(Words.of([texts]))
    words, pairs, parts = counter.count(Words.of([texts]))
    vocabulary, split = unpack_strings(counter.words), list(map(split_words, texts))
    repeated = Counter(pair for own in split for pair in pairwise(own))
    grams = [
        Counter(f" {w} "[i : i + n] for w in own for n in (3, 4, 5) for i in range(len(w) + 3 - n))
        for own in split
    ]
    totals = sum(grams, Counter())
    for row, own in enumerate(split):
        assert words.toarray()[row].tolist() == [own.count(word) for word in vocabulary]
        assert pairs[[row]].sum() == sum(repeated[pair] > 1 for pair in pairwise(own))
        assert sorted(parts[[row]].data) == sorted(
            n for g, n in grams[row].items() if totals[g] > 1
        )


@given(st.text(st.characters(max_codepoint=127)))
def test_the_fast_split_of_ascii_is_the_general_one(text):
    assert [*split_words(text), "é"] == split_words(f"{text} é")


def test_words_of_other_scripts():
    assert split_words("हिन्दी Straße 包丁") == ["हिन्दी", "strasse", "包", "丁"]


def test_sparse_and_dense_weights_are_the_equations():
    x = np.array([[1, 0, 3, -2, np.nan], [0, 0, 0, 4, 1], [0, 0, 0, 0, 0]], dtype=np.float32)
    tfidf = TfIdf([3, 2], [1.0, 0.5])
    tfidf.idf.copy_(torch.arange(1.0, 6))
    raw = np.nan_to_num(np.sign(x) * np.log1p(abs(x))) * np.arange(1, 6)
    expected = normalize(np.hstack([normalize(raw[:, :3]), 0.5 * normalize(raw[:, 3:])]))
    np.testing.assert_allclose(tfidf(sp.csr_array(x)).toarray(), expected, atol=1e-6)
    np.testing.assert_allclose(tfidf(torch.from_numpy(x)), expected, atol=1e-6)


def test_roles_follow_the_cells():
    frame = products()[0].assign(code=pd.Categorical([1, 2] * 100), flag=True, day="2021-03-04")
    assert list(roles_of(frame).values()) == [
        *("text", "category", "number", "date"),
        *("category", "number", "date"),
    ]


def test_a_mixed_frame_is_learned_saved_and_answered_in_its_levels(tmp_path):
    (frame, labels), (new, truth) = products(), products(40, seed=1)
    levels = pd.DataFrame({"top": [TAXONOMY.parents(k)[0] for k in labels], "leaf": labels})
    model = clone(OntologyClassifier(encoder="none")).fit(frame, levels)
    save(model, tmp_path / "m.safetensors")
    loaded = load(tmp_path / "m.safetensors")
    assert loaded.predict(new[new.columns[::-1]])["leaf"].tolist() == truth.tolist()
    np.testing.assert_allclose(loaded.predict_proba(new), model.predict_proba(new), atol=1e-6)
    assert loaded.predict(["a cast iron skillet"]).to_numpy().tolist() == [["kitchen", "pans"]]
    assert loaded.predict(new.iloc[0].to_dict())["leaf"].tolist() == [truth[0]]
    with pytest.raises(ValueError, match='needs the column "brand"'):
        loaded.predict(new.drop(columns="brand"))
    with pytest.raises(ValueError, match='"price" must hold numbers'):
        loaded.predict(new.assign(price="dear"))


@pytest.mark.parametrize("has_text", [True, False])
@pytest.mark.parametrize("column", ["brand", "price", "listed"])
def test_each_kind_of_column_can_decide(column, has_text):
    def task(seed):
        frame = products(400, seed)[0].drop(columns=[] if has_text else "name")
        is_first = frame[column].isin(["Acme"]) | frame[column].isna()
        if column != "brand":
            is_first = frame[column] < (0.5 if column == "price" else pd.Timestamp("2021-04-01"))
        return frame, np.where(is_first, "knives", "toys")

    model, (new, truth) = OntologyClassifier(TAXONOMY, **FAST).fit(*task(0)), task(1)
    assert (model.predict(new) == truth).mean() > 0.9


def test_a_category_that_copies_the_label_is_ignored():
    frame, labels = products()
    with pytest.warns(UserWarning, match='copy the label are ignored: "shelf"'):
        model = OntologyClassifier(**FAST).fit(frame.assign(shelf=np.char.upper(labels)), labels)
    assert model.predict(frame).tolist() == labels.tolist()


def test_words_alone_match_the_names_without_any_label():
    texts = ["two pans with lids", "knives for bread", "toys for a cat", "food for a dog"]
    model = OntologyClassifier(TAXONOMY, encoder="none").fit(texts)
    assert model.predict(texts).tolist() == ["pans", "knives", "toys", "food"]


def test_words_alone_take_several_labels():
    frame, labels = products()
    texts = (frame["name"] + " and " + frame["name"][::-1].to_numpy()).tolist()
    y = TAXONOMY.encode(list(map(list, zip(labels, labels[::-1], strict=True)))).numpy()
    model = OntologyClassifier(TAXONOMY, encoder="none").fit(texts, y)
    assert model.predict_labels(["the blade and the kibble"]) == [["knives", "food"]]


def test_a_model_of_words_takes_a_new_label():
    frame, labels = products()
    model = OntologyClassifier(TAXONOMY, encoder="none").fit(frame, labels)
    model.update(TAXONOMY.add("forks", "kitchen"))
    assert model.predict(frame).tolist() == labels.tolist()
    model.refine(["no7", "no7 no8", "the blade", "skillet"], ["forks", "forks", "knives", "pans"])
    assert model.predict(["no7", "the blade"]).tolist() == ["forks", "knives"]


def test_a_wide_matrix_is_never_made_dense(tmp_path):
    (x, y), (new, truth) = signatures(2000, 200_000, 20), signatures(500, 200_000, 20, seed=1)
    OntologyClassifier().fit(x[:50], y[:50])  # Compiling takes memory too.
    tracemalloc.start()
    model = OntologyClassifier().fit(x, y)
    answers, peak = model.predict(new), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    save(model, tmp_path / "m.safetensors")
    assert (answers == truth).mean() > 0.99
    assert peak < 60e6
    assert (tmp_path / "m.safetensors").stat().st_size < 5e6


def test_sampled_negatives_keep_the_accuracy(monkeypatch):
    monkeypatch.setattr(svm, "_MOST_VISITS", 0)
    monkeypatch.setattr(svm, "_LEAST_NEGATIVES", 400)
    (x, y), (new, truth) = signatures(4000, 6000, 200), signatures(500, 6000, 200, seed=1)
    assert (OntologyClassifier().fit(x, y).predict(new) == truth).mean() > 0.97


def test_compare_takes_a_mixed_frame():
    found = compare(*products(), TAXONOMY, encoder="none", seeds=2, progress=False)
    assert found.table["mean"].min() > 0.95


def test_one_example_of_each_class_gives_no_warning():
    texts, labels = [f"word{n} here" for n in range(30)], [f"class {n}" for n in range(30)]
    assert OntologyClassifier(encoder="none").fit(texts, labels).predict(texts).tolist() == labels
