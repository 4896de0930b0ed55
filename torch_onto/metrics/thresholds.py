"""From probabilities to answers, with a threshold for each label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._arrays import to_csr
from .._messages import option
from ..taxonomy import Taxonomy
from ..taxonomy.semantics import checked_probabilities
from .inputs import in_label_order, scores_and_masks

type Rule = Callable[[np.ndarray, np.ndarray], int | None]
"""Given the hits and the answers at each falling threshold, the position of the best one."""


@dataclass(frozen=True, eq=False)
class Thresholds:
    """One threshold for each label. Infinity means that the label is never given by itself.

    Args:
        taxonomy: The labels.
        values: ``[labels]``: the thresholds.
        unmeasured: The labels that had too few positives for a threshold of their own.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog"]})
        >>> scores, y = [[0.9, 0.3], [0.8, 0.1], [0.1, 0.0]], [[1, 1], [1, 0], [0, 0]]
        >>> Thresholds.tune(scores, y, tax, min_positives=1).decode([[0.9, 0.25], [0.7, 0.1]])
        [['dog'], ['animal']]
    """

    taxonomy: Taxonomy
    values: np.ndarray
    unmeasured: list[str]

    @classmethod
    def tune(
        cls,
        scores: Any,
        y: Any,
        taxonomy: Taxonomy,
        *,
        precision: float | None = None,
        min_positives: int = 10,
    ) -> "Thresholds":
        """Choose thresholds on validation data. By default each maximizes its label's F1.

        Args:
            scores: Probabilities ``[samples, labels]``. A data frame is aligned by name.
            y: Targets in the same shape.
            taxonomy: The labels.
            precision: Make each threshold the lowest at which the label's answers exceed this
                precision by one standard error. Levels are then tuned from the deepest up, each on
                the samples that get no answer below it, so that an answer that backs off to a
                parent is as precise as any other.
            min_positives: Labels with fewer positives share one threshold or, with ``precision``,
                one for each level.

        Returns:
            The thresholds.
        """
        if precision is not None and not 0 < precision < 1:
            raise ValueError(f"{option('precision', precision)} must be above 0 and below 1.")
        values, present, known = scores_and_masks(scores, y, taxonomy)
        checked_probabilities(taxonomy, values, "Thresholds.tune")
        is_rare = present.sum(0) < max(min_positives, 1)
        rule = _best_f1 if precision is None else partial(_most_at_precision, precision)
        groups = [range(len(taxonomy))] if precision is None else taxonomy.levels[::-1]
        values, present, known = (np.ascontiguousarray(m.T) for m in (values, present, known))
        thresholds, answered = np.full(len(taxonomy), np.inf), np.zeros_like(known)

        def tuned(labels: Any) -> float:
            counted = known[labels] & ~answered[labels]
            return _threshold(values[labels][counted], present[labels][counted], rule)

        for group in map(np.array, groups):
            common, rare = group[~is_rare[group]], group[is_rare[group]]
            thresholds[common] = list(map(tuned, common))
            if precision is None:  # With few positives among them, the rare follow all labels.
                pool = rare if present[rare].sum() >= min_positives else group
                thresholds[rare] = tuned(pool) if len(rare) and present.any() else 0.5
                break
            thresholds[rare] = tuned(rare)
            given = answered[group] | (values[group] >= thresholds[group, None])
            answered |= taxonomy.implied.parents[group].T @ given
        return cls(taxonomy, thresholds, np.array(taxonomy.labels)[is_rare].tolist())

    def predict(self, scores: Any) -> np.ndarray:
        """Mark the labels that reach their thresholds, and all that they imply.

        Args:
            scores: Probabilities ``[..., labels]``. A data frame is aligned by name.

        Returns:
            Booleans in the same shape, in the taxonomy's order.
        """
        values = checked_probabilities(
            self.taxonomy, in_label_order(scores, self.taxonomy), "predict"
        )
        chosen = to_csr(values.reshape(-1, len(self.values)) >= self.values).astype(bool)
        return self.taxonomy.implied.up(chosen).toarray().reshape(values.shape)

    def decode(self, scores: Any) -> list[Any]:
        """List each sample's most specific labels: a parent, where no child is likely enough.

        Args:
            scores: Probabilities ``[samples, labels]``. A data frame is aligned by name.

        Returns:
            A list of labels for each sample.
        """
        return self.taxonomy.decode(in_label_order(scores, self.taxonomy), threshold=self.values)


def _threshold(scores: np.ndarray, present: np.ndarray, rule: Rule) -> float:
    """Halfway between the lowest score that the rule accepts and the next one down."""
    everything, positives = np.sort(scores), np.sort(scores[present])
    candidates = np.unique(positives)[::-1]
    below = np.searchsorted(everything, candidates)
    hits = len(positives) - np.searchsorted(positives, candidates)
    best = rule(hits, len(everything) - below) if len(positives) else None
    if best is None:
        return np.inf
    lowest = float(candidates[best])
    halfway = (lowest + float(everything[max(below[best] - 1, 0)])) / 2
    return lowest if below[best] and halfway <= everything[below[best] - 1] else halfway


def _best_f1(hits: np.ndarray, answers: np.ndarray) -> int:
    return int(np.argmax(hits / (answers + hits[-1])))


def _most_at_precision(precision: float, hits: np.ndarray, answers: np.ndarray) -> int | None:
    margins = np.sqrt(precision * (1 - precision) / answers)
    reached = np.flatnonzero(hits / answers >= precision + margins)
    return int(reached[-1]) if len(reached) else None
