"""Several parents that mean "one of them"."""

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import taxonomies

from torch_onto import OntologyHead, Taxonomy
from torch_onto.metrics import hierarchical_f1


@pytest.fixture
def tax():
    edges = [("animal", "cat"), ("animal", "snake"), ("cat", "hiss"), ("snake", "hiss")]
    return Taxonomy.from_edges(edges, multi_parent="any")


def test_targets(tax):
    y = tax.encode([["hiss"], ["hiss", "cat"], ["cat"]])
    assert y.tolist() == [[1, -1, -1, 1], [1, 1, 0, 1], [1, 1, 0, 0]]
    assert tax.decode(y.clamp(min=0)) == [["hiss"], ["cat", "hiss"], ["cat"]]


def test_only_the_likeliest_parent_is_raised(tax):
    scores = torch.tensor([0.1, 0.2, 0.3, 0.9], requires_grad=True)
    assert tax.coherent(scores).tolist() == pytest.approx([0.9, 0.2, 0.9, 0.9])
    assert torch.autograd.grad(tax.coherent(scores)[2], scores)[0].tolist() == [0, 0, 0, 1]


def test_neither_loss_nor_metric_takes_a_side(tax):
    logits, y = torch.zeros(1, 4, requires_grad=True), tax.encode([["hiss"]])
    OntologyHead(2, tax).loss(logits, y).backward()
    assert logits.grad.sign().tolist() == [[-1, 0, 0, -1]]
    assert hierarchical_f1([["hiss", "snake"]], y, tax).f1 == 1


def test_single_label_probabilities_are_shared_between_the_parents(tax):
    head = OntologyHead(2, tax, multi_label=False)
    logits = torch.tensor([[0.0, np.log(3), 0.0, 0.0]])
    assert head.probabilities(logits)[0].tolist() == pytest.approx([1, 0.75, 0.25, 1])
    assert head.loss(logits, tax.encode([["hiss", "cat"]])).item() == pytest.approx(-np.log(0.75))
    assert head.loss(logits, tax.encode([["hiss"]])).item() == pytest.approx(0)


@given(taxonomies(multi_parent=["any"]))
def test_a_label_implies_what_lies_on_all_its_paths(tax):
    graph = tax.to_networkx()
    graph.add_edges_from(("top", tax.labels[root]) for root in tax.roots)
    for label, row in zip(tax, tax.encode(tax.labels).numpy(), strict=True):
        paths = [set(path) - {"top"} for path in nx.all_simple_paths(graph, "top", label)]
        assert set(np.array(tax.labels)[row == 1]) == set.intersection(*paths)
        assert set(np.array(tax.labels)[row != 0]) == set.union(*paths)


@given(taxonomies(multi_parent=["any"]), st.integers(0, 99))
def test_coherent_scores_have_a_parent_as_likely_and_stay_so(tax, seed):
    scores = np.random.default_rng(seed).random((4, len(tax)))
    raised = tax.coherent(scores)
    assert (raised >= scores).all()
    assert (tax.coherent(raised) == raised).all()
    for label in tax:
        if parents := tax.parents(label):
            assert (raised[:, tax.indices(parents)].max(1) >= raised[:, tax.index(label)]).all()


def test_a_new_head_passes_a_sure_child_to_two_parents_at_even_odds(tax):
    head = OntologyHead(2, tax)
    assert head.up[1](torch.ones(1)).sigmoid().tolist() == pytest.approx([0.5, 0.5], abs=0.05)


@pytest.mark.parametrize("multi_label", [True, False])
def test_partial_labels_do_not_drag_the_children_down(multi_label):
    """Four in five engines are labelled without their size."""
    tax = Taxonomy.from_dict({"engine": ["small", "large"], "dog": None})
    kinds = torch.arange(300) % 3
    truth = [["small", "large", "dog"][kind] for kind in kinds]
    given = ["engine" if label != "dog" and row % 5 else label for row, label in enumerate(truth)]
    x, y = torch.nn.functional.one_hot(kinds).float(), tax.encode(given, partial=True)
    head = OntologyHead(3, tax, multi_label=multi_label)
    optimizer = torch.optim.Adam(head.parameters(), lr=0.1)
    for _ in range(100):
        optimizer.zero_grad()
        head.loss(head(x), y).backward()
        optimizer.step()
    assert tax.decode(head.probabilities(head(x)), threshold=0.9) == [[label] for label in truth]
