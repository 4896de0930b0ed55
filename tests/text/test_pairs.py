import networkx as nx
from hypothesis import given
from strategies import taxonomies

from torch_onto import Taxonomy
from torch_onto.text import taxonomy_pairs, without_pairs, wordnet_pairs


@given(taxonomies(multi_parent=["all"]))
def test_pairs_are_the_transitive_closure(tax):
    closure = nx.transitive_closure(tax.to_networkx())
    assert taxonomy_pairs(tax, top_levels=0) == sorted(closure.edges)


def test_a_sole_root_is_left_out_unless_nothing_else_remains():
    tree = {"Animal": {"Dog": ["PetPuppy"], "Cat": None}}
    assert taxonomy_pairs(Taxonomy.from_dict(tree)) == [("dog", "pet puppy")]
    assert taxonomy_pairs(Taxonomy.from_dict({"animal": ["dog"]})) == [("animal", "dog")]
    assert len(taxonomy_pairs(Taxonomy.from_dict(tree | {"Car": None}))) == 4


def test_a_pair_is_held_out_however_it_is_spelled():
    pairs = [("animals", "guide dog"), ("guide dog", "animal"), ("animal", "dog")]
    assert without_pairs(pairs, [("Animal", "Guide_Dogs")]) == [("animal", "dog")]


def test_wordnet(shared):
    pairs = set(wordnet_pairs(shared / "data/nltk_data", held_out=[("animal", "dog")]))
    assert {("canine", "dog"), ("mammal", "dog"), ("bird of prey", "eagle")} <= pairs
    assert not {("animal", "dog"), ("dog", "mammal"), ("city", "paris")} & pairs
    assert not {"entity", "object", "whole"} & {term for pair in pairs for term in pair}
