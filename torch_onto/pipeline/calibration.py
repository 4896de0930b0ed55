"""How likely each answer is to be right, and which answers keep a given precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit, logit

from .._messages import option
from ..metrics.inputs import count_at_least
from ..taxonomy import Taxonomy
from ..train.split import group_numbers

LEAST_SAMPLES = 20
PRECISIONS = np.append(np.arange(500, 990, 5), np.arange(990, 1000)) / 1000
"""Those that have cuts. A request between two of them gets the higher."""
_TOLERANCE, _STANDARD_ERRORS = 0.01, 1.645
"""A cut must show, with 95% confidence, that it misses its precision by no more than a point."""
_UNUSUAL, _UNFAMILIAR = 0.05, 0.01
"""Where fewer held-out samples are as far from the training data, confidence falls, then ends."""
_RANKS = np.linspace(0, 1, 201)
_SMALLEST = 1e-6


class Candidates(NamedTuple):
    """The labels that samples may be given: each plain answer, and the labels above it.

    This is all that is kept of their scores, so its size does not grow with the taxonomy's.
    """

    marks: sp.csr_array
    """Boolean ``[samples, labels]``. Its entries are the candidates."""
    evidence: np.ndarray
    """``[candidates, 3]``: the logit, and the logs of its best rival's score and of its count."""
    similarity: np.ndarray
    """``[samples]``: how like the training data each is. NaN if that is not known."""

    @classmethod
    def of(
        cls, scores: np.ndarray, answers: Any, taxonomy: Taxonomy, counts: Any, similarity: Any
    ) -> Self:
        """``counts`` are each label's training examples."""
        marks = taxonomy.encode_sparse(answers)
        rows, labels = marks.nonzero()
        own, rivals = scores[rows, labels].astype(float), np.zeros(len(rows))
        for depth in np.unique(depths := taxonomy.depths[labels]):
            level = np.pad(scores[:, taxonomy.depths == depth], [(0, 0), (1, 0)])
            here = depths == depth
            second, best = np.partition(level, -2)[rows[here], -2:].T
            rivals[here] = np.where(own[here] < best, best, second)
        logits = logit(own.clip(_SMALLEST, 1 - _SMALLEST))
        evidence = np.column_stack([logits, np.log(rivals + _SMALLEST), np.log1p(counts[labels])])
        return cls(marks, evidence, similarity)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        marks, evidence, similarity = zip(*parts, strict=True)
        return cls(sp.vstack(marks, format="csr"), np.vstack(evidence), np.concatenate(similarity))

    def some(self, samples: np.ndarray) -> "Candidates":
        """Those of the samples in a boolean mask."""
        entries = samples[self.marks.nonzero()[0]]
        return Candidates(self.marks[samples], self.evidence[entries], self.similarity[samples])


class Trial(NamedTuple):
    """A model's candidates for samples that it never saw, with their targets and their groups."""

    candidates: Candidates
    y: sp.csr_array
    groups: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Trial"]) -> Self:
        candidates, y, groups = zip(*parts, strict=True)
        return cls(
            Candidates.joined(candidates), sp.vstack(y, format="csr"), np.concatenate(groups)
        )

    def some(self, samples: np.ndarray) -> "Trial":
        return Trial(self.candidates.some(samples), self.y[samples], self.groups[samples])


class Decided(NamedTuple):
    """Each sample's labels, and a confidence for each of them if the model is calibrated."""

    labels: list[list[str]]
    confidences: list[list[float]] | None


