"""The model that starts from the labels' names, on a synthetic encoder and on a real one."""

import copy
import zlib
from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize

from torch_onto import OntologyClassifier, Predictor, Taxonomy, compare, export, load, save
from torch_onto.nn import TermCounter
from torch_onto.train.few_labels.names import label_graph
from torch_onto.train.few_labels.trainer import NameTrainer
from torch_onto.train.few_labels.unlabelled import log_prior, worth_labelling

TAX = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car", "bus"]})
LEAVES = ["dog", "cat", "car", "bus"]


class Words:
    """A synthetic encoder: the sum of a random vector for each word."""

    def encode(self, texts):
        def vector(word):
            return np.random.default_rng(zlib.crc32(word.encode())).normal(size=256)

        return normalize([sum(map(vector, text.split())) for text in texts])


def noisy(*phrases, times=1):
    return [f"{phrase} filler{n}" for n in range(times) for phrase in phrases]


def fitted(texts, y=None, taxonomy=TAX, **options):
    return OntologyClassifier(taxonomy, encoder=Words(), **options).fit(texts, y)


def test_names_alone_classify_with_coherent_probabilities():
    model = fitted(noisy(*LEAVES, times=3))
    assert model.predict(noisy(*LEAVES)).tolist() == LEAVES
    probabilities = model.predict_proba(noisy(*LEAVES))
    assert model.classes_.tolist() == TAX.labels
    np.testing.assert_allclose(probabilities[:, TAX.leaves].sum(1), 1, rtol=1e-5)
    np.testing.assert_allclose(probabilities, TAX.coherent(probabilities))


def test_the_logits_are_the_dense_equation():
    model = fitted(noisy(*LEAVES, times=2), [*LEAVES, *[None] * 4])
    scorer, vectors = model.model_.head.scorer, Words().encode(["dog bus", "other"])
    adjacency, x = scorer.gcn.adjacency.to_scipy().toarray(), scorer.gcn.x.detach().numpy()
    expected = normalize(vectors - scorer.center.numpy()) @ (adjacency @ x).T
    found = scorer(torch.tensor(vectors).float()) - scorer.gcn.bias
    np.testing.assert_allclose(found.detach(), expected, atol=1e-4)


def test_a_parents_name_tells_labels_of_one_name_apart():
    edges = [("dogs", "a"), ("cats", "b")]
    tax = Taxonomy(["dogs", "cats", "a", "b"], edges, ["dogs", "cats", "toys", "toys"])
    texts = ["cats toys", "dogs toys"]
    assert fitted(texts, taxonomy=tax).predict(texts).tolist() == ["b", "a"]


def test_a_description_stands_in_for_a_code():
    described = {"A1": "barks loudly", "A2": "purrs softly"}
    tax = Taxonomy.from_dict({"A0": ["A1", "A2"]}, descriptions=described | {"A0": "pets"})
    texts = ["it purrs", "it barks"]
    assert fitted(texts, taxonomy=tax).predict(texts).tolist() == ["A2", "A1"]


def test_examples_teach_what_names_do_not_say_and_other_labels_stay_predictable():
    texts = noisy("woof", "meow", times=200)
    model = fitted(texts, ["dog", "cat"] * 200)
    assert model.predict(["meow", "woof", "bus", "car"]).tolist() == ["cat", "dog", "bus", "car"]


def test_unlabelled_samples_teach_the_words_that_go_with_a_name():
    hints = ["woof", "meow", "honk", "ticket"]
    rest = noisy(*map(" ".join, zip(LEAVES, hints, strict=True)), times=10)

    def own_probabilities(texts):
        return fitted(texts).predict_proba(hints)[range(4), TAX.indices(LEAVES)]

    assert (own_probabilities(rest) > own_probabilities(noisy(*LEAVES, times=10)) + 0.2).all()


def test_a_coarse_label_teaches_its_branch_and_is_no_answer():
    texts = [*noisy("wheels", "fur", times=4), "unknown"]
    model = fitted(texts, [*["vehicle", "animal"] * 4, None])
    probabilities = model.predict_proba(["wheels", "fur"])
    assert (probabilities[[0, 1], TAX.indices(["vehicle", "animal"])] > 0.9).all()
    assert set(model.predict(texts)) <= set(LEAVES)


@pytest.mark.parametrize("has_examples", [False, True])
def test_several_labels_for_a_sample(has_examples):
    texts = noisy("dog car", "cat bus", "dog", "bus", times=3)
    y = [["dog", "car"], ["cat", "bus"], ["dog"], ["bus"], *[None] * 8] if has_examples else None
    model = fitted(texts, y, multi_label=None if has_examples else True)
    answers = model.predict_labels(["cat car", "dog"])
    assert [sorted(own) for own in answers] == [["car", "cat"], ["dog"]]
    assert model.predict(["dog"]).shape == (1, len(TAX))


