"""Fully labelled tables of texts, against TF-IDF with LinearSVC and logistic regression on vectors.

Published: a weighted F1 of 0.886 on MWPD, the mean of its three levels (the challenge's winner).
docs/estimator.md has our figures, and docs/data.md the layout of DIR.

    python examples/all_labels.py --root DIR [--sets mwpd] [--vectors CACHE]
"""

import numpy as np
import pandas as pd
from few_labels import SETS, options, read_table, tasks
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from torch_onto import OntologyClassifier
from torch_onto.train import Results

COLUMNS = {"errors": "leaf errors, %", "f1": "weighted F1, the mean of the levels"}


def inputs(path, text_columns):
    """MWPD's URLs are inputs too. A text that comes as a list is joined."""
    frame = read_table(path).filter([*text_columns, "URL"])
    return frame.map(lambda cell: ". ".join(cell) if isinstance(cell, list) else cell)


def answers(task, train, test):
    """Each method's name and answers."""
    joined = [frame.agg(" ".join, axis=1) for frame in (train, test)]
    svm = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC())
    yield "TF-IDF and LinearSVC", svm.fit(joined[0], task.y).predict(joined[1])
    linear = LogisticRegression(alpha=0.01, max_iter=300).fit(task.vectors, task.y)
    yield "logistic regression", linear.predict(task.test_vectors)
    for name, encoder in {"ours, words alone": "none", "ours": task.encoder}.items():
        yield (
            name,
            OntologyClassifier(task.taxonomy, encoder=encoder).fit(train, task.y).predict(test),
        )


def figures(answered, truth):
    def levels(paths):
        """A path that has ended stands for itself on the deeper levels."""
        parts = pd.Series(paths).str.split(" > ")
        return [parts.str[: depth + 1].str.join(" > ") for depth in range(deepest)]

    deepest = max(path.count(" > ") for path in truth) + 1
    pairs = zip(levels(truth), levels(answered), strict=True)
    f1 = np.mean([f1_score(*pair, average="weighted") for pair in pairs])
    return {"errors": 100 * np.mean(answered != truth), "f1": f1}


def main(argv=None):
    args = options(__doc__).parse_args(argv)
    for name, task in tasks(args):
        *files, text_columns, _ = SETS[name]
        tables, results = [inputs(args.root / name / f, text_columns) for f in files], Results()
        for method, answered in answers(task, *tables):
            results.add(method, figures(answered, task.truth))
        print(f"\n{name}\n{results.table(COLUMNS)}", flush=True)


if __name__ == "__main__":
    main()
