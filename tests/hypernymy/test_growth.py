import numpy as np
import pytest
from hypothesis import given, settings
from strategies import taxonomies

from torch_onto import DynamicWeightingEmbedding, Taxonomy
from torch_onto.hypernymy import (
    Evidence,
    Suggestion,
    accept,
    placement_ranks,
    review_edges,
    suggest_parents,
)
from torch_onto.hypernymy.cues import Cues
from torch_onto.text import Triples


class Constant:
    def encode(self, texts):
        return np.ones((len(texts), 2))


def evidence_of(toy):
    return Evidence(toy[1], toy[0].names, tagger=None, progress=False)


def test_text_alone_places_new_terms(toy, encoder):
    terms = ["eagle", "willow", "ferry"]
    tax = toy[0].remove(terms)
    ranked = suggest_parents(tax, terms, evidence_of(toy), top=None, encoder=encoder)
    best = [suggestions[0] for suggestions in ranked.values()]
    assert set(accept(tax, best).edges) == set(toy[0].edges)
    assert sum(each.score for each in ranked["eagle"]) + best[0].nothing_fits == pytest.approx(1)
    assert len(best[0].sentences) == 3
    assert all("eagle" in sentence and "bird" in sentence for sentence in best[0].sentences)


def test_files_go_through_the_tagger(write, encoder, tagger):
    tax = Taxonomy(["1", "2"], names=["Publications", "Tools"])
    path = write("t.txt", "They book a tool. Publications such as books are read. " * 20)
    first, second = suggest_parents(tax, ["book"], path, encoder=encoder)["book"]
    assert (first.parent, first.sentences) == ("1", ["Publications such as books are read."])
    assert second.sentences == []


def test_without_text_the_last_words_count(encoder):
    tax = Taxonomy.from_dict({"food": {"Sauces": ["hot sauce", "soy sauce"], "cake": ["tea cake"]}})
    ranked = suggest_parents(tax, ["fish sauce", "sauce cake"], encoder=encoder)
    assert [suggestions[0].parent for suggestions in ranked.values()] == ["Sauces", "cake"]


def test_a_definition_names_the_parent(toy):
    tax, encoder = toy[0], Constant()
    definitions = {"quetzal": "Quetzals are birds that nest in a tree", "ketch": float("nan")}
    definitions["sapele"] = "a tree in which birds nest"
    ranked = suggest_parents(tax, definitions, definitions=definitions, encoder=encoder)
    assert [ranked[term][0].parent for term in ("quetzal", "sapele")] == ["bird", "tree"]
    with pytest.raises(ValueError, match='they are of "quetzl"'):
        suggest_parents(tax, ["quetzal"], definitions={"quetzl": "a bird"}, encoder=encoder)


def test_a_leaf_is_scored_as_if_the_taxonomy_had_never_had_it(toy, encoder):
    tax, rest = toy[0], toy[0].remove("eagle")
    evidence = evidence_of(toy)
    whole = Cues(tax, [], [""] * len(tax), encoder, evidence, None)
    without = Cues(rest, ["eagle"], [""] * len(tax), encoder, evidence, None)
    others, yes = np.arange(len(tax)) != tax.index("eagle"), np.ones(1, dtype=bool)
    hidden = whole(tax.indices(["eagle"]), others[None], yes)[..., others]
    new = without(np.array([len(rest)]), np.ones((1, len(rest)), dtype=bool), yes)
    # Only the centre of the labels' vectors differs.
    np.testing.assert_allclose(hidden, new, atol=0.1)


def test_the_networks_probabilities_count(toy, encoder):
    tax = toy[0]
    rows = [(tax.parents(tax.labels[leaf])[0], tax.labels[leaf], []) for leaf in tax.leaves]
    triples = Triples.from_words(rows * 20)
    embedding = DynamicWeightingEmbedding(len(triples.vocabulary), 16)
    embedding.fit(triples, progress=False)
    ranks = [
        placement_ranks(tax, encoder=encoder, embedding=e)["suggest_parents"]
        for e in (None, embedding)
    ]
    assert ranks[0] < 0.5
    assert ranks[1] == 1


def test_a_misplaced_label_is_found(toy, encoder):
    review = review_edges(toy[0].move("trout", "tree"), evidence_of(toy), encoder=encoder)
    assert [suggestion[:2] for suggestion in review.missing] == [("fish", "trout")]
    assert [suggestion[:2] for suggestion in review.doubtful] == [("tree", "trout")]


@settings(max_examples=20)
@given(taxonomies())
def test_no_suggestion_closes_a_cycle(tax):
    for parent, child, *_ in review_edges(tax, encoder=Constant(), likely=1e-9).missing:
        assert parent not in [child, *tax.descendants(child), *tax.ancestors(child)]


def test_of_two_suggestions_that_make_a_cycle_the_likelier_wins(tax):
    suggestions = [Suggestion("cat", "car", 0.6, []), Suggestion("car", "cat", 0.7, [])]
    with pytest.warns(UserWarning, match='"car" is not put under "cat"'):
        assert set(accept(tax, suggestions).edges) == {*tax.edges, ("car", "cat")}


def test_the_baselines_ranks(encoder):
    tax = Taxonomy.from_dict(
        {"pie": [f"{n} pie" for n in "abc"], "tea": [f"{n} tea" for n in "defghij"]}
    )
    ranks = placement_ranks(tax, share=0.1, encoder=encoder, seed=0)
    assert ranks["suffix"] == 1
    # The labels with most children are "tea" and then "pie", whichever leaf is hidden.
    draws = [placement_ranks(tax, share=0.1, encoder=encoder, seed=seed) for seed in range(12)]
    assert {draw["most-children"] for draw in draws} == {0.5, 1}


def test_bad_terms_are_named(tax, encoder):
    with pytest.raises(ValueError, match='already has "dog"'):
        suggest_parents(tax, ["dog"], encoder=encoder)
    with pytest.raises(ValueError, match='gathered without "cow"'):
        suggest_parents(tax, ["cow"], Evidence(None, tax.names), encoder=encoder)
    with pytest.raises(ValueError, match="names in words"):
        suggest_parents(Taxonomy(["n01234567", "n07654321"]), ["cow"], encoder=encoder)