def test_the_graph_joins_ancestors_and_labels_that_occur_together():
    lowest = TAX.marks([["dog", "car"]] * 3 + [["cat", "bus"]]) == 1
    edges = label_graph(TAX, lowest).edge_index.T.tolist()
    found = {(TAX.labels[a], TAX.labels[b]) for a, b in edges if a != b}
    assert found == {*TAX.edges, ("dog", "car"), ("car", "dog")}


def test_the_prior_of_a_branch_is_recovered_from_unlabelled_samples():
    rng, leaves = np.random.default_rng(0), TAX.indices(LEAVES)
    points = np.eye(len(TAX))[rng.choice(leaves, 4000, p=[0.4, 0.4, 0.1, 0.1])] * 3
    logits = torch.tensor(3 * (points + rng.normal(size=points.shape)))  # Of unit Gaussians.
    prior = log_prior(logits, np.zeros(len(TAX)), leaves, TAX).softmax(0)
    np.testing.assert_allclose(prior, [0.4, 0.4, 0.1, 0.1], atol=0.03)


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_new_label_is_used_at_once_and_the_others_keep_their_weights(multi_label):
    model = fitted(noisy("woof", *LEAVES, times=5), ["dog", *LEAVES] * 5, multi_label=multi_label)
    before, grown = model.model_.head.scorer.gcn.label_weights(), TAX.add("horse", "animal")
    assert list(model.update(grown).added) == ["horse"]
    assert model.predict(["horse", "woof"]).tolist() == ["horse", "dog"]
    model.refine(noisy("neigh", times=5), ["horse"] * 5)
    assert model.predict(["neigh", "woof"]).tolist() == ["horse", "dog"]
    after = model.model_.head.scorer.gcn.label_weights()[grown.indices(TAX.labels)]
    torch.testing.assert_close(after, before, atol=1e-4, rtol=1e-4)


def test_vectors_give_what_their_samples_do(device):
    texts, y = noisy(*LEAVES, times=3), [*LEAVES, *[None] * 8]
    vectors = Words().encode(texts)
    expected = fitted(pd.DataFrame({"text": texts}), y, device="cpu").predict_proba(texts)
    found = fitted(vectors, y, device=device).predict_proba(vectors)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_codes_get_the_ensemble_and_need_labels():
    codes, texts = Taxonomy.from_dict({"100": ["101", "102"]}), noisy("woof", "meow", times=10)
    model = fitted(texts, ["101", "102"] * 10, codes, members=1, shape="exact", pooling=0)
    assert (model.shape_, model.predict(["meow"]).tolist()) == ("exact", ["102"])
    with pytest.raises(ValueError, match='only codes for names, such as "101"'):
        fitted(texts, taxonomy=codes)


def test_bad_input():
    with pytest.raises(ValueError, match="sample 1 is None"):
        fitted(["dog", None])
    with pytest.raises(TypeError, match="not one string"):
        fitted(["dog"]).predict("dog")
    with pytest.raises(ValueError, match="Pass taxonomy="):
        fitted(["dog"], taxonomy=None)
    with pytest.raises(ValueError, match="256 channels, but the samples have 3"):
        fitted(np.ones((2, 3)))
    with pytest.raises(ValueError, match="3 samples but 2"):
        fitted(["dog", "cat", "car"], [None, None])


def test_cross_validation_with_a_taxonomy_from_paths():
    paths = ["animal > dog", "animal > cat", "vehicle > car"] * 4
    model = clone(OntologyClassifier(encoder=Words()))
    texts = noisy("dog", "cat", "car", times=4)
    assert cross_val_predict(model, texts, paths, cv=2).tolist() == paths


def test_compare_shows_the_gain_where_only_the_graph_tells_labels_apart():
    kinds = [(pet, thing) for pet in ("dog", "cat", "fish", "bird") for thing in ("toy", "food")]
    ids = list(map(" ".join, kinds))
    names = {id: thing for id, (_, thing) in zip(ids, kinds, strict=True)}
    tax = Taxonomy.from_edges([(id.split()[0], id) for id in ids], names=names)
    rng = np.random.default_rng(0)
    texts = [" ".join([id, *map(str, rng.integers(20, size=12))]) for id in ids * 20]
    found = compare(texts, ids * 20, tax, encoder=Words(), examples=1, seeds=3, progress=False)
    f1 = found.table.set_index("variant")["mean"]
    assert f1["real graph"] > 1.1 * f1[["no edges", "shuffled edges", "linear"]].max()


