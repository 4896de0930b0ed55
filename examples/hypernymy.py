"""Is-a between terms: Tables 2 to 6 of Luu, Tay, Hui and Ng (2016).

Published: accuracy 0.936 on BLESS and 0.917 on ENTAILMENT, from 15.5 million triples. With the text
at hand the paper's method ("paper") falls short of that, and the same network with its default
training ("network") passes it. The figures are in docs/results.md.

    python examples/hypernymy.py                    # a small synthetic case
    python examples/hypernymy.py --root DIR         # DIR has wikipedia/, nltk_data/ and hypernymy/
    python examples/hypernymy.py --root DIR --triples OUT/triples.safetensors --tables 2
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import permutations
from pathlib import Path

import torch

from torch_onto import DynamicWeightingEmbedding, Taxonomy
from torch_onto.datasets import LabelledPairs, write_toy_text
from torch_onto.hypernymy import (
    DistanceMarginFeatures,
    NetworkFeatures,
    PairClassifier,
    RecommendedFeatures,
    VectorFeatures,
    across,
    leave_one_out,
    skip_gram,
)
from torch_onto.text import (
    Triples,
    as_term,
    extract_triples,
    taxonomy_pairs,
    without_pairs,
    wordnet_pairs,
)
from torch_onto.text.encoders import DEFAULT_ENCODER
from torch_onto.train import Results, results_folder

METHODS = ["yu", "skip-gram-short", "skip-gram", "paper-short", "paper", "network", "recommended"]
CONTROLS = ["pairs-alone", "no-context", "equal-weights"]
DOMAINS = {"animal": "animals.tsv", "plant": "WN_plants.taxo", "vehicle": "WN_vehicles.taxo"}
HELD_OUT = {"bless": "concept", "entailment": "hypernym", "toy": "concept"}  # Domains: a term.
TABLES = {
    "2": ["bless", "entailment"],
    "3": ["bless-to-entailment", "entailment-to-bless"],
    "4": list(DOMAINS),
    "5": [f"{train}-to-{test}" for train, test in permutations(DOMAINS, 2)],
}
# In percent, in the order of METHODS. The paper's domains are other files than these stand-ins.
PUBLISHED = {
    "bless": (90.4, 83.8, 84.0, 91.1, 93.6),
    "entailment": (87.5, 82.8, 83.3, 88.2, 91.7),
    "bless-to-entailment": (83.7, 76.5, 77.1, 85.8, 89.4),
    "entailment-to-bless": (87.1, 78.0, 78.9, 87.1, 90.6),
    "animal": (67.8, None, 80.2, None, 89.3),
    "plant": (65.7, None, 81.5, None, 92.1),
    "vehicle": (70.5, None, 82.1, None, 89.6),
    "animal-to-plant": (65.5, None, 82.4, None, 91.9),
    "animal-to-vehicle": (66.2, None, 81.3, None, 89.5),
    "plant-to-animal": (68.4, None, 81.8, None, 91.5),
    "plant-to-vehicle": (65.2, None, 81.0, None, 88.5),
    "vehicle-to-animal": (70.9, None, 79.7, None, 87.6),
    "vehicle-to-plant": (66.2, None, 78.7, None, 87.7),
}
PUBLISHED_BY_SIZE = {50: (87.7, 88.5), 100: (89.4, 90.6), 150: (89.9, 90.9), 300: (90.0, 90.9)}
COLUMNS = {
    "accuracy": "accuracy",
    "fold_accuracy": "mean of folds",
    "published": "published",
    "f1": "F1",
    "average_precision": "AP",
    "coverage": "coverage",
    "majority": "majority",
    "p_value": "p, against paper",
}


class Experiment:
    """The data, and each method's features, which are built when first asked for."""

    def __init__(self, args, out):
        self.args, self.metrics = args, {}
        if args.root:
            folder, self.texts = args.root / "hypernymy", args.root / "wikipedia"
            self.sets = {
                "bless": LabelledPairs.bless(folder / "BLESS.txt"),
                "entailment": LabelledPairs.entailment(folder / "entailment.tsv"),
            }
            for name, file in DOMAINS.items():
                self.sets[name] = LabelledPairs.from_taxonomy(Taxonomy.read(folder / file))
            known_pairs = partial(wordnet_pairs, args.root / "nltk_data")
        else:
            self.texts = out / "synthetic.txt"
            taxonomy = write_toy_text(self.texts)
            both = LabelledPairs.from_taxonomy(taxonomy)
            self.sets = {"toy": LabelledPairs(both.pairs[::3], both.y[::3])}
            known_pairs = partial(taxonomy_pairs, taxonomy)
        self.held_out = [pair for data in self.sets.values() for pair in data.pairs]
        known = known_pairs()
        self.pairs = without_pairs(known, self.held_out)
        if args.unseen:
            hyponyms = {as_term(hyponym) for _, hyponym in self.held_out}
            self.pairs = [pair for pair in self.pairs if pair[1] not in hyponyms]
        if args.triples:
            triples = Triples.load(args.triples)
        else:  # The synthetic sentences use their terms only as nouns.
            options = {"tagger": None} if args.no_noun_check or not args.root else {}
            triples = extract_triples(self.texts, known, **options)
            triples.save(out / "triples.safetensors")
        self.triples = triples.only(self.pairs)
        print(f"{len(self.pairs):,} pairs, {len(self.triples):,} triples")
        self.embedding, self.features = cache(self.embedding), cache(self.features)
        self.skip_gram = cache(partial(skip_gram, self.texts, seed=args.seed))

    def embedding(self, method, size=100):
        triples, options = self.triples, {}
        if method == "paper":
            options = {
                "paper": True,
                "epochs": 3,
                "negatives": None if self.args.full_softmax else 16,
            }
        elif method == "pairs-alone":
            triples = Triples.from_pairs(self.pairs)
        elif method == "no-context":
            triples = replace(triples[:0], known=triples.known)
        torch.manual_seed(self.args.seed)
        start, dynamic = time.perf_counter(), method != "equal-weights"
        embedding = DynamicWeightingEmbedding(len(triples.vocabulary), size, dynamic=dynamic)
        embedding.fit(triples, **options)
        self.metrics[f"{method}-{size}/training_seconds"] = time.perf_counter() - start
        return embedding

    def features(self, method):
        torch.manual_seed(self.args.seed)
        if method == "yu":
            return DistanceMarginFeatures(self.pairs)
        if method == "recommended":
            network = self.embedding("network")
            return RecommendedFeatures(network, self.pairs, encoder=self.args.encoder)
        if method in ("network", *CONTROLS):
            return NetworkFeatures(self.embedding(method))
        vectors = self.embedding("paper") if method.startswith("paper") else self.skip_gram()
        return VectorFeatures(vectors, offset=not method.endswith("short"))

    def evaluate(self, features, name):
        classifier, (train, _, test) = PairClassifier(features), name.partition("-to-")
        if test:
            return across(classifier, self.sets[train], self.sets[test])
        return leave_one_out(classifier, self.sets[name], HELD_OUT.get(name, "term"))

    def report(self, title, name, rows, columns=COLUMNS):
        results = Results()
        for method, figures in rows.items():
            results.add(method, figures)
            self.metrics |= {f"{method}/{name}/{key}": value for key, value in figures.items()}
        print(f"\n{title}: {name}\n{results.table(columns)}", flush=True)


