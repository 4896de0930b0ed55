"""Reading, closure, coherence and hierarchical metrics. Usage: taxonomy.py [DATA_FOLDER]."""

import gzip
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import torch
from hiclass import metrics as hiclass
from timing import print_header, print_race, print_race_header, print_row

from torch_onto import Taxonomy
from torch_onto.metrics import hierarchical_f1


def read_and_ready(path):
    tax = Taxonomy.read(path)
    tax.encode_sparse([tax.labels[-1]])  # The first use builds the closure.
    return tax


def reading(edges, folder):
    print_race_header("edges read and ready", "torch-onto", "networkx")
    for count in (1000, len(edges)):
        path = folder / "edges.txt"
        path.write_text("".join(f"{parent} {child}\n" for parent, child in edges[:count]))
        peer = partial(nx.read_edgelist, path, create_using=nx.DiGraph, data=False)
        assert set(read_and_ready(path).edges) == set(peer().edges)
        print_race(f"{count:,}", partial(read_and_ready, path), peer)


def growth(edges, folder):
    """Copies of ImageNet under one root: read, encode every label, and make 8 samples coherent."""
    print()
    print_header("edges", "(label, ancestor) pairs", "time", "peak", "per million pairs")
    for copies in (1, 10):
        path = folder / "copies.txt"
        path.write_text("".join(f"{p}-{n} {c}-{n}\n" for n in range(copies) for p, c in edges))

        def job(path=path):
            tax = Taxonomy.read(path)
            tax.coherent(torch.zeros(8, len(tax)))
            return tax.encode_sparse(tax).nnz - len(tax)

        start = time.perf_counter()
        pairs = job()
        seconds = time.perf_counter() - start
        tracemalloc.start()
        job()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        each = f"{seconds / pairs * 1e6:.2f} s, {peak / pairs * 1e6:.0f} MB"
        print_row(
            f"{copies * len(edges):,}", f"{pairs:,}", f"{seconds:.2f} s", f"{peak:.0f} MB", each
        )


def coherence(tax):
    below = torch.from_numpy(tax.encode_sparse(tax).T.toarray()).float().contiguous()

    def dense(scores):
        return (below * scores.unsqueeze(1)).max(dim=2).values

    def step(function, scores):
        return torch.autograd.grad(function(scores).sum(), scores)[0]

    print_race_header("coherent, forward and backward", "torch-onto", "dense form")
    for batch in (1, 4):
        scores = ((torch.randperm(batch * len(tax)) + 1.0) / (batch * len(tax))).view(batch, -1)
        scores.requires_grad_()
        torch.testing.assert_close(tax.coherent(scores), dense(scores))
        torch.testing.assert_close(step(tax.coherent, scores), step(dense, scores))
        jobs = (partial(step, function, scores) for function in (tax.coherent, dense))
        print_race(f"batch of {batch}", *jobs)


def shapes():
    """Encoding and decoding on synthetic trees, against loops over networkx's ancestors."""
    print_race_header("2,000 labels", "torch-onto", "networkx")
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

        for batch in (1, 1024):
            samples = np.random.default_rng(0).choice(labels, (batch, 3)).tolist()
            y = encode(samples)
            assert (tax.encode(samples).numpy() == y).all()
            assert tax.decode(y) == decode(y)
            for name, ours, peer, given in [
                ("encode", tax.encode, encode, samples),
                ("decode", tax.decode, decode, y),
            ]:
                title = f"{name}, {shape}, batch of {batch:,}"
                print_race(title, partial(ours, given), partial(peer, given), budget=0.5)


def hierarchical(tax):
    paths = [[*reversed(tax.ancestors(label)), label] for label in tax]
    paths = np.array([path + [""] * (len(tax.levels) - len(path)) for path in paths])
    print_race_header("hierarchical F1, from names", "torch-onto", "hiclass")
    for size in (100, 10_000, 100_000):
        rows = np.random.default_rng(0).choice(tax.leaves, (2, size))
        own = partial(hierarchical_f1, *np.array(tax.labels)[rows].tolist(), tax)
        peer = partial(hiclass.f1, *paths[rows])
        np.testing.assert_allclose(own().f1, peer())
        print_race(f"{size:,} samples", own, peer)


def main(data):
    text = gzip.decompress((data / "taxonomies/imagenet-is-a.txt.gz").read_bytes()).decode()
    edges = [line.split() for line in text.splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        reading(edges, Path(folder))
        growth(edges, Path(folder))
    shapes()
    coherence(Taxonomy.read(data / "hmc/cellcycle_GO.train.arff.gz"))
    hierarchical(Taxonomy.read(data / "taxonomies/taxonomy-with-ids.en-US.txt"))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
