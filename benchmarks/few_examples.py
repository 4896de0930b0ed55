"""Fitting on 1 and 4 examples of each label, against SetFit with the same encoder.

The texts are the names of MWPD's offers in its commonest classes. Both sides load the encoder, and
see no unlabelled text. SetFit draws 20 pairs of each kind for each example, as in its paper.
"""

import contextlib
import sys
import tempfile

import numpy as np
from datasets import Dataset
from inputs import LEVELS, joined, offers
from setfit import SetFitModel, Trainer, TrainingArguments
from timing import arguments, duration, print_header, print_row, ratio, timed

from torch_onto import OntologyClassifier
from torch_onto.text.encoders import DEFAULT_ENCODER

CLASSES = {"smoke": 2, "default": 12, "full": 100}
DRAWS = {"smoke": 1, "default": 3, "full": 3}


def ours(texts, y):
    return OntologyClassifier().fit(texts, y)


def set_fit(texts, y, iterations=20):
    model = SetFitModel.from_pretrained(DEFAULT_ENCODER)
    quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        settings = TrainingArguments(folder, num_iterations=iterations, **quiet)
        examples = Dataset.from_dict({"text": texts, "label": y})
        Trainer(model, settings, train_dataset=examples).train()
    return model


def labelled(frame):
    return frame.assign(path=joined(frame[LEVELS], " > "))


def main(args):
    train, test = (labelled(offers(args.data, split)) for split in ("train", "test"))
    classes = train["path"].value_counts().index[: CLASSES[args.size]]
    train, test = (part[part["path"].isin(classes)] for part in (train, test))
    test, iterations = (test[:20], 1) if args.size == "smoke" else (test, 20)

    def drawn(examples, seed=0):
        by_class = train.sample(frac=1, random_state=seed).groupby("path")
        return (by_class.head(examples)[column].tolist() for column in ("Name", "path"))

    def accuracy(model):
        return np.mean(np.array(model.predict(test["Name"].tolist())) == test["path"].to_numpy())

    def trial(examples, seed):
        model, own = timed(ours, *drawn(examples, seed))
        peer, other = timed(set_fit, *drawn(examples, seed), iterations)
        return accuracy(model), accuracy(peer), own, other

    ours(*drawn(1)), set_fit(*drawn(1), iterations=1)  # No side's time holds its imports.
    title = f"{len(classes)} classes, {len(test):,} test offers"
    print_header(title, "our accuracy", "SetFit's", "our time", "SetFit's", "ratio")
    for examples in (1, 4):
        trials = [trial(examples, seed) for seed in range(DRAWS[args.size])]
        *scores, own, other = np.mean(trials, axis=0).tolist()
        times = duration(own), duration(other), ratio(other / own)
        print_row(f"{examples} for each label", *scores, *times)


if __name__ == "__main__":
    main(arguments(__doc__))