def compare_methods(experiment, title, name):
    published = dict(zip(METHODS, PUBLISHED.get(name, ()), strict=False))
    methods = [method for method in experiment.args.methods if published.get(method, True)]
    runs = {method: experiment.evaluate(experiment.features(method), name) for method in methods}
    rows = {method: run.figures() for method, run in runs.items()}
    for method, figures in rows.items():
        if method in published:
            figures["published"] = published[method] / 100
        if method != "paper" and "paper" in runs:
            figures["p_value"] = runs[method].p_value(runs["paper"])
    experiment.report(title, name, rows)


def sweep_sizes(experiment):
    for column, name in enumerate(TABLES["3"]):
        rows = {}
        for size, published in PUBLISHED_BY_SIZE.items():
            run = experiment.evaluate(VectorFeatures(experiment.embedding("paper", size)), name)
            seconds = experiment.metrics[f"paper-{size}/training_seconds"]
            extra = {"published": published[column] / 100, "seconds": seconds}
            rows[f"paper-{size}"] = run.figures() | extra
        experiment.report("Table 6", name, rows, COLUMNS | {"seconds": "training, s"})


def main(argv=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add, parts = parser.add_argument, [*TABLES, "6"]
    add("--root", metavar="DIR", type=Path, help="without it, a small synthetic case runs")
    add("--out", metavar="DIR", type=Path, help="by default a new folder under runs/")
    add("--triples", metavar="FILE", type=Path, help="those of an earlier run, to skip extraction")
    add("--tables", nargs="+", choices=parts, default=parts)
    add("--methods", nargs="+", choices=METHODS + CONTROLS, default=METHODS)
    add("--encoder", default=DEFAULT_ENCODER, help="a sentence encoder's hub name or folder")
    add("--full-softmax", action="store_true", help="train as the paper does, which takes hours")
    add("--unseen", action="store_true", help="also drop every pair about an evaluation hyponym")
    add("--no-noun-check", action="store_true", help="extract triples several times as fast")
    add("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    if args.methods is METHODS and not find_spec("gensim"):
        print("The skip-gram rows are left out: they need gensim, and so Python 3.13.")
        args.methods = [method for method in METHODS if not method.startswith("skip-gram")]
    out = results_folder(args.out, "hypernymy")
    out.mkdir(parents=True, exist_ok=True)

    experiment = Experiment(args, out)
    for table in args.tables if args.root else ["toy"]:
        if table == "6":
            sweep_sizes(experiment)
        elif table == "toy":
            compare_methods(experiment, "A synthetic case", "toy")
        for name in TABLES.get(table, ()):
            compare_methods(experiment, f"Table {table}", name)
        (out / "metrics.json").write_text(json.dumps(experiment.metrics, indent=2) + "\n")
    print(f"\nThe figures are in {out / 'metrics.json'}")


if __name__ == "__main__":
    try:
        main()
    except (ImportError, OSError, ValueError) as error:
        sys.exit(str(error))
