"""Which labels are taken for which, and which given labels are probably wrong."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._arrays import to_numpy
from ..taxonomy import Taxonomy
from ..taxonomy.semantics import checked_probabilities
from .inputs import count_at_least, in_label_order

_SUREST_SHARE = 0.025
"""The most suspect samples, whose mistakes show what kind of noise the labels have."""
_LEAST_SAMPLES, _LEAST_CONFUSED, _MOST_AUC = 10, 0.15, 0.75
_LIKELIEST_SUSPECT = 0.005
"""With several labels, a suspect's two worst cells are together less likely than this."""
_SMALLEST = 1e-30


class ConfusedPair(NamedTuple):
    """Two labels that the data does not tell apart."""

    label: str
    other: str
    samples: int
    """How many samples have just one of the two."""
    auc: float
    """How often the scores put a sample of each in the right order. 0.5 is chance."""


@dataclass(frozen=True)
class LabelAudit:
    """What :func:`audit_labels` returns."""

    suspicion: np.ndarray
    """``[samples]``: higher for a sample that is likelier to be mislabelled."""
    suspects: list[int]
    """The samples that are probably mislabelled, the most suspect first."""
    suggested: list[list[str]]
    """For every sample, the most specific labels that its scores point to."""
    confused: list[ConfusedPair]
    """The pairs of labels that cannot be told apart, the worst first."""


def audit_labels(
    scores: Any, y: Any, taxonomy: Taxonomy, *, multi_label: bool = False
) -> LabelAudit:
    r"""Find the samples that are probably mislabelled, and the labels that are confused.

    A sample with one label :math:`g` is ranked by the odds that :math:`g` is noise,

    .. math:: \frac{(1 - s)\,(1 - p_g) / K + s\,(p_{\mathrm{parent}} - p_g) / S}{p_g}

    for :math:`K` labels in use and :math:`S` siblings. The share :math:`s` of the noise that comes
    from siblings is estimated from the most suspect samples. With several labels, a sample is
    ranked by its least likely label and by the likeliest one that it lacks.

    Args:
        scores: Probabilities ``[samples, labels]`` from models that did not learn from these
            samples, as from cross-validation. A data frame is aligned by name.
        y: The given labels, as a matrix or as each sample's labels.
        taxonomy: The labels.
        multi_label: Whether a sample may have labels on several paths.

    Returns:
        Each sample's suspicion, the suspects, and the confused pairs of labels.

    Example:
        >>> scores = [[0.9, 0.1], [0.8, 0.2], [0.1, 0.9], [0.95, 0.05]]
        >>> audit_labels(scores, ["dog", "dog", "cat", "cat"], Taxonomy(["dog", "cat"])).suspects
        [3]
    """
    import torch

    values = checked_probabilities(taxonomy, in_label_order(scores, taxonomy), "audit_labels")
    targets = taxonomy.complete(y)
    if values.shape != targets.shape or not len(values):
        raise ValueError(
            "The scores and the labels must both be [samples, labels] and not empty, but they are "
            f"{list(values.shape)} and {list(targets.shape)}."
        )
    given = taxonomy.possible.lowest(targets == 1)
    if multi_label:
        suggested = taxonomy.decode(values)
        suspicion = _of_several(values, targets, given)
    else:
        if (others := np.flatnonzero(given.sum(axis=1) != 1)).size:
            raise ValueError(
                f"Each sample must have one most specific label, but sample {others[0]} does not. "
                "Pass multi_label=True."
            )
        below = to_numpy(taxonomy.possible.sum_of_children(torch.tensor(values)))
        best = (values - below).argmax(1)
        suggested = np.array(taxonomy.labels, dtype=object)[best, None].tolist()
        suspicion = _of_one(values, given.indices, best, taxonomy)

    order = np.argsort(-suspicion, kind="stable")
    if multi_label:
        count = np.count_nonzero(suspicion > -np.log(_LIKELIEST_SUSPECT))
    else:
        differs = targets[np.arange(len(best)), best] == 0
        order = order[differs[order]]
        count = np.count_nonzero(differs & _is_confident(values, targets == 1, given.indices, best))
    confused = _confused(values, suggested, targets, taxonomy)
    return LabelAudit(suspicion, order[:count].tolist(), suggested, confused)


