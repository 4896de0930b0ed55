"""How well a model does on labelled samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..metrics import average_precision, hierarchical_f1
from .predictor import Predictor


@dataclass(frozen=True)
class Evaluation:
    """A predictor's scores ``[samples, labels]`` beside the true targets ``y``."""

    predictor: Predictor
    ids: list[str]
    scores: np.ndarray
    y: sp.csr_array
    trained_on: sp.csr_array | None = None
    """The training targets, if these samples were held out from them."""

    @cached_property
    def answers(self) -> list[list[str]]:
        return self.predictor.decode(self.scores)

    @cached_property
    def per_label(self) -> dict[str, np.ndarray]:
        """Columns with a row for each label. NaN is what these samples cannot tell."""
        present = self.y == 1
        chosen = self.predictor.taxonomy.encode_sparse(self.answers) > (self.y < 0)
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
        overall = hierarchical_f1(self.answers, self.y, self.predictor.taxonomy)
        figures = {
            "micro average precision": self._precision[0],
            "macro average precision": self._precision[1],
            "hierarchical precision": overall.precision,
            "hierarchical recall": overall.recall,
            "hierarchical F1": overall.f1,
        }
        known = {name: None if np.isnan(value) else value for name, value in figures.items()}
        return {"samples": len(self.ids), **known}

    def label_rows(self) -> list[list[str]]:
        taxonomy = self.predictor.taxonomy
        columns = [[shown(value) for value in own.tolist()] for own in self.per_label.values()]
        rows = zip(taxonomy.labels, taxonomy.names, *columns, strict=True)
        return [["label", "name", *self.per_label], *map(list, rows)]

    @cached_property
    def _precision(self) -> tuple[float, float, np.ndarray]:
        try:
            score = average_precision(self.scores, self.y)
        except ValueError:  # So few samples that no label has both a positive and a negative.
            return np.nan, np.nan, np.full(self.y.shape[1], np.nan)
        return score.micro, score.macro, score.per_label


def shown(value: Any) -> str:
    """A figure as a table shows it. What is not known is empty."""
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.3f}"
    return "" if value is None else str(value)