def test_the_samples_worth_labelling_come_from_the_doubted_clusters_first():
    rng = np.random.default_rng(0)
    vectors = np.repeat(np.eye(3), 20, axis=0) + rng.normal(0, 0.01, (60, 3))
    chosen = worth_labelling(vectors, np.repeat([0.1, 0.9, 0.5], 20), 3)
    assert (chosen // 20).tolist() == [1, 2, 0]
    assert len(worth_labelling(np.ones((5, 3)), np.ones(5), 100)) == 1


@given(st.lists(st.integers(-1, 5), min_size=1, max_size=12), st.sets(st.integers(1, 48)))
def test_terms_are_counted_as_a_counter_does(tokens, terms):
    stems, keys = [0, 1, 1, 2, 3, 4, 0], sorted(terms)
    own = [stems[token] for token in tokens]
    counts = Counter(own) + Counter(a * len(stems) + b for a, b in pairwise(own) if a and b)
    counter = TermCounter(torch.tensor(stems), torch.tensor(keys, dtype=torch.long))
    expected = [counts[key] for key in keys]
    assert counter(torch.tensor([tokens]))[0].tolist() == pytest.approx(expected)


REAL = ["My puppy barks at night.", "The kitten purrs.", "A sedan with four doors", "Buses!"]


@pytest.fixture(scope="module")
def real(sentence_encoder):
    return OntologyClassifier(TAX, encoder=sentence_encoder).fit(REAL)


def test_a_real_encoder_needs_no_label_and_matches_plurals(real):
    assert real.predict(REAL).tolist() == LEAVES
    counts = real.encoder_.encode(["Buses!", "a bus", "a train"]).toarray()
    counts = counts[:, 384 : 384 + len(real.encoder_.counter.terms)]
    assert counts.sum(1).tolist() == [1, 1, 0]
    assert counts[0].argmax() == counts[1].argmax()


def test_it_is_saved_updated_and_exported_whole(sentence_encoder, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    real = OntologyClassifier(TAX, encoder=sentence_encoder).fit(REAL * 2, LEAVES * 2)
    assert real.model_.head.scorer.word_shares.min() > 0.2
    save(real, tmp_path / "model.safetensors")
    loaded, expected = load(tmp_path / "model.safetensors"), real.predict_proba(REAL)
    np.testing.assert_allclose(loaded.predict_proba(REAL), expected, atol=1e-6)
    tokens = Predictor.of(loaded).read(REAL).inputs.padded(range(4)).numpy()
    session = onnxruntime.InferenceSession(export(loaded, tmp_path / "model.onnx"))
    np.testing.assert_allclose(session.run(None, {"inputs": tokens})[0], expected, atol=1e-4)

    grown = copy.deepcopy(loaded)
    grown.update(TAX.add("horse", "animal"))
    assert grown.predict([*REAL, "The stallion gallops."]).tolist() == [*LEAVES, "horse"]
    columns = grown.taxonomy_.indices(TAX.labels)
    before, after = (
        model.model_(torch.tensor(model.encoder_.encode(REAL).toarray())) for model in (real, grown)
    )
    torch.testing.assert_close(after[:, columns], before, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("words_tell", [True, False])
def test_the_words_count_as_much_as_they_tell_beside_the_vectors(words_tell):
    rng = np.random.default_rng(0)
    classes = rng.integers(4, size=500)
    encoder = SimpleNamespace(encode=lambda names: rng.normal(size=(len(names), 8)))
    telling, noise = np.eye(8)[classes] + rng.normal(0, 0.3, (500, 8)), rng.normal(size=(500, 8))
    features = sp.csr_array(np.hstack([noise, telling] if words_tell else [telling, noise]))
    targets = TAX.complete(np.array(LEAVES)[classes].tolist())
    trainer = NameTrainer(
        features, targets, TAX, encoder, {"multi_label": False}, blocks=[("words", 8)]
    )
    share = trainer.train(np.arange(500), np.arange(0)).scorer.word_shares[0]
    assert share.item() > 0.5 if words_tell else share.item() < 0.35


@pytest.mark.parametrize("are_copies", [True, False])
def test_related_samples_do_not_speak_for_the_words(are_copies):
    """Each group has a word of its own, which says nothing about a new group."""
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(125), 4)
    classes = rng.integers(4, size=125)[groups]
    encoder = SimpleNamespace(encode=lambda names: rng.normal(size=(len(names), 32)))
    noise = rng.normal(0, 0.5, (500, 32))[groups if are_copies else slice(None)]
    features = sp.csr_array(np.hstack([np.eye(32)[classes] + noise, np.eye(125)[groups]]))
    targets = TAX.complete(np.array(LEAVES)[classes].tolist())
    data = features, targets, TAX, encoder, {"multi_label": False}
    trainer = NameTrainer(*data, blocks=[("words", 125)], groups=None if are_copies else groups)
    assert trainer.train(np.arange(500), np.arange(0)).scorer.word_shares[0] < 0.5
