"""Labels that were not there in training: WordNet definitions, classified under their ancestors.

A head on sentence-encoder features trains without a fifth of the labels, and then takes the whole
taxonomy. docs/results.md has the macro average precision on the labels that it gained.

    python examples/new_labels.py --wordnet NLTK_DATA [--roots animal.n.01 plant.n.02]
"""

import argparse

import numpy as np
import torch
from torch import nn

from torch_onto import Classifier, OntologyHead, Taxonomy, refine_new_labels, update_head
from torch_onto.io.wordnet import read_wordnet
from torch_onto.metrics import average_precision
from torch_onto.text.encoders import DEFAULT_ENCODER, load_encoder, unit_vectors
from torch_onto.train import Recipe, Results, Rows, fit, predict

LEAST_DESCENDANTS, EXAMPLES = 5, 5
METHODS = ["parent", "cosine", "no names", "names", "refined"]


def definitions(kinds: Taxonomy, synsets, encoder):
    """The larger synsets are the labels. Each other one is a sample, under its ancestors."""
    taxonomy = kinds.prune(s for s in kinds if len(kinds.descendants(s)) >= LEAST_DESCENDANTS)
    samples = [synset for synset in kinds if synset not in taxonomy]
    y = taxonomy.encode([a for a in kinds.ancestors(s) if a in taxonomy] for s in samples)
    texts = [synsets[synset].definition for synset in samples]
    h, x = (torch.from_numpy(unit_vectors(encoder, each)) for each in (texts, taxonomy.names))
    return taxonomy, h, y, x


def trial(taxonomy: Taxonomy, h, y, x, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    inner = np.setdiff1d(range(len(taxonomy)), taxonomy.roots)
    new = rng.choice(inner, len(taxonomy) // 5, replace=False)
    old = taxonomy.remove(np.array(taxonomy.labels)[new].tolist())
    train, test = np.split(rng.permutation(len(h)), [int(0.7 * len(h))])
    inputs = (h - h[train].mean(0)) / h[train].std()
    old_y = y[:, taxonomy.indices(old.labels)]

    torch.manual_seed(seed)
    model = Classifier(nn.Identity(), OntologyHead(h.size(1), old, y=old_y[train]))
    recipe = Recipe(epochs=25, batch_size=64, seed=seed)
    fit(model, Rows(inputs, old_y, train), recipe=recipe, progress=False)

    def scores_of(head):
        return predict(Classifier(nn.Identity(), head), Rows(inputs, rows=test))

    labels = [taxonomy.labels[column] for column in new]
    parents = [next(a for a in taxonomy.ancestors(label) if a in old) for label in labels]
    named = update_head(model.head.cpu(), taxonomy, x).head
    scores = {
        "parent": scores_of(model.head)[:, old.indices(parents)],
        "cosine": h[test] @ x[new].T,
        "no names": scores_of(update_head(model.head, taxonomy).head)[:, new],
        "names": scores_of(named)[:, new],
    }
    shown = np.unique(np.concatenate([train[y[train, c].numpy() == 1][:EXAMPLES] for c in new]))
    refine_new_labels(named, inputs[shown], y[shown])
    scores["refined"] = scores_of(named)[:, new]
    return {name: average_precision(own, y[test][:, new]).macro for name, own in scores.items()}


def main(argv=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--wordnet", metavar="DIR", help="an nltk_data folder; by default, wherever NLTK looks")
    add(
        "--roots", metavar="SYNSET", nargs="+", default=["animal.n.01", "plant.n.02", "person.n.01"]
    )
    add("--seeds", metavar="N", type=int, nargs="+", default=range(5))
    add("--encoder", default=DEFAULT_ENCODER, help="a sentence encoder's hub name or folder")
    args = parser.parse_args(argv)

    synsets, nouns = read_wordnet(args.wordnet), Taxonomy.from_wordnet(folder=args.wordnet)
    encoder, results = load_encoder(args.encoder), Results()
    for root in args.roots:
        task = definitions(nouns.subtree(root), synsets, encoder)
        for seed in args.seeds:
            figures = trial(*task, seed)
            ratio = figures["names"] / max(figures["parent"], figures["cosine"])
            name = f"{root}: {len(task[0])} labels, {len(task[1])} definitions"
            results.add(name, figures | {"ratio": ratio})
    print(results.table({**{name: name for name in METHODS}, "ratio": "names / best baseline"}))


if __name__ == "__main__":
    main()