@dataclass(frozen=True, eq=False)
class Calibration:
    """What held-out samples showed about a model's answers.

    The confidence is a logistic regression on a candidate's evidence and on its sample's
    familiarity, which starts from the model's own probability.

    Args:
        taxonomy: The labels.
        weights: ``[2, 5]``: the regression for leaves, and that for the other labels.
        similarities: Evenly spaced quantiles of the samples' similarity to the training data.
        universal: ``[labels]``: whether all samples had the label, so that it is no answer.
        precisions: Rising precisions.
        cuts: ``[precisions, 2]``: the least confidence for a leaf, and for a label above.
        samples: How many samples it was fitted on.
    """

    taxonomy: Taxonomy
    weights: np.ndarray
    similarities: np.ndarray
    universal: np.ndarray
    precisions: np.ndarray
    cuts: np.ndarray
    samples: int

    @classmethod
    def fit(cls, trial: Trial, taxonomy: Taxonomy, precisions: Any = PRECISIONS) -> Self:
        candidates, y, groups = trial
        rows, labels = candidates.marks.nonzero()
        truth = y[rows, labels] if len(rows) else np.zeros(0)
        similarities = np.quantile(candidates.similarity, _RANKS)
        universal = ((y == 1).sum(axis=0) == y.shape[0]) & (taxonomy.heights > 0)
        known, is_leaf = (truth >= 0) & ~universal[labels], taxonomy.heights[labels] == 0
        features = _features(candidates, similarities)
        kinds = known & is_leaf, known & ~is_leaf
        weights = np.array([_regression(features[own], truth[own]) for own in kinds])

        ladder = _Ladder.of(candidates, taxonomy, weights, similarities)
        lowest = known & (ladder.highest_below.max(0) < 0)
        owners = group_numbers(groups, y.shape[0])[rows]
        effect = _design_effect((truth - ladder.confidence)[lowest], owners[lowest])
        cuts = np.array([ladder.cuts(truth == 1, known, each, effect) for each in precisions])
        return cls(taxonomy, weights, similarities, universal, precisions, cuts, y.shape[0])

    def cuts_at(self, precision: float) -> np.ndarray:
        """The two cuts, or an error if no answer can be given so precisely."""
        if not PRECISIONS[0] <= precision < 1:
            raise ValueError(
                f"{option('precision')} must be at least 0.5 and below 1, but is {precision}."
            )
        is_reached = np.isfinite(self.cuts).any(1)
        if (usable := is_reached & (self.precisions >= precision)).any():
            return self.cuts[usable.argmax()]
        most = self.precisions[is_reached].max(initial=0).item()
        raise ValueError(
            f"The {self.samples:,} held-out samples of this model do not show that any of its "
            f"answers reach a precision of {precision}. Train on more labelled samples"
            + (f", or pass {option('precision', most)} or less." if most else ".")
        )

    def decide(self, candidates: Candidates, cuts: Any = None) -> Decided:
        """The deepest candidates that reach the cuts, or without them the plain answers."""
        ladder = _Ladder.of(candidates, self.taxonomy, self.weights, self.similarities)
        rows, labels = candidates.marks.nonzero()
        if cuts is None:
            given = ladder.highest_below.max(0) < 0
        else:
            given = ladder.given(*cuts) & ~self.universal[labels]
        names = np.array(self.taxonomy.labels, dtype=object)[labels[given]].tolist()
        ends = np.searchsorted(rows[given], np.arange(candidates.marks.shape[0] + 1)).tolist()
        columns: Any = names, ladder.confidence[given].tolist()
        return Decided(*([own[start:stop] for start, stop in pairwise(ends)] for own in columns))


