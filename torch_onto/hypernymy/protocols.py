"""The paper's experiments: what is held out, what is then trained on, and how it is scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import ttest_rel
from sklearn.base import clone
from sklearn.metrics import average_precision_score, f1_score

from .._messages import quoted
from ..datasets import LabelledPairs
from ..text.pairs import Pair, numbered_pairs
from .classifier import PairClassifier
from .features import PairFeatures
from .svm import SharedGramSvm, rbf_gram

type HeldOut = Literal["concept", "hypernym", "term"]

MAX_PAIRS = 40_000
"""For leave-one-out, whose kernel matrix then takes 6.4 GB."""
_SIDES = {"concept": [1], "hypernym": [0], "term": [0, 1]}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The outcome of a protocol. Each array has one entry for each time that a pair was tested."""

    y: np.ndarray
    """Whether the pair is is-a."""
    scores: np.ndarray
    """Decision values: above 0 means is-a."""
    fold: np.ndarray
    """The number of the pair's fold."""
    coverage: float
    """The share of pairs whose terms both have a learned vector. The others are scored too."""

    @property
    def fold_accuracies(self) -> np.ndarray:
        """``[folds]``: the accuracy in each."""
        return np.bincount(self.fold, (self.scores > 0) == self.y) / np.bincount(self.fold)

    def figures(self) -> dict[str, float]:
        """Summarize the evaluation.

        Returns:
            ``accuracy``, ``f1`` and ``average_precision``, pooled over the folds; the paper's mean
            of folds, ``fold_accuracy``; ``coverage``; and the ``majority`` class's share.
        """
        predicted = self.scores > 0
        return {
            "accuracy": float(np.mean(predicted == self.y)),
            "fold_accuracy": float(self.fold_accuracies.mean()),
            "f1": float(f1_score(self.y, predicted, zero_division=0)),
            "average_precision": float(average_precision_score(self.y, self.scores)),
            "coverage": self.coverage,
            "majority": float(max(self.y.mean(), 1 - self.y.mean())),
        }

    def p_value(self, other: "Evaluation") -> float:
        """The p-value of a paired t-test against the accuracies of ``other`` on the same folds."""
        if not (np.array_equal(self.fold, other.fold) and np.array_equal(self.y, other.y)):
            raise ValueError("A paired test needs the same data set and protocol on both sides.")
        own, theirs = self.fold_accuracies, other.fold_accuracies
        return 1.0 if np.array_equal(own, theirs) else float(ttest_rel(own, theirs).pvalue)


def folds(data: LabelledPairs, held_out: HeldOut) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Split pairs so that no training pair shares a term with a test pair.

    The fold of a term as general as the root leaves nothing to train on, so it is skipped. Its
    pairs are tested in the folds of their other terms.

    Args:
        data: The pairs.
        held_out: A test fold is the pairs with one hyponym (``"concept"``), with one
            ``"hypernym"``, or with one ``"term"`` on either side.

    Yields:
        The masks (train, test), each ``[pairs]``.
    """
    if held_out not in _SIDES:
        raise ValueError(f"held_out must be one of {quoted(_SIDES)}, but is {held_out!r}.")
    ids = _term_ids(data.pairs)
    keys = ids[:, _SIDES[held_out]]
    tested = np.zeros(len(data), dtype=bool)
    for term in np.unique(keys):
        test = (keys == term).any(1)
        train = _shares_no_term(ids, ids[test])
        if _has_both_classes(data.y[train]):
            tested |= test
            yield train, test
    if not tested.all():
        raise ValueError(
            f"Holding out {data.pairs[tested.argmin()]} and all that shares a term with its fold "
            "leaves too little to train on. Add pairs of both classes with other terms."
        )


def leave_one_out(classifier: PairClassifier, data: LabelledPairs, held_out: HeldOut) -> Evaluation:
    """Experiments 1 and 3: score each of :func:`folds` as if ``classifier`` were refitted on it.

    Args:
        classifier: It need not be fitted, and is not changed.
        data: Up to 40,000 pairs.
        held_out: As for :func:`folds`.

    Returns:
        The decision on each test pair of each fold.
    """
    if len(data) > MAX_PAIRS:
        raise ValueError(f"Leave-one-out takes up to {MAX_PAIRS:,} pairs, not {len(data):,}.")
    if not _has_both_classes(data.y):
        raise ValueError("Leave-one-out needs pairs that are is-a and pairs that are not.")
    features, gamma = classifier.kernel_settings()
    rows = features(data.pairs)
    svm, prior = SharedGramSvm(rbf_gram(rows, gamma), data.y, classifier.C), features.prior(rows)

    def score(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return data.y[test], (svm.decisions(train) + prior)[test]

    pool = Parallel(-1, require="sharedmem")
    y, scores = zip(*pool(delayed(score)(*masks) for masks in folds(data, held_out)), strict=True)
    fold = np.repeat(np.arange(len(y)), list(map(len, y)))
    return Evaluation(np.concatenate(y), np.concatenate(scores), fold, _coverage(features, data))


def across(classifier: PairClassifier, train: LabelledPairs, test: LabelledPairs) -> Evaluation:
    """Experiments 2 and 4: fit on the pairs of ``train`` that share no term with ``test``.

    Args:
        classifier: A clone of it is fitted.
        train: The pairs to fit on.
        test: The pairs to score.

    Returns:
        The decision on each test pair. For the t-test, the pairs with one hyponym are a fold.
    """
    ids, test_ids = np.split(_term_ids(train.pairs + test.pairs), [len(train)])
    kept = np.flatnonzero(_shares_no_term(ids, test_ids))
    if not _has_both_classes(train.y[kept]):
        raise ValueError(
            f"Only {len(kept)} training pairs share no term with the test set, and they lack a "
            "class. Use data sets that overlap less."
        )
    fitted = clone(classifier).fit([train.pairs[row] for row in kept], train.y[kept])
    fold = np.unique(test_ids[:, 1], return_inverse=True)[1]
    scores = fitted.decision_function(test.pairs)
    return Evaluation(test.y, scores, fold, _coverage(fitted.features_, test))


def _term_ids(pairs: Sequence[Pair]) -> np.ndarray:
    """In alphabetical order, so that the folds do not depend on the order of the pairs."""
    terms, ids = numbered_pairs(pairs)
    return np.argsort(list(terms)).argsort()[ids]


def _shares_no_term(ids: np.ndarray, test_ids: np.ndarray) -> np.ndarray:
    shared = np.isin(ids, test_ids, kind="table")
    return ~(shared[:, 0] | shared[:, 1])


def _has_both_classes(y: np.ndarray) -> bool:
    return bool(y.any() and not y.all())


def _coverage(features: PairFeatures, data: LabelledPairs) -> float:
    known = {term for term in set(chain(*data.pairs)) if features.knows(term)}
    return float(np.mean([known.issuperset(pair) for pair in data.pairs]))
