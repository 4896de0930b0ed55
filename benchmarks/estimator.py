"""OntologyClassifier against hiclass with logistic regression. Usage: estimator.py [DATA].

Each side fits on Diatoms' training set and predicts its test set. The score is hierarchical F1,
since that is what hiclass's predictions allow. hiclass has two jobs, which is its fastest. Ours is
one network, for the fewest epochs, in steps of two, that score as well.
"""

import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from hiclass import LocalClassifierPerNode, LocalClassifierPerParentNode
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from timing import print_race, print_race_header

from torch_onto import OntologyClassifier, read_arff
from torch_onto.metrics import hierarchical_f1

QUICK = {"members": 1, "shape": "clean", "pooling": 0}


def main(data):
    x, y, tax, _ = read_arff(data / "hmc/Diatoms_train.arff.gz")
    test = read_arff(data / "hmc/Diatoms_test.arff.gz", tax)
    paths = [[*reversed(tax.ancestors(label)), label] for [label] in tax.decode(y)]
    paths = np.array([path + [""] * (len(tax.levels) - len(path)) for path in paths])

    def ours(**options):
        return OntologyClassifier(tax, **options).fit(x, y).predict(test.x)

    def hiclass(kind):
        scaler = StandardScaler().fit(x)
        model = kind(LogisticRegression(max_iter=1000), n_jobs=2)
        found = model.fit(scaler.transform(x), paths).predict(scaler.transform(test.x))
        return [list(filter(None, path)) for path in found.tolist()]

    def f1(predicted):
        return hierarchical_f1(predicted, test.y, tax).f1

    @cache
    def quick_f1(epochs):
        return f1(ours(epochs=epochs, **QUICK))

    print_race_header("Diatoms, fit and predict", "OntologyClassifier", "hiclass")
    for name, kind in [("parent", LocalClassifierPerParentNode), ("node", LocalClassifierPerNode)]:
        peer = partial(hiclass, kind)
        target = f1(peer())
        epochs = next(epochs for epochs in range(2, 101, 2) if quick_f1(epochs) >= target)
        title = f"a classifier for each {name} (F1 {target:.3f}), {epochs} epochs"
        job = partial(ours, epochs=epochs, **QUICK)
        print_race(f"{title} (F1 {quick_f1(epochs):.3f})", job, peer, min_rounds=5)
    start = time.perf_counter()
    print(f"\nThe default has F1 {f1(ours()):.3f}, in {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
