"""The default head's training step against GCNConv layers on a pre-normalized CSR matrix.

Both sides have the paper's widths (300, 400, 512), the same weights and a batch of 32. A step is
the forward pass, binary cross entropy, the backward pass (to the input too) and an SGD update. The
graph is random, with 8 edges for each label.
"""

import argparse
import copy
import warnings

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from timing import print_header, print_race
from torch import nn
from torch_geometric.utils import to_torch_csr_tensor

from torch_onto import GCNLabelHead, LabelGraph

BATCH, EDGES_PER_LABEL = 32, 8


class PlainHead(nn.Module):
    def __init__(self, head, graph):
        super().__init__()
        self.convs, self.bias, self.x = map(copy.deepcopy, (head.convs, head.bias, head.x))
        adj_t = to_torch_csr_tensor(graph.edge_index.flip(0), graph.edge_weight, len(graph))
        self.adj_t = adj_t.to(head.x.device)

    def forward(self, h):
        hidden = F.leaky_relu(self.convs[0](self.x, self.adj_t), 0.2)
        return F.linear(h, self.convs[1](hidden, self.adj_t), self.bias)


def random_graph(labels):
    targets = np.repeat(np.arange(labels), EDGES_PER_LABEL)
    sources = np.random.default_rng(0).integers(labels, size=len(targets))
    edges = (np.ones(len(targets), dtype=bool), (targets, sources))
    return LabelGraph.from_adjacency(sp.csr_array(edges, shape=(labels, labels)))


def training_step(module, h, y):
    optimizer = torch.optim.SGD(module.parameters(), 1e-3)

    def step():
        optimizer.zero_grad()
        h.grad = None
        F.binary_cross_entropy_with_logits(module(h), y).backward()
        optimizer.step()

    return step


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, nargs="+", default=[23, 527, 4125, 20_000, 100_000])
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")

    print_header("labels", "GCNLabelHead", "CSR GCNConv", "ratio")
    for learned in (False, True):
        for labels in args.labels:
            graph, x = random_graph(labels), None if learned else torch.randn(labels, 300)
            head = GCNLabelHead(512, graph, x).to(args.device)
            plain = PlainHead(head, graph)
            h = torch.randn(BATCH, 512, device=args.device, requires_grad=True)
            y = (torch.rand(BATCH, labels, device=args.device) < 0.05).float()
            torch.testing.assert_close(head(h), plain(h), atol=1e-4, rtol=1e-4)
            name = f"{labels:,}" + (", learned features" if learned else "")
            print_race(name, training_step(head, h, y), training_step(plain, h, y))


if __name__ == "__main__":
    main()