class _Ladder(NamedTuple):
    """The candidates' confidences, with what is needed to step up from one to its parent."""

    confidence: np.ndarray
    is_leaf: np.ndarray
    highest_below: np.ndarray
    """``[2, candidates]``: the top confidence of the leaves below, and of other labels; or -1."""

    @classmethod
    def of(cls, candidates: Candidates, taxonomy: Taxonomy, weights: Any, quantiles: Any) -> Self:
        rows, labels = candidates.marks.nonzero()
        is_inner = (taxonomy.heights[labels] > 0).astype(int)
        logits = (_features(candidates, quantiles) * weights[is_inner]).sum(1)
        ranks = _ranks(candidates.similarity, quantiles)[rows]
        # Held-out samples are never foreign, so the regression cannot learn this doubt.
        doubt = 2 * np.log(ranks.clip(_UNFAMILIAR, _UNUSUAL) / _UNUSUAL)
        confidence = np.where(ranks < _UNFAMILIAR, 0, expit(logits + doubt))

        lower, ancestors = taxonomy.implied.up(taxonomy.implied.parents[labels]).nonzero()
        starts = rows.astype(np.int64) * len(taxonomy)
        upper = np.searchsorted(starts + labels, starts[lower] + ancestors)
        np.maximum.at(confidence, upper, confidence[lower])  # No parent is less sure than a child.
        highest_below = np.full((2, len(rows)), -1.0)
        np.maximum.at(highest_below, (is_inner[lower], upper), confidence[lower])
        return cls(confidence, is_inner == 0, highest_below)

    def given(self, leaf_cut: float, parent_cut: float) -> np.ndarray:
        is_open = (self.highest_below[0] < leaf_cut) & (self.highest_below[1] < parent_cut)
        return is_open & (self.confidence >= np.where(self.is_leaf, leaf_cut, parent_cut))

    def cuts(self, right: Any, known: Any, precision: float, effect: float) -> tuple[float, float]:
        """As many leaves as keep the precision, and then as many parents as keep it themselves."""

        def lowest_cut(among: np.ndarray, earlier: np.ndarray) -> float:
            def given_at_each_cut(own: np.ndarray, weights: Any = None) -> np.ndarray:
                displaced = count_at_least(self.highest_below[1][own], cuts, weights)
                return count_at_least(self.confidence[own], cuts, weights) - displaced

            cuts = np.unique(self.confidence[among & (self.confidence > 0)])
            hits, answers = given_at_each_cut(among & right), given_at_each_cut(among)
            # Among so many cuts, one is lucky. The confidences themselves must agree with it.
            hits = np.minimum(hits, given_at_each_cut(among, self.confidence[among]))
            in_all = (answers + earlier.sum()).clip(1)
            bound = _lower_bound((hits + right[earlier].sum()) / in_all, in_all / effect)
            holds = (hits >= precision * answers) & (bound >= precision - _TOLERANCE)
            return cuts[holds].min(initial=np.inf)

        leaves = known & self.is_leaf
        leaf_cut = lowest_cut(leaves, np.zeros_like(leaves))
        parents = known & ~self.is_leaf & (self.highest_below[0] < leaf_cut)
        return leaf_cut, lowest_cut(parents, leaves & (self.confidence >= leaf_cut))


def _ranks(similarity: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """The share of the held-out samples that were no more like the training data."""
    ranks = np.interp(similarity + _SMALLEST, quantiles, _RANKS)
    return np.nan_to_num(ranks, nan=1)


def _features(candidates: Candidates, quantiles: np.ndarray) -> np.ndarray:
    ranks = _ranks(candidates.similarity, quantiles)[candidates.marks.nonzero()[0]]
    return np.column_stack([candidates.evidence, np.log(ranks + _UNFAMILIAR), np.ones(len(ranks))])


def _regression(features: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Logistic weights, under a prior that the first feature is the true logit."""
    prior = np.eye(features.shape[1])[0]
    if not len(right):
        return prior
    means = np.append(features[:, :-1].mean(0), 0)
    centred = features - means

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features[:, 0] + centred @ change
        value = (np.logaddexp(0, logits) - right * logits).sum() + change @ change
        return value, centred.T @ (expit(logits) - right) + 2 * change

    change = minimize(loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B").x
    change[-1] -= means @ change
    return prior + change


def _design_effect(residuals: np.ndarray, groups: np.ndarray) -> float:
    """How many answers are worth one independent answer, since those of a group err together."""
    together = np.square(np.bincount(groups, residuals)).sum()
    return max(1.0, together / (np.square(residuals).sum() + _SMALLEST))


def _lower_bound(share: np.ndarray, count: np.ndarray) -> np.ndarray:
    """That of Wilson's score interval."""
    extra = _STANDARD_ERRORS**2 / count
    margin = np.sqrt(extra * share * (1 - share) + extra**2 / 4)
    return (share + extra / 2 - margin) / (1 + extra)
