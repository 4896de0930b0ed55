"""From the probabilities of all labels to answers in the form that ``y`` had."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse.linalg import spsolve

from ...nn import OntologyHead
from ...taxonomy import Taxonomy


@dataclass(frozen=True, eq=False)
class TargetForm:
    """The form that ``y`` had, and that answers take.

    ``"classes"`` is one of ``values`` for each sample, and ``"levels"`` one of its rows.
    ``"label"`` is any one of the taxonomy's labels. ``"matrix"`` is 0 or 1 for each of ``values``.
    """

    kind: Literal["classes", "levels", "label", "matrix"]
    values: np.ndarray
    labels: list[str]
    """The taxonomy's label for each of ``values``."""
    headings: list[Any] | None = None
    """Those of the data frame, if ``y`` was one."""

    @classmethod
    def of_all_labels(cls, taxonomy: Taxonomy, *, one_label: bool) -> "TargetForm":
        return cls("label" if one_label else "matrix", np.array(taxonomy.labels), taxonomy.labels)

    def columns(self, probabilities: np.ndarray, taxonomy: Taxonomy) -> np.ndarray:
        """``predict_proba``, from the probabilities of all labels."""
        if self.kind == "classes":
            return self._of_classes(probabilities, taxonomy)
        if self.kind == "matrix" and self.headings:
            return probabilities[:, taxonomy.indices(self.labels)]
        return probabilities

    def answers(self, probabilities: np.ndarray, head: OntologyHead) -> Any:
        """``predict``, from the probabilities of all labels."""
        taxonomy = head.taxonomy
        if self.kind == "label":
            return np.array([label for [label] in head.decide(probabilities, one_label=True)])
        if self.kind == "matrix":
            chosen = taxonomy.encode_sparse(head.decide(probabilities))
            answers = self.columns(chosen.toarray().astype(int), taxonomy)
        else:  # scikit-learn requires the answer to be the highest of predict_proba's columns.
            answers = self.values[self._of_classes(probabilities, taxonomy).argmax(axis=1)]
        return pd.DataFrame(answers, columns=self.headings) if self.headings else answers

    def _of_classes(self, probabilities: np.ndarray, taxonomy: Taxonomy) -> np.ndarray:
        """A label's probability includes those of the classes below it, which are taken out."""
        labels, positions, spellings = np.unique(
            self.labels, return_inverse=True, return_counts=True
        )
        columns = taxonomy.indices(labels.tolist())
        own = probabilities[:, columns]
        if taxonomy.heights[columns].any():
            implies = taxonomy.encode_sparse(labels.tolist())[:, columns].astype(own.dtype)
            own = spsolve(implies.T, own.T).T.reshape(own.shape)
        own = (own.clip(min=1e-30) / spellings.astype(own.dtype))[:, positions]
        return own / own.sum(axis=1, keepdims=True)
