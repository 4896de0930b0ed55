"""Placing new terms in public taxonomies.

Published accuracy on SemEval-2016's Environment and Science: 0.492 and 0.573 (QuanTaxo). Ours is in
docs/results.md.

    python examples/placement.py --root DIR         # DIR has hypernymy/ and taxonomies/
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from torch_onto import DynamicWeightingEmbedding, Taxonomy
from torch_onto.hypernymy import placement_ranks, suggest_parents
from torch_onto.io import read_table
from torch_onto.io.files import read_lines
from torch_onto.text.encoders import DEFAULT_ENCODER, load_encoder

ACCEPT = 0.93  # The default of torch-onto taxonomy extend.


def wu_palmer(taxonomy, one, other):
    """Twice the depth of the deepest common ancestor over the sum of depths, with roots at 1."""
    if (common := taxonomy.lowest_common_ancestor(one, other)) is None:
        return 0
    shared, *own = taxonomy.depths[taxonomy.indices([common, one, other])] + 1
    return 2 * shared / sum(own)


def figures(taxonomy, ranked, parents):
    rows = []
    for term, suggestions in ranked.items():
        order = [suggestion.parent for suggestion in suggestions]
        rank = 1 + min(map(order.index, parents[term]))
        nearness = max(wu_palmer(taxonomy, order[0], parent) for parent in parents[term])
        rows.append((rank == 1, 1 / rank, nearness, suggestions[0].score >= ACCEPT))
    right, reciprocal, nearness, added = np.array(rows).T
    return (
        f"{len(rows)} terms, accuracy {right.mean():.3f}, MRR {reciprocal.mean():.3f}, "
        f"Wu-Palmer {nearness.mean():.3f}; {added.sum():.0f} added, {right @ added:.0f} rightly"
    )


def standard_splits(root, **options):
    folder = root / "hypernymy/expansion"
    table = read_table(folder / "definitions.csv", key="term")
    defined = dict(zip(table.text("term"), table.column("definition"), strict=True))
    for name in ("environment", "science"):
        edges = [line.split("\t") for line in read_lines(folder / f"{name}_train.taxo")]
        terms, answers = (read_lines(folder / f"{name}_eval.{end}") for end in ("terms", "gt"))
        taxonomy, parents = Taxonomy.from_edges(edges), {}
        for term, parent in zip(terms, answers, strict=True):
            parents.setdefault(term, []).append(parent)
        for kind, definitions in {"names": None, "definitions": defined}.items():
            ranked = suggest_parents(taxonomy, terms, definitions=definitions, top=None, **options)
            print(f"{name}, {kind}: {figures(taxonomy, ranked, parents)}", flush=True)


def hidden_leaves(root, **options):
    for name in ("food", "science"):
        taxonomy = Taxonomy.read(root / f"hypernymy/{name}.taxo")
        draws = [placement_ranks(taxonomy, seed=seed, **options) for seed in range(5)]
        for method in draws[0]:
            ranks = [draw[method] for draw in draws]
            print(f"{name}.taxo, {method}: MRR {np.mean(ranks):.3f} ± {np.std(ranks, ddof=1):.3f}")


def products(root, **options):
    whole = Taxonomy.read(root / "taxonomies/taxonomy-with-ids.en-US.txt")
    hidden = np.random.default_rng(0).permutation([whole.labels[leaf] for leaf in whole.leaves])
    parents = {whole.name(leaf): whole.parents(leaf) for leaf in hidden[:1000].tolist()}
    rest = whole.remove(hidden[:1000].tolist())
    ranked = suggest_parents(rest, parents, top=None, **options)
    print(f"Google's products: {figures(rest, ranked, parents)}")


def main(argv=None):
    parts = {"splits": standard_splits, "leaves": hidden_leaves, "products": products}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--root", metavar="DIR", type=Path, required=True)
    add("--parts", nargs="+", choices=parts, default=parts)
    add("--encoder", default=DEFAULT_ENCODER, help="a sentence encoder's hub name or folder")
    add("--embedding", metavar="FILE", help="a saved DynamicWeightingEmbedding")
    args = parser.parse_args(argv)
    embedding = args.embedding and DynamicWeightingEmbedding.load(args.embedding)
    encoder = load_encoder(args.encoder)
    for part in args.parts:
        parts[part](args.root, encoder=encoder, embedding=embedding)


if __name__ == "__main__":
    try:
        main()
    except (ImportError, OSError, ValueError) as error:
        sys.exit(str(error))
