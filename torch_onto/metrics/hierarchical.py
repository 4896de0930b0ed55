"""Scores that give credit for being near in the taxonomy."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from .._arrays import Columns
from ..taxonomy import Taxonomy


@dataclass(frozen=True)
class HierarchicalScore:
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Severity:
    mean: float
    """Over the mistakes, or 0 if there are none."""
    counts: dict[int, int]
    """How many mistakes have each severity."""


def hierarchical_f1(
    predicted: Any, y: Any, taxonomy: Taxonomy, *, average: Literal["micro", "samples"] = "micro"
) -> HierarchicalScore:
    """Precision, recall and F1 over each sample's labels and all that they imply.

    ``predicted`` and ``y`` are each a 0/1 matrix, dense or sparse, or each sample's labels.
    Unknown targets are left out. ``"samples"`` is what hiclass calls ``"macro"``.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
        >>> hierarchical_f1([["cat"]], [["dog"]], tax)
        HierarchicalScore(precision=0.5, recall=0.5, f1=0.5)
    """
    if average not in ("micro", "samples"):
        raise ValueError(f'average must be "micro" or "samples", but is {average!r}.')
    from ..taxonomy.sweep import count_shared

    if all(map(taxonomy.leaves_nothing_unknown, (predicted, y))):
        _check_counts(len(predicted), len(y))
        sides = [taxonomy.implied.up_columns(taxonomy.columns_of(own)) for own in (predicted, y)]
    else:
        sides = [Columns(own.indices, own.indptr) for own in _compared(predicted, y, taxonomy)]
    counts = count_shared(*sides[0], *sides[1], len(taxonomy))
    hits, claims, truths = counts.sum(1, keepdims=True) if average == "micro" else counts
    shares = hits / np.maximum([claims, truths, (claims + truths) / 2], 0.5)
    return HierarchicalScore(*shares.mean(1).tolist())


def mistake_severity(predicted: Any, y: Any, taxonomy: Taxonomy) -> Severity:
    """How far up each wrong answer must go to become right.

    A mistake is a most specific predicted label that is false. Its severity is the height of its
    lowest true ancestor or, if it has none, one more than the taxonomy's height. With one leaf for
    each sample, that is the height of the lowest common ancestor. Inputs are as for
    :func:`hierarchical_f1`.
    """
    chosen, present = _compared(predicted, y, taxonomy)
    samples, labels = taxonomy.implied.lowest(chosen > present).nonzero()
    own = sp.eye_array(len(taxonomy), dtype=bool, format="csr")[labels]
    shared = (taxonomy.possible.up(own) * present[samples]).tocoo()
    severities = np.full(len(samples), taxonomy.heights.max() + 1)
    np.minimum.at(severities, shared.row, taxonomy.heights[shared.col])
    values, counts = np.unique(severities, return_counts=True)
    mean = float(severities.mean()) if len(severities) else 0.0
    return Severity(mean, dict(zip(values.tolist(), counts.tolist(), strict=True)))


def _compared(predicted: Any, y: Any, taxonomy: Taxonomy) -> tuple[sp.csr_array, sp.csr_array]:
    """What is predicted, less what is unknown, and what is true."""
    marks, targets = taxonomy.marks(predicted), taxonomy.complete(y)
    _check_counts(marks.shape[0], targets.shape[0])
    if (marks.data == 1).all() and (targets.data == 1).all():
        return taxonomy.implied.up(marks), targets.astype(bool, copy=False)
    return taxonomy.implied.up(marks == 1) > (targets < 0), targets == 1


def _check_counts(predictions: int, targets: int) -> None:
    if predictions != targets or not targets:
        raise ValueError(
            f"There must be as many predictions as targets, and some, but there are "
            f"{predictions} and {targets}."
        )
