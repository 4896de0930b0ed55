"""What ``fit`` and ``predict`` take: node tasks, several inputs and frames."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCN, SAGEConv, global_mean_pool

from torch_onto import Classifier, OntologyHead, Taxonomy
from torch_onto.train import Recipe, Rows, embed, fit, predict

TAXONOMY = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
Y = TAXONOMY.encode(["dog", "cat", "car"] * 20)
X = Y + 0.3 * torch.randn(Y.shape, generator=torch.Generator().manual_seed(0))
NODES = torch.arange(60)
EDGES = torch.stack([NODES, (NODES + 3) % 60])
MASKS = {"train_mask": NODES < 21, "val_mask": (NODES >= 21) & (NODES < 30)}
RECIPE = Recipe(epochs=25, lr=0.05, precision="float32")


def trained(build, data, device="cpu"):
    torch.manual_seed(0)
    model = Classifier(build(), OntologyHead(8, TAXONOMY))
    return model, fit(model, data, recipe=RECIPE, progress=False, device=device)


class Papers(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = SAGEConv(5, 8)

    def forward(self, x_dict, edge_index_dict):
        return self.conv(x_dict["paper"], edge_index_dict["paper", "cites", "paper"])


def papers(y):
    links = {("paper", "cites", "paper"): {"edge_index": EDGES}}
    return HeteroData({"paper": {"x": X, "y": y, **MASKS}} | links)


@pytest.mark.parametrize(
    ("build", "graph"),
    [
        (lambda: GCN(5, 8, 1), lambda y: Data(X, EDGES, y=y, **MASKS)),
        (lambda: GCN(5, 8, 1), lambda y: [Data(X, EDGES, y=y, **MASKS)] * 2),
        (Papers, papers),
    ],
)
def test_a_node_task_reads_no_test_label(build, graph, device):
    model, history = trained(build, graph(Y), device)
    other, _ = trained(build, graph(torch.cat([Y[:30], 1 - Y[30:]])), device)
    assert_close(model.state_dict(), other.state_dict(), atol=1e-3, rtol=0)
    probabilities = predict(model, graph(Y))[:60]
    assert ((probabilities > 0.5) == Y)[30:].float().mean() > 0.9
    logits = model.head(embed(model, graph(Y))[21:30].to(device))
    assert max(history.scores) == pytest.approx(-model.loss(logits, Y[21:30]).item(), abs=1e-4)


@pytest.mark.parametrize(
    ("build", "graph"),
    [(lambda: GCN(5, 8, 1), lambda y: Data(X, EDGES, y=y, **MASKS)), (Papers, papers)],
)
def test_an_edited_graph_cannot_be_resumed(build, graph, tmp_path):
    model, edited = Classifier(build(), OntologyHead(8, TAXONOMY)), graph(Y)
    options = {"recipe": Recipe(epochs=1), "checkpoint": tmp_path / "c", "resume": True}
    for _ in range(2):
        fit(model, graph(Y), **options)
    edited.edge_stores[0].edge_index = EDGES.flip(0)
    with pytest.raises(ValueError, match="checksum"):
        fit(model, edited, **options)


def test_masks_that_leave_the_training_nodes_unclear_are_refused():
    for masks in ({"test_mask": NODES > 9}, {"train_mask": torch.ones(60, 2, dtype=torch.bool)}):
        with pytest.raises(ValueError, match="needs train_mask"):
            trained(lambda: GCN(5, 8, 1), Data(X, EDGES, y=Y, **masks))


def test_whole_graphs_are_classified():
    class Pooled(nn.Linear):
        def forward(self, graph):
            return super().forward(global_mean_pool(graph.x, graph.batch))

    graphs = [Data(x.expand(3, -1), y=y[None]) for x, y in zip(X, Y, strict=True)]
    model, _ = trained(lambda: Pooled(5, 8), graphs)
    assert ((predict(model, graphs) > 0.5) == Y).float().mean() > 0.9


@pytest.mark.parametrize(
    "item",
    [
        lambda a, b, y: (a, b, y),
        lambda a, b, y: ((a, b), y),
        lambda a, b, y: ({"second": b, "first": a}, y),
    ],
)
def test_several_inputs_reach_the_backbone(item):
    class Joined(nn.Linear):
        def forward(self, first, second):
            return super().forward(torch.cat([first, second], -1))

    data = [item(x[:2], x[2:], y) for x, y in zip(X, Y, strict=True)]
    expected, _ = trained(lambda: nn.Linear(5, 8), list(zip(X, Y, strict=True)))
    assert_close(predict(trained(lambda: Joined(5, 8), data)[0], data), predict(expected, X))


def test_a_head_counts_the_training_labels_once_and_takes_class_indices():
    indices = torch.tensor(TAXONOMY.indices(["dog", "cat", "car"] * 20))
    for y in (Y, indices):
        model, _ = trained(lambda: GCN(5, 8, 1), Data(X, EDGES, y=y, **MASKS))
        assert model.head.pooling.counts.tolist() == Y[:21].sum(0).tolist()
        assert ((predict(model, Data(X, EDGES)) > 0.5) == Y).float().mean() > 0.9


def test_a_frame_of_targets_is_aligned_by_name():
    frame = pd.DataFrame(Y.numpy(), columns=TAXONOMY.labels).iloc[:, ::-1]
    found, expected = (trained(lambda: nn.Linear(5, 8), Rows(X, y))[0] for y in (frame, Y))
    assert_close(predict(found, X.double().numpy()), predict(expected, X))


@pytest.mark.parametrize("absent", [-1, np.nan])
def test_targets_without_a_negative_are_refused(absent):
    y = torch.where(Y == 1, 1, absent)
    for data in (Rows(X, y), list(zip(X, y, strict=True))):
        with pytest.raises(ValueError, match="y > 0"):
            fit(Classifier(nn.Identity(), nn.Linear(5, 5)), data)
