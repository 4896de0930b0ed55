"""GCNLabelHead's training step against plain GCNConv layers, and against ML-GCN's dense form.

Both sides have the paper's widths (300, 400, 512), the same weights and a batch of 32. A step is
the forward pass, binary cross entropy, the backward pass (to the input too) and an SGD update. The
graph is random, with 8 edges for each label.
"""

import copy
import warnings

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from inputs import training_step
from timing import race, race_header
from torch import nn
from torch_geometric.utils import to_torch_csr_tensor

from torch_onto import GCNLabelHead, LabelGraph
from torch_onto.graph import normalize, reweight

EDGES_PER_LABEL = 8


class PlainHead(nn.Module):
    def __init__(self, head, graph):
        super().__init__()
        self.convs, self.bias, self.x = map(copy.deepcopy, (head.convs, head.bias, head.x))
        adj_t = to_torch_csr_tensor(graph.edge_index.flip(0), graph.edge_weight, len(graph))
        self.adj_t = adj_t.to(head.x.device)

    def forward(self, h):
        hidden = F.leaky_relu(self.convs[0](self.x, self.adj_t), 0.2)
        return F.linear(h, self.convs[1](hidden, self.adj_t), self.bias)


class DenseHead(nn.Module):
    """ML-GCN's form: dense layers, and an adjacency matrix that is normalized at every step."""

    def __init__(self, head, adjacency):
        super().__init__()
        self.first, self.second = (copy.deepcopy(conv.lin) for conv in head.convs)
        self.bias, self.x = copy.deepcopy(head.bias), head.x
        self.adjacency = torch.tensor(adjacency.toarray()).to(head.x)

    def forward(self, h):
        scale = self.adjacency.sum(1).rsqrt().diag()
        normalized = scale @ self.adjacency @ scale
        hidden = F.leaky_relu(normalized @ self.first(self.x), 0.2)
        return F.linear(h, normalized @ self.second(hidden), self.bias)


def random_adjacency(labels, hubs=False):
    targets = np.repeat(np.arange(labels), EDGES_PER_LABEL)
    sources = np.random.default_rng(0).integers(labels, size=len(targets))
    if hubs:  # Half of all edges end at five labels.
        targets[::2] %= 5
    edges = (np.ones(len(targets), dtype=bool), (targets, sources))
    return reweight(sp.csr_array(edges, shape=(labels, labels)))


def against(peer, labels, device, *, batch=32, learned=False, hubs=False):
    adjacency = random_adjacency(labels, hubs)
    graph, x = LabelGraph(normalize(adjacency)), None if learned else torch.randn(labels, 300)
    head = GCNLabelHead(512, graph, x).to(device)
    other = peer(head, graph if peer is PlainHead else adjacency)
    h = torch.randn(batch, 512, device=device, requires_grad=True)
    y = (torch.rand(batch, labels, device=device) < 0.05).float()
    torch.testing.assert_close(head(h), other(h), atol=1e-4, rtol=1e-4)
    notes = {"learned features": learned, "hubs": hubs, f"batch of {batch:,}": batch != 32}
    name = ", ".join([f"{labels:,}", *filter(notes.get, notes)])
    race(name, training_step(head, h, y), training_step(other, h, y))


def main():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    warnings.filterwarnings("ignore", "Sparse")

    race_header("labels", "GCNLabelHead", "CSR GCNConv")
    for labels in (23, 527, 4125, 20_000, 100_000):
        against(PlainHead, labels, device)
    for options in ({"learned": True}, {"hubs": True}, {"batch": 1}, {"batch": 1024}):
        against(PlainHead, 4125, device, **options)
    race_header("labels", "GCNLabelHead", "dense form")
    for labels in (23, 80, 527, 4125):
        against(DenseHead, labels, device)


if __name__ == "__main__":
    main()
