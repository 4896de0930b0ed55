"""Text classifiers from a taxonomy and 0, 1, 4 or 16 examples of each label, or all of them.

Published, with label names only: example F1 0.648 on Amazon-531 (TELEClass). With 1 and 4 examples:
micro F1 0.590 and 0.726 on WOS (HierVerb). Those are other samples than the ones here, so the
comparison is only indicative. docs/few-labels.md has our figures, and docs/data.md the layout of
DIR.

    python examples/few_labels.py --root DIR [--sets wos] [--vectors CACHE]
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from torch_onto import OntologyClassifier, Taxonomy, compare
from torch_onto.metrics import hierarchical_f1
from torch_onto.nn import TextEncoder
from torch_onto.nn.backbones.text import TokenRows
from torch_onto.text.encoders import DEFAULT_ENCODER
from torch_onto.text.words import label_phrase
from torch_onto.train import Results

# The training file, the test file, the columns of the text, and those of the label's path.
SETS = {
    "amazon": ("train.csv.gz", "test.csv.gz", ["Title", "Text"], ["Cat1", "Cat2", "Cat3"]),
    "wos": ("train.csv.gz", "test.csv.gz", ["abstract"], ["domain", "area"]),
    "mwpd": (
        "train.jsonl.gz",
        "test.jsonl.gz",
        ["Name", "CategoryText", "Description"],
        ["lvl1", "lvl2", "lvl3"],
    ),
    "wikivitals": ("validation.jsonl.gz", "test.jsonl.gz", ["token"], ["label"]),
}
PUBLISHED = {
    "amazon": {"0": "TELEClass 0.648, TaxoClass 0.593"},
    "wos": {"1": "HierVerb 0.590, DCL 0.689", "4": "HierVerb 0.726, DCL 0.756"},
}
METHODS = ["ours", "logistic regression", "cosine to name", "cosine to path"]


class RememberingEncoder(TextEncoder):
    """Encodes each text once, since every model here takes the same texts."""

    def embed(self, rows):
        known, keys = vars(self).setdefault("known", {}), keys_of(rows)
        new = {key: row for key, row in zip(keys, rows.rows, strict=True) if key not in known}
        known.update(zip(new, super().embed(TokenRows(list(new.values()))), strict=True))
        return np.stack([known[key] for key in keys])


def keys_of(rows):
    return [row.numpy().tobytes() for row in rows.rows]


def read_table(path):
    if ".csv" in path.suffixes:
        return pd.read_csv(path, keep_default_na=False)
    return pd.read_json(path, lines=True, dtype=False).fillna("")


def read(path, text_columns, label_columns):
    """The texts, and each one's path of labels."""
    frame = read_table(path)
    texts = [". ".join(filter(None, np.hstack(row))) for row in frame[text_columns].to_numpy()]
    return texts, [tuple(np.hstack(row).tolist()) for row in frame[label_columns].to_numpy()]


class Task:
    """The taxonomy is that of the paths in both files, so some labels have no training sample."""

    def __init__(self, folder, encoder, cache):
        train, test, *columns = SETS[folder.name]
        (self.train, seen), (self.test, tested) = (
            read(folder / f, *columns) for f in (train, test)
        )
        nodes = sorted({path[: n + 1] for path in seen + tested for n in range(len(path))})
        ids = {path: " > ".join(path) for path in nodes}
        edges = [(ids[path[:-1]], ids[path]) for path in nodes if path[:-1]]
        self.taxonomy = Taxonomy(ids.values(), edges, [path[-1] for path in nodes])
        self.y, self.truth = (np.array([ids[path] for path in own]) for own in (seen, tested))
        self.encoder, self.paths, texts = encoder, nodes, self.train + self.test
        if cache and cache.exists():
            encoder.known = dict(zip(keys_of(encoder.tokenize(texts)), np.load(cache), strict=True))
        vectors = encoder.encode(texts)
        if cache:
            np.save(cache, vectors)
        self.vectors, self.test_vectors = np.split(vectors, [len(self.train)])

    def f1(self, answers):
        return hierarchical_f1(list(answers), list(self.truth), self.taxonomy, average="samples").f1

    def cosine(self, depth):
        """The nearest leaf, by the last ``depth`` names of its path."""
        leaves = self.taxonomy.leaves
        names = [", ".join(map(label_phrase, self.paths[leaf][-depth:])) for leaf in leaves]
        nearest = (self.test_vectors @ self.encoder.encode(names).T).argmax(1)
        return self.f1(np.array(self.taxonomy.labels)[leaves][nearest])

    def trial(self, examples, seed):
        shuffled = pd.Series(self.y).sample(frac=1, random_state=seed)
        drawn = shuffled.groupby(shuffled).head(len(self.y) if examples == "all" else int(examples))
        start = time.perf_counter()
        model = OntologyClassifier(self.taxonomy, encoder=self.encoder)
        model.fit(self.train, [drawn.get(row) for row in range(len(self.y))])
        figures = {
            "seconds": time.perf_counter() - start,
            "ours": self.f1(model.predict(self.test)),
        }
        if len(drawn):
            with warnings.catch_warnings(action="ignore"):  # Of so many classes for few samples.
                linear = LogisticRegression(alpha=0.01).fit(self.vectors[drawn.index], drawn)
            figures["logistic regression"] = self.f1(linear.predict(self.test_vectors))
        return figures | {"cosine to name": self.cosine(1), "cosine to path": self.cosine(99)}


def options(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--root", metavar="DIR", type=Path, required=True, help="with a folder for each set")
    add("--sets", nargs="+", choices=SETS, default=list(SETS))
    add("--encoder", default=DEFAULT_ENCODER, help="a sentence encoder's hub name or folder")
    add("--vectors", metavar="CACHE", type=Path, help="a folder that keeps this encoder's vectors")
    return parser


def tasks(args):
    encoder = RememberingEncoder.from_name(args.encoder)
    if args.vectors:
        args.vectors.mkdir(parents=True, exist_ok=True)
    for name in args.sets:
        yield name, Task(args.root / name, encoder, args.vectors and args.vectors / f"{name}.npy")


def main(argv=None):
    parser = options(__doc__)
    add = parser.add_argument
    add("--examples", nargs="+", default=["0", "1", "4", "16", "all"], help="for each label")
    add("--draws", type=int, default=3, help="of the examples; at least 2")
    args = parser.parse_args(argv)
    for name, task in tasks(args):
        results, published = Results(), PUBLISHED.get(name, {})
        for examples in args.examples:
            row = f"{examples} ({published[examples]})" if examples in published else examples
            for seed in range(1 if examples in ("0", "all") else args.draws):
                results.add(row, task.trial(examples, seed))
        print(f"\n{name}: example F1 for each number of examples (with published figures)")
        print(results.table({key: key for key in METHODS} | {"seconds": "our fit, s"}))
        controls = compare(
            task.train + task.test,
            [*task.y, *task.truth],
            task.taxonomy,
            test=np.arange(len(task.test)) + len(task.train),
            examples=1,
            encoder=task.encoder,
            seeds=args.draws,
            progress=False,
        )
        print(f"\n{name}, with one example for each label\n{controls}", flush=True)


if __name__ == "__main__":
    main()
