"""How well a model does on labelled samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from .._devices import Device
from ..metrics import average_precision, hierarchical_f1
from ..train.split import group_numbers
from .calibration import LEAST_SAMPLES, Calibration, Candidates, Decided, Trial
from .predictor import Predictor
from .samples import Samples

REPORTED_PRECISIONS = np.array([0.9, 0.95, 0.99])
_MOST_SCORES, _FOLDS = 2**25, 10


class Acceptance(NamedTuple):
    """What comes of asking for a precision."""

    answered: float
    """The share of the samples that get a label."""
    at_leaf: float
    """The share that get a leaf."""
    right: float
    """The share of those labels that are right, or NaN if there are none."""


@dataclass(frozen=True)
class Evaluation:
    """A predictor's answers for some ``rows`` of the samples, beside their true labels."""

    predictor: Predictor
    samples: Samples
    rows: np.ndarray
    candidates: Candidates
    scores: np.ndarray
    """``[ranked, labels]``."""
    ranked: np.ndarray
    """The positions in ``rows`` whose scores are kept. That is all, unless they are very many."""
    trained_on: sp.csr_array | None = None
    """The training targets, if these samples were held out from them."""
    baselines: dict[str, sp.csr_array] = field(default_factory=dict)
    """The answers of plainer methods, by name."""
    further: Sequence[Trial] = ()
    """Trials on other samples, which help to calibrate."""

    @classmethod
    def of(cls, predictor: Predictor, samples: Samples, rows: Any, device: Device) -> Self:
        """``rows`` must rise."""
        ranked = thinned(np.arange(len(rows)), len(predictor.taxonomy))
        is_ranked, candidates, scores, start = np.isin(range(len(rows)), ranked), [], [], 0
        for part in predictor.scored(samples, rows, device):
            candidates.append(predictor.candidates(part))
            scores.append(part.scores[is_ranked[start : (start := start + len(part.scores))]])
        joined = Candidates.joined(candidates)
        return cls(predictor, samples, np.asarray(rows), joined, np.vstack(scores), ranked)

    @property
    def ids(self) -> list[str]:
        return [self.samples.ids[row] for row in self.rows]

    @cached_property
    def y(self) -> sp.csr_array:
        return self.samples.targets[self.rows]

    @property
    def trial(self) -> Trial:
        return Trial(self.candidates, self.y, self.samples.related[self.rows])

    @cached_property
    def answers(self) -> list[list[str]]:
        return self.named(self.candidates.marks)

    @cached_property
    def truths(self) -> list[list[str]]:
        return self.named(self.y == 1)

    @cached_property
    def confidences(self) -> list[list[float]] | None:
        decided = self._decided(None)
        return decided and decided.confidences

    def accuracies(self, marks: sp.csr_array) -> dict[str, float]:
        """The share of right answers on each level, among the samples with a label there."""
        wrong, depths, found = self._wrong(marks), self.predictor.taxonomy.depths, {}
        for depth in range(depths.max() + 1):
            unseen, is_own = self._unseen[:, depth], (depths == depth).astype(int)
            counted = ((self.y == 1) @ is_own > 0) | unseen
            if is_own.sum() > 1 and counted.any():
                is_right = (wrong @ is_own == 0) & ~unseen
                found[f"accuracy at level {depth + 1}"] = is_right[counted].mean().item()
        whole = (wrong.sum(axis=1) == 0) & ~self._unseen.any(1)
        return found | {"accuracy": whole.mean().item()}

    @cached_property
    def acceptance(self) -> dict[float, Acceptance]:
        """By precision. Empty if there is no calibration."""
        taxonomy, found = self.predictor.taxonomy, {}
        for precision in REPORTED_PRECISIONS.tolist():
            if decided := self._decided(precision):
                given = taxonomy.marks(decided.labels) == 1
                hits, known = (given * (self.y == 1)).sum(), (given > (self.y < 0)).sum()
                shares = (
                    (own.sum(axis=1) > 0).mean() for own in (given, given[:, taxonomy.leaves])
                )
                found[precision] = Acceptance(
                    *map(float, [*shares, hits / known if known else np.nan])
                )
        return found

    @cached_property
    def per_label(self) -> dict[str, np.ndarray]:
        """Columns with a row for each label. NaN is what these samples cannot tell."""
        present, chosen = self.y == 1, self.candidates.marks > (self.y < 0)
        hits, claims, truths = (m.sum(axis=0) for m in (chosen * present, chosen, present))
        thresholds = self.predictor.thresholds
        with np.errstate(invalid="ignore"):
            return {
                "samples": truths,
                "average precision": self._precision[2],
                "precision": hits / claims,
                "recall": hits / truths,
                "F1": np.where(truths > 0, 2 * hits / (claims + truths), np.nan),
            } | ({} if thresholds is None else {"threshold": thresholds.values})

    @cached_property
    def summary(self) -> dict[str, Any]:
        overall = hierarchical_f1(self.candidates.marks, self.y, self.predictor.taxonomy)
        counts = {"samples": len(self.rows)}
        if unseen := int(self._unseen.any(1).sum()):
            counts["with unseen labels"] = unseen
        if len(self.ranked) < len(self.rows):
            counts["in average precision"] = len(self.ranked)
        figures = {
            "micro average precision": self._precision[0],
            "macro average precision": self._precision[1],
            "hierarchical precision": overall.precision,
            "hierarchical recall": overall.recall,
            "hierarchical F1": overall.f1,
            **self.accuracies(self.candidates.marks),
            **{f"answered, {p:.0%} precise": own.answered for p, own in self.acceptance.items()},
        }
        return counts | {name: None if np.isnan(own) else own for name, own in figures.items()}

    def label_rows(self) -> list[list[str]]:
        taxonomy = self.predictor.taxonomy
        columns = [[shown(value) for value in own.tolist()] for own in self.per_label.values()]
        rows = zip(taxonomy.labels, taxonomy.names, *columns, strict=True)
        return [["label", "name", *self.per_label], *map(list, rows)]

    def named(self, marks: sp.csr_array) -> list[list[str]]:
        taxonomy = self.predictor.taxonomy
        labels = taxonomy.labels
        return [[labels[i] for i in own] for own in taxonomy.implied.lowest(marks).tolil().rows]

    def _wrong(self, marks: sp.csr_array) -> sp.csr_array:
        return ((marks > (self.y < 0)) != (self.y == 1)).astype(int)

    @cached_property
    def _unseen(self) -> np.ndarray:
        """``[rows, levels + 1]``: where the true label is one that the model has never had."""
        taxonomy = self.predictor.taxonomy
        unseen = np.zeros((len(self.rows), taxonomy.depths.max() + 2), dtype=bool)
        for place, row in enumerate(self.rows.tolist()):
            for path in self.samples.unseen.get(row, ()):
                own = self.y[[place]] == 1
                known = {
                    (taxonomy.depths[i], taxonomy.name(taxonomy.labels[i])) for i in own.indices
                }
                first = next((d for d, name in enumerate(path) if (d, name) not in known), 0)
                unseen[place, first : len(path)] = True
        return unseen

    @cached_property
    def _calibrations(self) -> list[tuple[np.ndarray, Calibration]]:
        """Masks of rows, each with a calibration that those rows had no part in."""
        count = len(self.rows) + sum(len(own.groups) for own in self.further)
        if self.trained_on is None or count < LEAST_SAMPLES:
            own = self.predictor.calibration
            return [] if own is None else [(np.ones(len(self.rows), dtype=bool), own)]
        groups = group_numbers(self.trial.groups, len(self.rows))
        folds = (groups if groups.any() else np.arange(len(groups))) % _FOLDS

        def fitted(rest: np.ndarray) -> Calibration:
            trial = Trial.joined([self.trial.some(rest), *self.further])
            return Calibration.fit(trial, self.predictor.taxonomy, REPORTED_PRECISIONS)

        return [(folds == fold, fitted(folds != fold)) for fold in np.unique(folds)]

    def _decided(self, precision: float | None) -> Decided | None:
        if not self._calibrations:
            return None
        by_row: dict[int, Any] = {}
        for mask, own in self._calibrations:
            cuts = precision and own.cuts[np.searchsorted(own.precisions, precision)]
            decided: Any = own.decide(self.candidates.some(mask), cuts)
            by_row |= dict(zip(np.flatnonzero(mask), zip(*decided, strict=True), strict=True))
        return Decided(*map(list, zip(*(by_row[row] for row in sorted(by_row)), strict=True)))

    @cached_property
    def _precision(self) -> tuple[float, float, np.ndarray]:
        try:
            score = average_precision(self.scores, self.y[self.ranked])
        except ValueError:  # So few samples that no label has both a positive and a negative.
            return np.nan, np.nan, np.full(self.y.shape[1], np.nan)
        return score.micro, score.macro, score.per_label


def thinned(rows: Any, labels: int) -> np.ndarray:
    """As many of the rows, at random and in order, as can have all their scores in memory."""
    return np.sort(np.random.default_rng(0).permutation(rows)[: max(1, _MOST_SCORES // labels)])


def shown(value: Any) -> str:
    """A figure as a table shows it. What is not known is empty."""
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.3f}"
    return "" if value is None else str(value)
