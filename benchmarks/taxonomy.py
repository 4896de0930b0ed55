"""Encoding, decoding, coherence and hierarchical metrics. Usage: taxonomy.py [DATA]."""

from functools import partial

import networkx as nx
import numpy as np
import torch
from hiclass import metrics as hiclass
from inputs import data_folder
from timing import race, race_header

from torch_onto import Taxonomy
from torch_onto.metrics import hierarchical_f1


def coherence(tax):
    below = torch.from_numpy(tax.encode_sparse(tax).T.toarray()).float().contiguous()

    def dense(scores):
        return (below * scores.unsqueeze(1)).max(dim=2).values

    def step(function, scores):
        return torch.autograd.grad(function(scores).sum(), scores)[0]

    race_header("coherent, forward and backward", "torch-onto", "dense form")
    for batch in (1, 4):
        scores = ((torch.randperm(batch * len(tax)) + 1.0) / (batch * len(tax))).view(batch, -1)
        scores.requires_grad_()
        torch.testing.assert_close(tax.coherent(scores), dense(scores))
        torch.testing.assert_close(step(tax.coherent, scores), step(dense, scores))
        jobs = (partial(step, function, scores) for function in (tax.coherent, dense))
        race(f"batch of {batch}", *jobs)


def shapes():
    """Encoding and decoding on synthetic trees, against loops over networkx's ancestors."""
    race_header("2,000 labels", "torch-onto", "networkx")
    for shape, parent_of in {"deep": lambda n: max(n - 10, 0), "bushy": lambda n: n // 200}.items():
        tax = Taxonomy.from_edges([(f"n{parent_of(n)}", f"n{n}") for n in range(1, 2000)])
        graph, labels = tax.to_networkx(), np.array(tax.labels)
        above = {label: tax.indices(list(nx.ancestors(graph, label))) for label in tax}

        def encode(samples, tax=tax, above=above):
            y = np.zeros((len(samples), len(tax)), np.float32)
            for row, sample in zip(y, samples, strict=True):
                for label in sample:
                    row[above[label]] = row[tax.index(label)] = 1
            return y

        def decode(y, labels=labels, above=above):
            chosen = y >= 0.5
            for row in chosen:
                for label in labels[row].tolist():
                    row[above[label]] = False
            return [labels[row].tolist() for row in chosen]

        for batch in (1, 1024, 10_240):
            samples = np.random.default_rng(0).choice(labels, (batch, 3)).tolist()
            y = encode(samples)
            assert (tax.encode(samples).numpy() == y).all()
            assert tax.decode(y) == decode(y)
            for name, ours, peer, given in [
                ("encode", tax.encode, encode, samples),
                ("decode", tax.decode, decode, y),
            ]:
                title = f"{name}, {shape}, batch of {batch:,}"
                race(title, partial(ours, given), partial(peer, given), budget=0.5)


def hierarchical(tax):
    paths = [[*reversed(tax.ancestors(label)), label] for label in tax]
    paths = np.array([path + [""] * (len(tax.levels) - len(path)) for path in paths])
    race_header("hierarchical F1, from names", "torch-onto", "hiclass")
    for size in (100, 10_000, 100_000):
        rows = np.random.default_rng(0).choice(tax.leaves, (2, size))
        own = partial(hierarchical_f1, *np.array(tax.labels)[rows].tolist(), tax)
        peer = partial(hiclass.f1, *paths[rows])
        np.testing.assert_allclose(own().f1, peer())
        race(f"{size:,} samples", own, peer)


def main(data):
    shapes()
    coherence(Taxonomy.read(data / "hmc/cellcycle_GO.train.arff.gz"))
    hierarchical(Taxonomy.read(data / "taxonomies/taxonomy-with-ids.en-US.txt"))


if __name__ == "__main__":
    main(data_folder())
