"""Label files, label features and thresholds, against the usual lines. Usage: labels.py [DATA]."""

import gzip
import itertools
import string
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from inputs import data_folder, tree
from sklearn.metrics import precision_recall_curve
from sklearn.preprocessing import MultiLabelBinarizer
from timing import race, race_header

from torch_onto import Thresholds, label_features, read_arff, read_labels


def reading(path, rng):
    tax = tree(2000)
    graph = tax.to_networkx()
    lines = {label: {label, *nx.ancestors(graph, label)} for label in tax}

    def peer():
        cells = pd.read_csv(path, index_col="id")["labels"].str.split(";")
        implied = (set().union(*map(lines.get, own)) for own in cells)
        return MultiLabelBinarizer(classes=tax.labels, sparse_output=True).fit_transform(implied)

    race_header("a label file, rows", "read_labels", "pandas and scikit-learn")
    for rows in (1000, 20_000, 200_000):
        cells = map(";".join, rng.choice(tax.labels, (rows, 3)).tolist())
        pd.Series(cells, name="labels").add_prefix("s").to_csv(path, index_label="id")
        assert (read_labels(path, tax).targets != peer()).nnz == 0
        race(f"{rows:,}", partial(read_labels, path, tax), peer)


def arff(folder):
    """The peer is told where the data starts, and that each label is its own path."""

    def peer(path, header_lines):
        table = pd.read_csv(path, skiprows=header_lines, header=None, na_values="?")
        paths = [cell.split("@") for cell in table.pop(table.columns[-1])]
        above = (
            {a for p in own for a in itertools.accumulate(p.split("/"), "{}/{}".format)}
            for own in paths
        )
        return table.to_numpy(np.float32), MultiLabelBinarizer().fit_transform(above)

    def agree(own, other):
        np.testing.assert_allclose(own.x, other[0], rtol=1e-6)
        np.testing.assert_array_equal(own.y.sum(1), other[1].sum(1))

    race_header("an ARFF file", "read_arff", "pandas and scikit-learn")
    for name in ("cellcycle_FUN.valid", "Diatoms_train", "ImCLEF07A_Train"):
        text = gzip.decompress((path := folder / f"{name}.arff.gz").read_bytes()).decode().lower()
        lines = text[: text.index("@data")].count("\n") + 1
        race(name, partial(read_arff, path), partial(peer, path, lines), agree=agree)


def features(path, rng):
    from gensim.models import KeyedVectors

    words = list(map("".join, itertools.product(string.ascii_lowercase, repeat=4)))[:40_000]
    vectors = KeyedVectors(100)
    vectors.add_vectors(words, rng.normal(size=(len(words), 100)).round(5))
    vectors.save_word2vec_format(path)

    def peer(names):
        loaded = KeyedVectors.load_word2vec_format(path)
        return [loaded.get_mean_vector(name.split(), pre_normalize=False) for name in names]

    race_header("names, from a file of 40,000 vectors", "label_features", "gensim")
    for count in (50, 500, 5000):
        names = list(map(" ".join, rng.choice(words, (count, 2))))
        jobs = partial(label_features, names, path), partial(peer, names)
        np.testing.assert_allclose(*(job() for job in jobs), atol=1e-6)
        race(f"{count:,}", *jobs)


def thresholds(rng):
    def best_f1(scores, y):
        curves = (precision_recall_curve(*own)[:2] for own in zip(y.T, scores.T, strict=True))
        return [np.max(2 * p * r / np.maximum(p + r, 1e-12)) for p, r in curves]

    race_header("thresholds, samples x labels", "Thresholds.tune", "scikit-learn")
    for shape in [(500, 30), (2000, 500), (20_000, 500)]:
        y = rng.random(shape) < 0.1
        scores = 0.7 * rng.random(shape) + 0.3 * y
        own = partial(Thresholds.tune, scores, y, tree(shape[1]))
        chosen = scores >= own().values
        reached = 2 * (chosen & y).sum(0) / (chosen.sum(0) + y.sum(0))
        np.testing.assert_allclose(reached, best_f1(scores, y))
        race(f"{shape[0]:,} x {shape[1]}", own, partial(best_f1, scores, y))


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        reading(Path(folder, "labels.csv"), generator)
        arff(data_folder() / "hmc")
        if find_spec("gensim"):  # It has no build for Python 3.14.
            features(f"{folder}/vectors.txt", generator)
    thresholds(generator)
