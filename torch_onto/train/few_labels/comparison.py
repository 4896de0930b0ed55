"""The names' model beside its controls, on one split."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from torch import nn

from ..._arrays import to_numpy
from ...metrics import hierarchical_f1
from ...nn import Classifier, EncoderWithTerms
from ...taxonomy import Taxonomy
from ..batches import Rows
from ..inference import predict
from ..words.trainer import WordTrainer
from .trainer import NameTrainer

_PENALTY = 0.01


def draw_examples(
    taxonomy: Taxonomy, targets: sp.csr_array, rows: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Draw ``count`` of ``rows`` for each most specific label, or as many as it has."""
    rows = np.random.default_rng(seed).permutation(rows)
    by_label = taxonomy.implied.lowest(targets[rows] == 1).T.tolil().rows
    return np.unique(rows[[position for own in by_label for position in own[:count]]])


def name_model_f1(
    trainer: NameTrainer | WordTrainer,
    sharing: Taxonomy,
    labelled: Any,
    unlabelled: Any,
    tested: Any,
) -> float:
    """The example F1 of the tested rows, when the labels share along these edges."""
    head = replace(trainer, sharing=sharing).train(labelled, unlabelled)
    rows = Rows(trainer.features, rows=tested)
    scores = predict(
        Classifier(nn.Identity(), head), rows, device=getattr(trainer, "device", "cpu")
    )
    return _example_f1(trainer, head.decide(scores), tested)


def logistic_regression_f1(trainer: NameTrainer | WordTrainer, labelled: Any, tested: Any) -> float:
    """The example F1 of logistic regression on the encoder's vectors, or else on TF-IDF."""
    features = trainer.features
    if isinstance(trainer, WordTrainer):
        features = TfidfTransformer().fit(features[labelled]).transform(features)
    elif isinstance(trainer.encoder, EncoderWithTerms):
        features = to_numpy(features[:, : trainer.encoder.encoder.out_channels])
    x, new = (normalize(features[rows]) for rows in (labelled, tested))
    present, taxonomy = trainer.targets[labelled] == 1, trainer.taxonomy
    model = LogisticRegression(alpha=_PENALTY)
    # It warns of the very things that are asked for: labels with one example, or with none.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if trainer.options["multi_label"]:
            answers = OneVsRestClassifier(model).fit(x, present.toarray()).predict(new)
        else:
            classes = np.array(taxonomy.labels)[taxonomy.implied.lowest(present).argmax(axis=1)]
            answers = model.fit(x, classes).predict(new).tolist()
    return _example_f1(trainer, answers, tested)


def _example_f1(trainer: NameTrainer | WordTrainer, answers: Any, tested: Any) -> float:
    truth = trainer.targets[tested]
    return hierarchical_f1(answers, truth, trainer.taxonomy, average="samples").f1
