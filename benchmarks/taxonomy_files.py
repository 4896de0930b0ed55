"""Reading taxonomies, and the commands on them. Usage: taxonomy_files.py [DATA]."""

import gzip
import io
import json
import re
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import networkx as nx
import obonet
import pandas as pd
import torch
import yaml
from inputs import data_folder
from timing import Python, command, print_header, print_row, race, race_header

from torch_onto import Taxonomy

READ = """
import json, sys, networkx as nx
graph = nx.read_edgelist(sys.argv[1], create_using=nx.DiGraph, data=False)
assert nx.is_directed_acyclic_graph(graph)
"""
SHOW = f"{READ}nx.write_network_text(graph)"
CONVERT = f"{READ}json.dump(nx.node_link_data(graph, edges='edges'), open(sys.argv[2], 'w'))"
NEAREST = """
import sys, sentence_transformers
names, terms = (open(path).read().splitlines() for path in sys.argv[1:])
encoder = sentence_transformers.SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
print(*encoder.similarity(encoder.encode(terms), encoder.encode(names)).argmax(1).tolist())
"""


def write_edges(path, edges):
    path.write_text("".join(f"{parent} {child}\n" for parent, child in edges))


def nested(graph, labels):
    return {label: nested(graph, graph[label]) for label in labels}


def from_nested(tree):
    graph, waiting = nx.DiGraph(), list(tree.items())
    for parent, children in waiting:
        graph.add_edges_from((parent, child) for child in children)
        waiting += children.items()
    return graph


def reading(edges, folder):
    """Both sides load the edges, refuse a cycle and find each label's level."""

    def with_levels(read, path):
        list(nx.topological_generations(graph := read(path)))
        return graph

    def agree(tax, graph):
        return set(tax.edges) == set(graph.edges)

    def from_obo(path):
        graph = obonet.read_obo(path)
        return nx.DiGraph((parent, child) for child, parent, kind in graph.edges if kind == "is_a")

    readers = {
        "txt": partial(nx.read_edgelist, create_using=nx.DiGraph, data=False),
        "csv": lambda path: nx.DiGraph(pd.read_csv(path).to_numpy().tolist()),
        "json": lambda path: from_nested(json.loads(path.read_text())),
        "yaml": lambda path: from_nested(yaml.load(path.read_text(), yaml.CSafeLoader)),
        "obo": from_obo,
    }
    race_header("Taxonomy.read, edges", "torch-onto", "the usual parser and networkx")
    one_parent = list({child: (parent, child) for parent, child in edges}.values())
    for count in (100, 7000, 70_000):
        graph = nx.DiGraph(some := one_parent[:count])
        tree = nested(graph, [label for label in graph if not graph.pred[label]])
        links = {label: "".join(f"is_a: {p}\n" for p in graph.pred[label]) for label in graph}
        terms = "".join(f"\n[Term]\nid: {label}\n{own}" for label, own in links.items())
        write_edges(folder / "a.txt", some)
        pd.DataFrame(some, columns=["parent", "child"]).to_csv(folder / "a.csv", index=False)
        (folder / "a.json").write_text(json.dumps(tree))
        (folder / "a.yaml").write_text(yaml.dump(tree, Dumper=yaml.CSafeDumper))
        (folder / "a.obo").write_text(f"ontology: a\n{terms}")
        for suffix, read in readers.items():
            path = folder / f"a.{suffix}"
            jobs = partial(Taxonomy.read, path), partial(with_levels, read, path)
            race(f"{count:,}, .{suffix}", *jobs, agree=agree, budget=0.5)


def growth(edges, path):
    """Copies of ImageNet: read, encode every label, and make 8 samples coherent."""

    def job():
        tax = Taxonomy.read(path)
        tax.coherent(torch.zeros(8, len(tax)))
        return tax.encode_sparse(tax).nnz - len(tax)

    Taxonomy(["a"]).encode_sparse(["a"])  # Loads the compiled loops.
    print_header("edges", "(label, ancestor) pairs", "time", "peak", "per million pairs")
    for copies in (1, 10):
        write_edges(path, ((f"{p}-{n}", f"{c}-{n}") for n in range(copies) for p, c in edges))
        start = time.perf_counter()
        pairs = job()
        seconds = time.perf_counter() - start
        tracemalloc.start()
        job()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        each = f"{seconds / pairs * 1e6:.2f} s, {peak / pairs * 1e6:.0f} MB"
        cells = f"{copies * len(edges):,}", f"{pairs:,}", f"{seconds:.2f} s", f"{peak:.0f} MB"
        print_row(*cells, each)


def commands(edges, folder):
    path, own, other = (folder / name for name in ("edges.txt", "own.json", "other.json"))

    def same_labels(*drawings):
        return len({frozenset(re.findall(r"n\d{8}", drawing)) for drawing in drawings}) == 1

    def same_edges(*_):
        links = json.loads(other.read_text())["edges"]
        return set(Taxonomy.read(own).edges) == {(link["source"], link["target"]) for link in links}

    race_header("torch-onto taxonomy, edges", "the command", "a script with networkx")
    for count in (100, 7500, len(edges)):
        write_edges(path, edges[:count])
        jobs = command("taxonomy", "show", path, "--parent", 0), Python("-c", SHOW, path)
        race(f"show, {count:,}", *jobs, agree=same_labels)
        ours = command("taxonomy", "convert", path, own, "--parent", 0, "--overwrite")
        race(f"convert, {count:,}", ours, Python("-c", CONVERT, path, other), agree=same_edges)
    write_edges(path, edges[:100])
    race_header("the same, against its imports", "the command", "Typer and SciPy")
    race("show, 100", jobs[0], Python("-c", "import typer, scipy.sparse"))


def extending(data, folder):
    """A tenth of the leaves are put back. We must be right as often as the nearest name is."""
    path, names, terms = (folder / name for name in ("known.json", "names.txt", "terms.txt"))
    race_header("torch-onto taxonomy extend", "the command", "the nearest name")
    for name, whole in {
        "science": Taxonomy.read(data / "hypernymy/science.taxo"),
        "food": Taxonomy.read(data / "hypernymy/food.taxo"),
        "WordNet's artifacts": Taxonomy.from_wordnet("artifact.n.01", data / "nltk_data"),
    }.items():
        unique = {
            label for label, count in pd.Series(whole.names).value_counts().items() if count == 1
        }
        leaves = [whole.labels[leaf] for leaf in whole.leaves if whole.names[leaf] in unique][::10]
        known = whole.prune(sorted(set(whole) - set(leaves)))
        known.write(path)
        names.write_text("\n".join(known.names))
        terms.write_text("\n".join(map(whole.name, leaves)))

        def agree(table, printed, truth=list(map(whole.parents, leaves)), labels=known.labels):  # noqa: B006, B008
            sides = (
                pd.read_csv(io.StringIO(table))["parent"],
                [labels[int(n)] for n in printed.split()],
            )
            ours, peer = (sum(map(list.__contains__, truth, side)) for side in sides)
            return ours >= peer

        ours = command("taxonomy", "extend", path, "--terms", terms, "--top", 1)
        title = f"{name}: {len(leaves):,} terms, {len(known):,} labels"
        race(title, ours, Python("-c", NEAREST, names, terms), agree=agree, once=True)


def main(data, folder):
    text = gzip.decompress((data / "taxonomies/imagenet-is-a.txt.gz").read_bytes()).decode()
    edges = [line.split() for line in text.splitlines()]
    reading(edges, folder)
    growth(edges, folder / "copies.txt")
    commands(edges, folder)
    extending(data, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(data_folder(), Path(name))
