"""Scores that give credit for being near in the taxonomy."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from ..taxonomy import Taxonomy


@dataclass(frozen=True)
class HierarchicalScore:
    """The precision, recall and F1 that :func:`hierarchical_f1` returns."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Severity:
    """What :func:`mistake_severity` returns."""

    mean: float
    """The mean severity of the mistakes, or 0 if there are none."""
    counts: dict[int, int]
    """How many mistakes have each severity."""


def hierarchical_f1(
    predicted: Any, y: Any, taxonomy: Taxonomy, *, average: Literal["micro", "samples"] = "micro"
) -> HierarchicalScore:
    r"""Compute precision, recall and F1 over each sample's labels and all that they imply.

    .. math:: P = \frac{|\hat{Y} \cap Y|}{|\hat{Y}|}, \qquad R = \frac{|\hat{Y} \cap Y|}{|Y|}

    Args:
        predicted: Each sample's labels, or a 0/1 matrix ``[samples, labels]``, dense or sparse.
            A data frame is aligned by name.
        y: The truth, in any of those forms. Unknown targets are left out.
        taxonomy: The labels.
        average: ``"micro"`` sums the counts over the samples. ``"samples"`` averages the samples'
            own scores, which hiclass calls ``"macro"``.

    Returns:
        The three scores.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
        >>> hierarchical_f1([["cat"]], [["dog"]], tax)
        HierarchicalScore(precision=0.5, recall=0.5, f1=0.5)
    """
    if average not in ("micro", "samples"):
        raise ValueError(f'average must be "micro" or "samples", but is {average!r}.')
    chosen, present = _compared(predicted, y, taxonomy)
    counts = np.array([marks.sum(axis=1) for marks in (chosen * present, chosen, present)])
    hits, claims, truths = counts.sum(1, keepdims=True) if average == "micro" else counts
    shares = hits / np.maximum([claims, truths, (claims + truths) / 2], 0.5)
    return HierarchicalScore(*shares.mean(1).tolist())


def mistake_severity(predicted: Any, y: Any, taxonomy: Taxonomy) -> Severity:
    """Measure how far up each wrong answer must go to become right.

    A mistake is a most specific predicted label that is false. Its severity is the height of its
    lowest true ancestor or, if it has none, one more than the taxonomy's height. With one leaf for
    each sample, that is the height of the lowest common ancestor.

    Args:
        predicted: As for :func:`hierarchical_f1`.
        y: As for :func:`hierarchical_f1`.
        taxonomy: The labels.

    Returns:
        The mean severity, and the number of mistakes of each severity.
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
    if marks.shape[0] != targets.shape[0] or not targets.shape[0]:
        raise ValueError(
            f"There must be as many predictions as targets, and some, but there are "
            f"{marks.shape[0]} and {targets.shape[0]}."
        )
    return taxonomy.implied.up(marks == 1) > (targets < 0), targets == 1