def confusion_counts(predicted: Any, y: Any, taxonomy: Taxonomy) -> sp.csr_array:
    """Count how often each most specific true label got each most specific answer.

    A missed label is divided equally among the sample's wrong answers.

    Args:
        predicted: As for :func:`hierarchical_f1`.
        y: As for :func:`hierarchical_f1`.
        taxonomy: The labels.

    Returns:
        ``[labels, labels + 1]``, with a row for each true label. The last column counts the labels
        that were missed with no wrong answer in their place.
    """
    closure, targets = taxonomy.implied, taxonomy.complete(y)
    chosen = closure.up(taxonomy.marks(predicted) == 1) > (targets < 0)
    truths, answers = closure.lowest(targets == 1), closure.lowest(chosen)
    missed, wrong = (truths > answers).astype(float), (answers > truths).astype(float)
    mistakes = wrong.sum(axis=1)
    counts = missed.T @ sp.diags_array(1 / mistakes.clip(1)) @ wrong
    counts += sp.diags_array((truths * answers).sum(axis=0), dtype=float)
    return sp.hstack([counts, sp.csr_array((missed.T @ (mistakes == 0))[:, None])], format="csr")


def _of_one(scores: np.ndarray, given: Any, best: np.ndarray, taxonomy: Taxonomy) -> np.ndarray:
    """The log odds that each given label is noise."""
    own = scores[np.arange(len(given)), given].astype(float)
    is_used = np.isin(np.arange(len(taxonomy)), given)
    parents = taxonomy.parent_matrix
    siblings = (parents[given] @ parents.T).multiply(is_used).tocsr() > sp.eye_array(
        len(taxonomy), dtype=bool, format="csr"
    )[given]
    from_sibling = siblings.multiply(scores).sum(axis=1) / siblings.sum(axis=1).clip(1)
    from_any = (1 - own) / max(is_used.sum() - 1, 1)

    # A model confuses siblings anyway. Noise does if its surest objections do so more often.
    share, mistakes = 0.0, np.flatnonzero(best != given)
    if surest := min(int(_SUREST_SHARE * len(given)), len(mistakes)):
        mistakes = mistakes[np.argsort(own[mistakes], kind="stable")]
        is_sibling = siblings[mistakes, best[mistakes]]
        usual = is_sibling.mean()
        excess = is_sibling[:surest].mean() - usual - 2 * np.sqrt(usual * (1 - usual) / surest)
        share = excess / (1 - usual) if excess > 0 else 0.0
    noise = (1 - share) * from_any + share * from_sibling
    return np.log(noise + _SMALLEST) - np.log(own + _SMALLEST)


def _is_confident(scores: np.ndarray, present: Any, given: Any, best: np.ndarray) -> np.ndarray:
    """Confident learning's test: the best label reaches its usual score, and the given does not."""
    usual = (present.multiply(scores).sum(axis=0) / present.sum(axis=0).clip(1)).clip(0.5)
    rows = np.arange(len(scores))
    return (scores[rows, best] >= usual[best]) & (scores[rows, given] < usual[given])


def _of_several(scores: np.ndarray, targets: sp.csr_array, given: sp.csr_array) -> np.ndarray:
    """The surprise at the least likely given label, and at the likeliest absent one."""
    least_given = np.where(given.toarray(), scores, 1).min(1).astype(float)
    most_absent = np.where(targets.toarray() == 0, scores, 0).max(1).astype(float)
    return -np.log(least_given + _SMALLEST) - np.log(1 - most_absent + _SMALLEST)


def _confused(
    scores: np.ndarray, suggested: Any, targets: sp.csr_array, taxonomy: Taxonomy
) -> list[ConfusedPair]:
    counts = confusion_counts(suggested, targets, taxonomy)[:, :-1]
    swaps, present = sp.triu(counts + counts.T, 1).tocoo(), (targets == 1).tocsc()
    sizes = present.sum(axis=0)
    is_frequent = swaps.data >= _LEAST_CONFUSED * (sizes[swaps.row] + sizes[swaps.col])
    pairs, labels = [], taxonomy.labels
    for first, second in zip(swaps.row[is_frequent], swaps.col[is_frequent], strict=True):
        has_first, has_second = present[:, [first, second]].toarray().T
        leaning = scores[:, first] / (scores[:, first] + scores[:, second] + _SMALLEST)
        ones, others = leaning[has_first & ~has_second], leaning[has_second & ~has_first]
        if min(len(ones), len(others)) >= _LEAST_SAMPLES:
            wins = count_at_least(ones, others) + len(ones) - count_at_least(-ones, -others)
            if (auc := float(wins.mean() / 2 / len(ones))) <= _MOST_AUC:
                pairs.append(
                    ConfusedPair(labels[first], labels[second], len(ones) + len(others), auc)
                )
    return sorted(pairs, key=lambda pair: pair.auc)
