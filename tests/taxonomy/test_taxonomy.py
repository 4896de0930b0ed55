from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from torch_onto import Taxonomy


@st.composite
def dags(draw):
    """A taxonomy in a random label order, and the same graph in networkx."""
    size = draw(st.integers(1, 12))
    pairs = draw(st.lists(st.tuples(st.integers(0, size - 1), st.integers(0, size - 1))))
    edges = [(f"n{min(pair)}", f"n{max(pair)}") for pair in pairs if pair[0] != pair[1]]
    labels = draw(st.permutations([f"n{number}" for number in range(size)]))
    graph = nx.DiGraph(edges)
    graph.add_nodes_from(labels)
    return Taxonomy(labels, edges), graph


@given(dags(), st.data())
def test_encode_adds_exactly_the_ancestors(dag, data):
    tax, graph = dag
    sample = data.draw(st.lists(st.sampled_from(tax.labels)))
    expected = set(sample).union(*(nx.ancestors(graph, label) for label in sample))
    assert tax.encode([sample]).tolist() == [[label in expected for label in tax.labels]]


@given(dags())
def test_coherent_is_the_maximum_over_descendants_in_value_and_gradient(dag):
    tax, graph = dag
    scores = torch.randn(2, 3, len(tax), requires_grad=True)
    below = [[tax.index(d) for d in {label, *nx.descendants(graph, label)}] for label in tax]
    expected = torch.stack([scores[..., columns].amax(-1) for columns in below], -1)
    assert torch.equal(tax.coherent(scores), expected)
    gradients = [torch.autograd.grad(out.sum(), scores) for out in (tax.coherent(scores), expected)]
    torch.testing.assert_close(*gradients)


@given(dags())
def test_decode_keeps_confident_labels_without_a_confident_descendant(dag):
    tax, graph = dag
    scores = torch.rand(len(tax))
    confident = [label for label, score in zip(tax, scores, strict=True) if score >= 0.6]
    expected = [label for label in confident if nx.descendants(graph, label).isdisjoint(confident)]
    assert tax.decode(scores, threshold=0.6) == expected


@given(dags())
def test_levels_are_topological_generations(dag):
    tax, graph = dag
    levels = [{tax.labels[column] for column in level} for level in tax.levels]
    assert levels == [set(generation) for generation in nx.topological_generations(graph)]


def test_partial_labels_leave_only_their_descendants_unknown(tax):
    row = dict(zip(tax, tax.encode([["dog", "car"]], partial=True)[0].tolist(), strict=True))
    present, unknown = ("animal", "dog", "vehicle", "car"), ("puppy", "hound")
    assert row == dict.fromkeys(tax, 0) | dict.fromkeys(present, 1) | dict.fromkeys(unknown, -1)


def test_empty_batches_bare_strings_and_arrays(tax):
    assert tax.encode([]).shape == (0, 8)
    assert tax.decode(tax.coherent(torch.zeros(0, 8))) == []
    assert tax.decode(tax.encode(["puppy", [], {"car"}])) == [["puppy"], [], ["car"]]
    scores = np.eye(8)[tax.index("puppy")]
    np.testing.assert_array_equal(tax.coherent(scores), tax.encode(["puppy"])[0])
    assert scores.sum() == 1


def test_coherent_stays_on_the_device(tax, device):
    scores = torch.rand(4, 8)
    assert torch.equal(tax.coherent(scores.to(device)), tax.coherent(scores).to(device))


def test_a_dag_with_too_many_distant_pairs_to_list():
    rng = np.random.default_rng(0)
    edges = [
        (f"{level}-{parent}", f"{level + 1}-{child}")
        for level in range(11)
        for child in range(60)
        for parent in rng.choice(60, 2, replace=False)
    ]
    tax, graph = Taxonomy.from_edges(edges), nx.DiGraph(edges)
    expected = [[label in {"11-0", *nx.ancestors(graph, "11-0")} for label in tax]]
    assert tax.encode(["11-0"]).tolist() == expected
    assert tax.coherent(torch.eye(len(tax))[[tax.index("11-0")]]).tolist() == expected


def test_a_repeated_edge_is_one_edge():
    assert Taxonomy.from_edges([("a", "b")] * 2).edges == [("a", "b")]


def test_a_chain_5000_deep():
    labels = [f"n{depth}" for depth in range(5000)]
    nested = None
    for label in reversed(labels):
        nested = {label: nested}
    tax = Taxonomy.from_dict(nested)
    assert tax == Taxonomy.from_edges(pairwise(labels))
    assert tax.encode([labels[-1]]).all()
    assert tax.coherent(torch.arange(5000.0)).min() == 4999
    assert tax.decode(torch.ones(5000)) == [labels[-1]]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([("r", "a"), ("a", "b"), ("b", "c"), ("c", "a"), ("c", "z")], '"b" -> "c" -> "a" -> "b"'),
        ([("a", "a")], '"a" -> "a"'),
        (["ab"], "edge 0 is 'ab'"),
        ([("a", 1)], "must be a string"),
        ([], "at least one label"),
    ],
)
def test_bad_edges(edges, message):
    with pytest.raises(ValueError, match=message):
        Taxonomy.from_edges(edges)


def test_bad_samples_and_scores(tax):
    with pytest.raises(ValueError, match=r'Sample 1: "dgo" is not in .* Did you mean "dog"'):
        tax.encode([["cat"], ["dgo"]])
    with pytest.raises(ValueError, match=r"8 labels, but scores has shape \[2, 7\]"):
        tax.coherent(torch.zeros(2, 7))
    with pytest.raises(ValueError, match="takes probabilities"):
        tax.decode(torch.randn(4, 8))
