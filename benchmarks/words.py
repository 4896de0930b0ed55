"""Training on MWPD from words alone, against TF-IDF with LinearSVC, fastText and napkinXC.

Each peer predicts the whole path. It trains once with each of its settings, and the one that is
best on the validation split is scored on the test split. That search is not counted in its time.
"""

import re
import tempfile
from functools import partial
from pathlib import Path

import fasttext
import numpy as np
import pandas as pd
from inputs import LEVELS, TEXTS, joined, offers
from napkinxc.models import PLT
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from timing import (
    CORES,
    FASTTEXT_THREADS,
    arguments,
    duration,
    print_header,
    print_row,
    ratio,
    timed,
)

from torch_onto import OntologyClassifier


def ours(train):
    model = OntologyClassifier(encoder="none").fit(train[TEXTS], train[LEVELS])
    return lambda frame: model.predict(frame[TEXTS])


def tfidf(ngrams):
    return TfidfVectorizer(ngram_range=(1, ngrams), sublinear_tf=True, min_df=ngrams)


def svm(texts, classes, ngrams, C):
    one_for_each = OneVsRestClassifier(LinearSVC(C=C), n_jobs=CORES)
    return make_pipeline(tfidf(ngrams), one_for_each).fit(texts, classes).predict


def fast_text(texts, classes, *, folder, **settings):
    def words(texts):
        return [" ".join(re.findall(r"\w+", text.lower())) for text in texts]

    lines = (f"__label__{own} {text}\n" for own, text in zip(classes, words(texts), strict=True))
    (path := folder / "train.txt").write_text("".join(lines), encoding="utf-8")
    model = fasttext.train_supervised(str(path), thread=FASTTEXT_THREADS, verbose=0, **settings)
    return lambda texts: [
        int(best.removeprefix("__label__")) for [best] in model.predict(words(texts))[0]
    ]


def label_tree(texts, classes, ngrams, C, *, folder):
    vectorizer = tfidf(ngrams)
    model = PLT(tempfile.mkdtemp(dir=folder), threads=CORES, liblinear_c=C)
    model.fit(vectorizer.fit_transform(texts), [[own] for own in classes.tolist()])
    return lambda texts: np.ravel(model.predict(vectorizer.transform(texts), top_k=1))


def peers(folder):
    """Each one's way to train, and the settings that it tries."""
    return {
        "TF-IDF and LinearSVC": (svm, [{"ngrams": n, "C": C} for n in (1, 2) for C in (1, 4)]),
        "fastText": (
            partial(fast_text, folder=folder),
            [
                {"epoch": 25, "lr": 1.0},
                {"epoch": 50, "lr": 1.0},
                {"epoch": 25, "lr": 1.0, "wordNgrams": 2, "bucket": 200_000},
                {"epoch": 50, "lr": 0.5, "loss": "hs"},
            ],
        ),
        "napkinXC": (
            partial(label_tree, folder=folder),
            [{"ngrams": n, "C": C} for n in (1, 2) for C in (10, 100)],
        ),
    }


def peer(fit, train, **settings):
    """Train on the joined texts, with a class for each path, and answer with the levels."""
    classes, paths = pd.MultiIndex.from_frame(train[LEVELS]).factorize()
    predict = fit(joined(train[TEXTS]), classes, **settings)
    return lambda frame: paths[predict(joined(frame[TEXTS]))].to_frame(name=LEVELS)


def f1(answers, truth):
    """The challenge's score: the mean of the three levels' weighted F1."""
    answers = answers.fillna("")
    return np.mean([f1_score(truth[k], answers[k], average="weighted") for k in LEVELS])


def main(args, folder):
    splits = [offers(args.data, split) for split in ("train", "validation", "test")]
    train, validation, test = (part[:60] for part in splits) if args.size == "smoke" else splits

    def report(name, predict, seconds):
        answers, answering = timed(predict, test)
        scores = f1(predict(validation), validation), f1(answers, test)
        print_row(name, *scores, duration(answering), duration(seconds), ratio(seconds / own))

    print_header("MWPD", "validation F1", "test F1", "predicting", "training", "ratio")
    ours(train[:60])  # No side's time holds its imports, or the start of its workers.
    predict, own = timed(ours, train)
    report("torch-onto", predict, own)
    for name, (fit, grid) in peers(folder).items():
        peer(fit, train[:60], **grid[0])
        runs = [(settings, *timed(peer, fit, train, **settings)) for settings in grid]
        settings, *best = max(runs, key=lambda run: f1(run[1](validation), validation))
        report(", ".join([name, *(f"{key}={value}" for key, value in settings.items())]), *best)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(arguments(__doc__), Path(name))
