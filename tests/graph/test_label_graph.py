import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from torch.testing import assert_close
from torch.utils.data import DataLoader, TensorDataset
from torch_geometric.data import Data
from torch_geometric.nn import SimpleConv

from torch_onto import LabelGraph, Taxonomy
from torch_onto.graph import binarize, conditional_probability, count_cooccurrence

LABELS = ["dog", "engine", "siren"]
NAMED = [["dog", "engine"]] * 2 + [["engine"]] * 8 + [["siren"]] * 2
Y = torch.tensor([[label in sample for label in LABELS] for sample in NAMED]).float()
PAPER = torch.tensor([[1, 0, 0], [0.2236, 0.8, 0], [0, 0, 1]])
FORMS = {
    "tensor": lambda: Y,
    "half": Y.half,
    "bfloat16": Y.bfloat16,
    "sparse tensor": Y.to_sparse,
    "array": Y.bool().numpy,
    "lists": Y.tolist,
    "scipy": lambda: sp.csc_matrix(Y.numpy()),
    "frame in another order": lambda: pd.DataFrame(Y.numpy(), columns=LABELS).iloc[:, ::-1],
    "names": lambda: NAMED,
    "series of names": lambda: pd.Series(NAMED),
    "stream of names": lambda: map(set, NAMED),
    "batches of names": lambda: iter([NAMED[:5], NAMED[5:]]),
    "list of batches": lambda: list(Y.split(5)),
    "rows": lambda: list(Y),
    "loader of one field": lambda: DataLoader(TensorDataset(Y), batch_size=5),
    "loader": lambda: DataLoader(Y, batch_size=5),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_targets_gives_the_reference_graph(form):
    graph = LabelGraph.from_cooccurrence(FORMS[form](), tau=0.4, p=0.2, labels=LABELS)
    assert_close(graph.to_dense(), PAPER, atol=1e-4, rtol=0)


def test_ml_gcns_reference_graph():
    graph = LabelGraph.from_cooccurrence(NAMED, tau=0.4, form="ml-gcn")
    expected = torch.tensor([[0.8, 0, 0], [0.2236, 1, 0], [0, 0, 1]])
    assert_close(graph.to_dense(), expected, atol=1e-4, rtol=0)
    assert graph.labels == LABELS


def test_edges_run_in_pygs_direction():
    graph = LabelGraph.from_cooccurrence(Y, tau=0.4)
    received = SimpleConv()(torch.eye(3), graph.edge_index, graph.edge_weight)
    assert_close(received, graph.to_dense())


@pytest.mark.parametrize(("count", "dtype"), [(300, "uint8"), (300, "bool"), (2**24 + 1, "f4")])
def test_counts_are_exact(count, dtype):
    assert count_cooccurrence(np.ones((count, 1), dtype=dtype))[0, 0] == count


@pytest.mark.parametrize(("together", "total", "tau"), [(7, 10, 0.7), (1, 5, 0.2), (3, 30, 0.1)])
def test_a_share_equal_to_tau_is_an_edge(together, total, tau):
    y = [[1, 1]] * together + [[0, 1]] * (total - together)
    assert LabelGraph.from_cooccurrence(y, tau=tau).to_dense()[0, 1] > 0
    assert binarize(torch.tensor([[together]]) / total, tau).nnz == 1


def test_unknown_targets_are_not_counted_and_the_input_is_untouched():
    y = sp.csr_array(np.array([[1, -1], [1, np.nan], [1, 1]]))
    assert count_cooccurrence(y).toarray().tolist() == [[3, 1], [1, 1]]
    assert y[0, 1] == -1


def test_taxonomy_edges_alone_and_with_cooccurrence():
    tax = Taxonomy.from_edges([("animal", "dog"), ("vehicle", "car")])

    def edges(*y, **options):
        pairs = LabelGraph.from_taxonomy(tax, *y, **options).edge_index.T.tolist()
        return {(tax.labels[a], tax.labels[b]) for a, b in pairs if a != b}

    down, up = set(tax.edges), {edge[::-1] for edge in tax.edges}
    assert (edges(direction="down"), edges(direction="up"), edges()) == (down, up, down | up)
    y = [["dog", "vehicle"]] + [["vehicle"]] * 9
    assert edges(y) == down | up | {("dog", "vehicle"), ("animal", "vehicle")}


def test_each_levels_graph_is_that_of_its_own_columns(tax):
    y = tax.coherent((torch.rand(40, 8) < 0.2).float())
    for graph, level in zip(LabelGraph.per_level(tax, y), tax.levels, strict=True):
        assert_close(graph.to_dense(), LabelGraph.from_cooccurrence(y[:, level]).to_dense())
        assert graph.labels == [tax.labels[column] for column in level]


def test_data_is_normalized_exactly_once():
    graph = LabelGraph.from_data(Data(edge_index=torch.tensor([[0, 0], [1, 1]])), labels=LABELS)
    again = LabelGraph.from_data(graph.to_data())
    assert_close(again.to_dense(), PAPER, atol=1e-4, rtol=0)
    assert again.labels == LABELS


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([[1, 0], [0.5, 1]], {}, r"y\[1, 0\] is 0.5"),
        ([Y, 2 * Y], {}, r"y\[12, 0\] is 2"),
        ([Y, Y[:, :2]], {}, "from sample 12 on have 2 columns"),
        (torch.tensor([0, 2, 1]), {}, "one_hot"),
        (DataLoader(TensorDataset(Y, Y), 4), {}, "only targets"),
        (iter(NAMED), {}, "needs labels="),
        (iter([]), {}, "no samples"),
        (Y, {"tau": 1.5}, "tau is a probability"),
        (Y, {"p": 1}, "below 1"),
        (Y, {"labels": LABELS[:2]}, "3 columns, but there are 2 labels"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(ValueError, match=message):
        LabelGraph.from_cooccurrence(y, **options)


def test_bad_matrices():
    with pytest.raises(ValueError, match=r"cell \[0, 1\] is -1"):
        LabelGraph([[1, -1], [0, 1]])
    with pytest.raises(ValueError, match="diagonal must hold"):
        conditional_probability([[0, 2], [2, 0]])
