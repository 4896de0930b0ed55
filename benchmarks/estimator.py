"""OntologyClassifier against hiclass with logistic regression. Usage: estimator.py [DATA].

Each side fits on a training set and predicts its test set. The score is hierarchical F1, since that
is what hiclass's predictions allow. hiclass has two jobs, which is its fastest. Ours is one
network, for the fewest epochs that score as well.
"""

import os
import time
import warnings
from functools import cache, partial
from unittest.mock import patch

import numpy as np
from hiclass import LocalClassifierPerNode, LocalClassifierPerParentNode
from inputs import blobs, data_folder, tree
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import duration, print_row, race, race_header, ratio, run_once

from torch_onto import OntologyClassifier, compare, read_arff
from torch_onto.metrics import hierarchical_f1
from torch_onto.train import fit

QUICK = {"members": 1, "shape": "clean", "pooling": 0}
EPOCHS = [1, *range(2, 21, 2), 25, 30, 40, 50, 70, 100]
PEERS = {"parent": LocalClassifierPerParentNode, "node": LocalClassifierPerNode}


def hiclass(kind, train, jobs=2):
    tax = train.taxonomy
    paths = [[*reversed(tax.ancestors(label)), label] for [label] in tax.decode(train.y)]
    paths = np.array([path + [""] * (len(tax.levels) - len(path)) for path in paths])
    model = kind(LogisticRegression(max_iter=1000), n_jobs=jobs)
    return partial(make_pipeline(StandardScaler(), model).fit, train.x, paths)


def ours(train, **options):
    return partial(OntologyClassifier(train.taxonomy, **options).fit, train.x, train.y)


def answers(trained, x):
    found = trained().predict(x)
    return (
        [list(filter(None, path)) for path in found.tolist()] if found.dtype.kind == "U" else found
    )


def fitting(name, train, test):
    def f1(predicted):
        return hierarchical_f1(predicted, test.y, train.taxonomy).f1

    @cache
    def quick(epochs):
        job = partial(answers, ours(train, epochs=epochs, **QUICK), test.x)
        return job, f1(job())

    for each, kind in PEERS.items():
        peer = partial(answers, hiclass(kind, train), test.x)
        target = f1(peer())
        epochs = next((epochs for epochs in EPOCHS if quick(epochs)[1] >= target), EPOCHS[-1])
        job, score = quick(epochs)
        title = f"{name}: for each {each} (F1 {target:.3f}), epochs={epochs} (F1 {score:.3f})"
        race(title, job, peer, budget=3, rounds=1 if len(train.x) > 10_000 else 3)


def predicting(train, test):
    """One network again, which must score at least as well."""
    model, peer = ours(train, **QUICK)(), hiclass(PEERS["parent"], train, 1)()
    scores = [
        hierarchical_f1(answers(lambda own=own: own, test.x), test.y, train.taxonomy).f1
        for own in (model, peer)
    ]
    assert scores[0] >= scores[1]
    race_header("Diatoms, predict", "OntologyClassifier", "hiclass for each parent")
    for batch in (1, 1024, 10_240):
        x = np.resize(test.x, (batch, test.x.shape[1]))
        race(f"batch of {batch:,}", partial(model.predict, x), partial(peer.predict, x))


def comparing():
    """No library does this, so the limit is the time that the same run spends inside ``fit``."""
    race_header("compare with 2 seeds, rows", "in all", "its training loops")
    for rows in (200, 2000, 20_000):
        table, inside = blobs(tax := tree(30), rows), []

        def timed_fit(*arguments, inside=inside, **options):
            start = time.perf_counter()
            fit(*arguments, **options)
            inside.append(time.perf_counter() - start)

        labels = table.pop("label").tolist()
        with patch("torch_onto.train.tabular.fit", timed_fit):
            run = run_once(partial(compare, table, labels, tax, seeds=2, epochs=10, progress=False))
        assert run.result.table["mean"].min() > 0.99  # The classes are far apart.
        times = map(duration, (run.seconds, sum(inside)))
        print_row(f"{rows:,}", *times, ratio(sum(inside) / run.seconds), run.peak)


def read(folder, *names):
    train = read_arff(folder / f"{names[0]}.arff.gz")
    return train, read_arff(folder / f"{names[1]}.arff.gz", train.taxonomy)


def main(folder):
    train, test = read(folder, "Diatoms_train", "Diatoms_test")
    noise = np.random.default_rng(0).normal(0, 0.1, (10, *train.x.shape)) * train.x.std(0)
    tenfold = train._replace(x=np.vstack(train.x + noise), y=np.tile(train.y, (10, 1)))
    race_header("fit and predict, against a classifier", "OntologyClassifier", "hiclass")
    fitting("a tenth of Diatoms", train._replace(x=train.x[::10], y=train.y[::10]), test)
    fitting("Diatoms", train, test)
    fitting("ten noisy copies of Diatoms", tenfold, test)
    fitting("ImCLEF07A", *read(folder, "ImCLEF07A_Train", "ImCLEF07A_Test"))
    run = run_once(partial(answers, ours(train), test.x))
    f1 = hierarchical_f1(run.result, test.y, train.taxonomy).f1
    print(f"\nOn Diatoms the default estimator has an F1 of {f1:.3f}, in {duration(run.seconds)}.")
    predicting(train, test)
    comparing()


if __name__ == "__main__":
    os.environ["PYTHONWARNINGS"] = "ignore"  # hiclass's workers warn of rare classes.
    warnings.simplefilter("ignore")
    main(data_folder() / "hmc")
