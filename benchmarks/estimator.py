"""OntologyClassifier against hiclass with logistic regression. Usage: estimator.py [DATA].

Each side fits on Diatoms' training set and predicts its test set, once. The score is hierarchical
F1, since that is what hiclass's predictions allow.
"""

import sys
import time
from pathlib import Path

import numpy as np
from hiclass import LocalClassifierPerNode, LocalClassifierPerParentNode
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from timing import print_header, print_row

from torch_onto import OntologyClassifier, read_arff
from torch_onto.metrics import hierarchical_f1

QUICK = {"members": 1, "epochs": 10, "shape": "clean", "pooling": 0}


def main(data):
    x, y, tax, _ = read_arff(data / "hmc/Diatoms_train.arff.gz")
    test = read_arff(data / "hmc/Diatoms_test.arff.gz", tax)
    paths = [[*reversed(tax.ancestors(label)), label] for [label] in tax.decode(y)]
    paths = np.array([path + [""] * (len(tax.levels) - len(path)) for path in paths])

    def ours(**options):
        return OntologyClassifier(tax, **options).fit(x, y).predict(test.x)

    def hiclass(kind, jobs):
        scaler = StandardScaler().fit(x)
        model = kind(LogisticRegression(max_iter=1000), n_jobs=jobs)
        found = model.fit(scaler.transform(x), paths).predict(scaler.transform(test.x))
        return [list(filter(None, path)) for path in found.tolist()]

    ours(**QUICK | {"epochs": 1})  # Both libraries finish importing on first use.
    hiclass(LocalClassifierPerParentNode, 2)
    print()
    print_header("Diatoms, fit and predict", "time", "hierarchical F1")
    for name, job in {
        "hiclass, for each parent": lambda: hiclass(LocalClassifierPerParentNode, 1),
        "hiclass, for each parent, 2 jobs": lambda: hiclass(LocalClassifierPerParentNode, 2),
        "hiclass, for each node, 2 jobs": lambda: hiclass(LocalClassifierPerNode, 2),
        "ours, one network for 10 epochs": lambda: ours(**QUICK),
        "ours, the default": ours,
    }.items():
        start = time.perf_counter()
        predicted = job()
        seconds = time.perf_counter() - start
        print_row(name, f"{seconds:.2f} s", f"{hierarchical_f1(predicted, test.y, tax).f1:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
