"""From probabilities to answers, with a threshold for each label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._arrays import to_csr
from ..taxonomy import Taxonomy
from ..taxonomy.semantics import checked_probabilities
from .inputs import scores_and_masks

type Rule = Callable[[np.ndarray, np.ndarray], int | None]
"""Given the hits and the answers at each falling threshold, the position of the best one."""


@dataclass(frozen=True, eq=False)
class Thresholds:
    """One threshold for each label. Infinity means that the label is never given by itself.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog"]})
        >>> scores, y = [[0.9, 0.3], [0.8, 0.1], [0.1, 0.0]], [[1, 1], [1, 0], [0, 0]]
        >>> Thresholds.tune(scores, y, tax, min_positives=1).decode([[0.9, 0.25], [0.7, 0.1]])
        [['dog'], ['animal']]
    """

    taxonomy: Taxonomy
    values: np.ndarray
    unmeasured: list[str]
    """The labels with too few positives for a threshold of their own. They share one."""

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
        """Choose thresholds on validation data, from probabilities ``[samples, labels]``.

        By default each maximizes its label's F1. With ``precision``, each is the lowest at which
        the label's answers reach it, by one standard error. Levels are then tuned from the deepest
        up, each on the samples where nothing below is sure enough, so that an answer that backs
        off to a parent is as precise as any other. Rare labels then share a threshold by level.
        """
        if precision is not None and not 0 < precision < 1:
            raise ValueError(f"precision must be above 0 and below 1, but is {precision}.")
        values, present, known = scores_and_masks(scores, y)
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
        """Boolean ``[..., labels]``: the labels that reach their thresholds, and all they imply."""
        values = checked_probabilities(self.taxonomy, scores, "predict")
        chosen = to_csr(values.reshape(-1, len(self.values)) >= self.values).astype(bool)
        return self.taxonomy.implied.up(chosen).toarray().reshape(values.shape)

    def decode(self, scores: Any) -> list[Any]:
        """Each sample's most specific labels: a parent, where no child is sure enough."""
        return self.taxonomy.decode(scores, threshold=self.values)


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
