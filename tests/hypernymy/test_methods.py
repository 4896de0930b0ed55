import runpy
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest

from torch_onto import DynamicWeightingEmbedding
from torch_onto.datasets import LabelledPairs
from torch_onto.hypernymy import (
    DistanceMarginFeatures,
    PairClassifier,
    RecommendedFeatures,
    VectorFeatures,
    folds,
    leave_one_out,
    skip_gram,
)
from torch_onto.text import Corpus, as_term, extract_triples, taxonomy_pairs


@pytest.fixture
def trained(toy):
    """A third of the labelled pairs, and an embedding and pairs that have none of them."""
    both = LabelledPairs.from_taxonomy(toy[0])
    data = LabelledPairs(both.pairs[::3], both.y[::3])
    pairs = taxonomy_pairs(toy[0], held_out=data.pairs)
    triples = extract_triples(toy[1], pairs, tagger=None, progress=False)
    embedding = DynamicWeightingEmbedding(len(triples.vocabulary), 16)
    embedding.fit(triples, progress=False)
    return data, pairs, embedding


def test_the_recommended_classifier_infers_held_out_pairs(trained, encoder):
    data, pairs, embedding = trained
    features = RecommendedFeatures(
        embedding, pairs, encoder=encoder, held_out=data.pairs, progress=False
    )
    classifier, rows = PairClassifier(features), np.array(data.pairs)
    result = leave_one_out(classifier, data, "concept")
    assert result.figures()["average_precision"] > 0.9
    train, test = next(folds(data, "concept"))
    refitted = classifier.fit(rows[train], data.y[train]).decision_function(rows[test])
    assert result.scores[result.fold == 0] == pytest.approx(refitted, abs=5e-3)

    unseen = [("bird", "quetzal"), ("bird", "hoopoe")]
    assert not features.knows("quetzal")
    assert len(set(classifier.decision_function(unseen))) == 2
    assert features([("Birds", "Eagles")])[0, 0] != features([("eagle", "bird")])[0, 0]


def test_the_network_alone_infers_held_out_pairs(trained, device):
    data, _, embedding = trained
    network, papers = (
        leave_one_out(PairClassifier(features), data, "concept").figures()["accuracy"]
        for features in (embedding.to(device), VectorFeatures(embedding))
    )
    assert network > max(papers, 0.8)


def test_held_out_pairs_leave_no_trace_in_the_recommended_features(trained, toy, encoder):
    data, pairs, embedding = trained
    options = {"encoder": encoder, "progress": False}
    told = RecommendedFeatures(embedding, taxonomy_pairs(toy[0]), held_out=data.pairs, **options)
    np.testing.assert_equal(
        told(data.pairs), RecommendedFeatures(embedding, pairs, **options)(data.pairs)
    )


@pytest.mark.parametrize("kind", ["network", "vectors", "margin", "recommended"])
def test_a_saved_classifier_answers_the_same(trained, encoder, kind, tmp_path, device):
    data, pairs, embedding = trained
    embedding.to(device)
    features = {
        "network": embedding,
        "vectors": VectorFeatures(embedding, offset=False),
        "margin": DistanceMarginFeatures(pairs, 4, epochs=1),
        "recommended": RecommendedFeatures(embedding, pairs, encoder=encoder, progress=False),
    }[kind]
    fitted = PairClassifier(features, C=2).fit(data.pairs, np.where(data.y, "yes", "no"))
    fitted.save(path := tmp_path / "pairs.safetensors")
    loaded, asked = PairClassifier.load(path, encoder=encoder), [*data.pairs, ("bird", "quetzal")]
    np.testing.assert_allclose(
        loaded.decision_function(asked), fitted.decision_function(asked), atol=1e-4
    )
    assert (loaded.C, set(loaded.predict(asked))) == (2, {"yes", "no"})
    if kind == "recommended":
        with pytest.raises(ValueError, match="Pass the same one as encoder="):
            PairClassifier.load(path)
    embedding.save(path)
    with pytest.raises(ValueError, match="not a pair classifier file"):
        PairClassifier.load(path)


def test_no_evaluation_pair_reaches_the_examples_training(shared, tmp_path, tagger):
    """The example's own set-up, on real sets and WordNet, with text that states every pair."""
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/hypernymy.py"))
    for name in ("hypernymy", "nltk_data"):
        (tmp_path / name).symlink_to(shared / "data" / name)
    (tmp_path / "wikipedia").mkdir()
    stated = LabelledPairs.entailment(shared / "data/hypernymy/entailment.tsv").pairs[::5]
    sentences = [f"The {y} is a {x}." for x, y in [*stated, ("hound", "beagle")]]
    (tmp_path / "wikipedia/text").write_text("\n".join(sentences))
    args = Namespace(
        root=tmp_path, triples=None, unseen=False, no_noun_check=False, seed=0, encoder=None
    )
    experiment = example["Experiment"](args, tmp_path)

    evaluated = {
        frozenset(map(as_term, p)) for data in experiment.sets.values() for p in data.pairs
    }
    assert len(evaluated) > 25_000
    assert len(experiment.pairs) > 1_000_000
    assert evaluated.isdisjoint(map(frozenset, experiment.pairs))
    words = np.array(experiment.triples.vocabulary, dtype=object)
    assert evaluated.isdisjoint(map(frozenset, words[experiment.triples.known].tolist()))
    assert experiment.triples.pairs == [("hound", "beagle")]


def test_distance_margin_features(toy):
    data = LabelledPairs.from_taxonomy(toy[0])
    features = DistanceMarginFeatures(taxonomy_pairs(toy[0]), 10, epochs=40)
    rows = features([*data.pairs, ("unknown", "dog")])
    assert rows.shape[1] == 21
    np.testing.assert_allclose(rows[:, -1], np.abs(rows[:, :10] - rows[:, 10:20]).sum(1), rtol=1e-5)
    assert not rows[-1].any()
    is_trained = rows[:-1, :10].any(1) & rows[:-1, 10:20].any(1)
    assert rows[:-1][data.y, -1].mean() + 1 < rows[:-1][~data.y & is_trained, -1].mean()


@pytest.mark.gensim
def test_skip_gram_reads_the_same_corpus(toy):
    words = {word for sentence in Corpus(toy[1]) for word in sentence}
    vectors = skip_gram(toy[1], 8)
    assert (set(vectors.index_to_key), vectors.vector_size) == (words, 8)
