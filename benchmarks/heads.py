"""OntologyHead's answers against nn.Linear, and GCNLabelHead's step against plain GCNConv layers.

The inputs are synthetic and 512 wide. Both sides have the same weights.
"""

import copy
import warnings
from functools import partial

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from timing import arguments, print_header, race
from torch import nn
from torch_geometric.utils import to_torch_csr_tensor

from torch_onto import GCNLabelHead, LabelGraph, OntologyHead, Taxonomy
from torch_onto.train import choose_device

WIDTH, BATCH, EDGES_PER_LABEL = 512, 32, 8


class PlainHead(nn.Module):
    """The same layers, called on a CSR matrix that was normalized once."""

    def __init__(self, head, graph):
        super().__init__()
        self.convs, self.bias, self.x = map(copy.deepcopy, (head.convs, head.bias, head.x))
        adj_t = to_torch_csr_tensor(graph.edge_index.flip(0), graph.edge_weight, len(graph))
        self.adj_t = adj_t.to(head.x.device)

    def forward(self, h):
        hidden = F.leaky_relu(self.convs[0](self.x, self.adj_t), 0.2)
        return F.linear(h, self.convs[1](hidden, self.adj_t), self.bias)


def training_step(module, h, y):
    optimizer = torch.optim.SGD(module.parameters(), 1e-3)

    def step():
        optimizer.zero_grad()
        h.grad = None
        F.binary_cross_entropy_with_logits(module(h), y).backward()
        optimizer.step()

    return step


def steps(labels, device, size):
    targets = np.repeat(np.arange(labels), EDGES_PER_LABEL)
    sources = np.random.default_rng(0).integers(labels, size=len(targets))
    edges = sp.csr_array((np.ones(len(targets), bool), (targets, sources)), (labels, labels))
    graph = LabelGraph.from_adjacency(edges)
    head = GCNLabelHead(WIDTH, graph, torch.randn(labels, 300)).to(device)
    peer = PlainHead(head, graph)
    h = torch.randn(BATCH, WIDTH, device=device, requires_grad=True)
    y = (torch.rand(BATCH, labels, device=device) < 0.05).float()
    jobs = [training_step(side, h, y) for side in (head, peer)]
    for job in jobs:
        job()
    torch.testing.assert_close(head(h), peer(h), atol=1e-4, rtol=1e-4)
    race([f"GCNLabelHead's step, {labels:,} labels", "CSR GCNConv"], *jobs, size=size)


def answers(taxonomy, batch, device, size):
    """The head has counted 100,000 samples with Zipf frequencies, so it shrinks rare labels."""
    rng, frequency = np.random.default_rng(0), 1 / np.arange(1, len(taxonomy.leaves) + 1)
    y = rng.choice(rng.permutation(taxonomy.leaves), 100_000, p=frequency / frequency.sum())
    head = OntologyHead(WIDTH, taxonomy, y=y).to(device).eval()
    linear = nn.Linear(WIDTH, len(taxonomy), device=device)
    linear.load_state_dict({"weight": head.scorer.own.weight, "bias": head.scorer.bias})
    h = torch.randn(batch, WIDTH, device=device)
    with torch.inference_mode():
        torch.testing.assert_close(head(h)[:, taxonomy.roots], linear(h)[:, taxonomy.roots])
        race(
            [f"OntologyHead's answers, batch of {batch:,}", "nn.Linear and a sigmoid"],
            lambda: taxonomy.decode(head.probabilities(head(h))),
            partial(nn.Sequential(linear, nn.Sigmoid()), h),
            size=size,
        )


def main(args):
    device, is_smoke = choose_device(), args.size == "smoke"
    products = Taxonomy.read(args.data / "taxonomies/taxonomy-with-ids.en-US.txt")
    print_header(f"on {device}", "peer", "our time", "its time", "ratio")
    for batch in (1, 4 if is_smoke else 1024):
        answers(products, batch, device, args.size)
    for labels in [50] if is_smoke else [500, 4000, 20_000, 100_000]:
        steps(labels, device, args.size)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Sparse")
    torch.manual_seed(0)
    main(arguments(__doc__))
