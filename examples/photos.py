"""The default model of images beside logistic regression on the same encoder.

On a sample of the Grocery Store photos (Klasson, Zhang and Kjellström, 2019), docs/results.md has
what this script measures.

    python examples/photos.py TRAIN TEST --out DIR    # each has a folder for each class
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

from torch_onto import load, pipeline, read_labels
from torch_onto.io.files import IMAGE_SUFFIXES
from torch_onto.metrics import mistake_severity
from torch_onto.nn import Classifier
from torch_onto.train import embed, predict


def vectors_and_labels(model, folder):
    """The frozen encoder's vector for each image, and as much of its path as the model knows."""
    labels = read_labels(folder, model.taxonomy, suffixes=IMAGE_SUFFIXES, form=model.form)
    pixels = model.read(labels.files(folder, suffixes=IMAGE_SUFFIXES)).inputs
    vectors = embed(Classifier(model.model.backbone[0], nn.Identity()), pixels).numpy()
    return vectors, model.taxonomy.decode(labels.y)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--encoder")
    parser.add_argument("--epochs", type=int)
    args = parser.parse_args(arguments)

    pipeline.train(args.train, out=args.out, encoder=args.encoder, epochs=args.epochs, resume=True)
    model = load(args.out)
    (x, y), (test_x, test_y) = (vectors_and_labels(model, own) for own in (args.train, args.test))
    over_vectors = Classifier(model.model.backbone[1:], model.head)
    answers = {"torch-onto": model.decode(predict(over_vectors, test_x).numpy())}
    # The baseline chooses its regularization by cross-validation on the training photos.
    logistic = LogisticRegressionCV(
        alphas=np.logspace(2, -2, 5), cv=3, scoring="accuracy", max_iter=1000
    )
    baseline = make_pipeline(StandardScaler(), logistic).fit(x, np.ravel(y))
    answers["logistic regression"] = [[label] for label in baseline.predict(test_x).tolist()]

    print(f"{'':20} errors in {len(test_y)}, their mean severity, and how many have each")
    for name, own in answers.items():
        found = mistake_severity(own, test_y, model.taxonomy)
        print(f"{name:20} {sum(found.counts.values())}, {found.mean:.2f}, {found.counts}")


if __name__ == "__main__":
    main()
