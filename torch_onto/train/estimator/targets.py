"""From the probabilities of all labels to answers in the form that ``y`` had."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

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

    def answers(self, parts: Iterable[np.ndarray], head: OntologyHead) -> Any:
        """``predict``, from the probabilities of all labels for some samples at a time."""
        answers = np.concatenate([self._answers(probabilities, head) for probabilities in parts])
        return pd.DataFrame(answers, columns=self.headings) if self.headings else answers

    def _answers(self, probabilities: np.ndarray, head: OntologyHead) -> np.ndarray:
        taxonomy = head.taxonomy
        if self.kind == "label":
            return np.array([label for [label] in head.decide(probabilities, one_label=True)])
        if self.kind == "matrix":
            chosen = taxonomy.encode_sparse(head.decide(probabilities))
            return self.columns(chosen.toarray().astype(int), taxonomy)
        # scikit-learn requires the answer to be the highest of predict_proba's columns.
        return self.values[self._of_classes(probabilities, taxonomy).argmax(axis=1)]

    def _of_classes(self, probabilities: np.ndarray, taxonomy: Taxonomy) -> np.ndarray:
        columns, unmixing = _unmixing(self, taxonomy)
        own = (
            probabilities.take(columns, axis=1)
            if unmixing is None
            else (unmixing @ probabilities.T).T
        )
        own = own.clip(min=1e-30, out=own)
        return np.divide(own, own.sum(axis=1, keepdims=True), out=own)


@lru_cache(maxsize=8)
def _unmixing(form: TargetForm, taxonomy: Taxonomy) -> tuple[np.ndarray, sp.csr_array | None]:
    """The classes' columns, and the matrix from all labels to them if those are not enough.

    A label's probability includes those of the classes below it, which are taken out. Classes that
    are spellings of one label share it.
    """
    columns = taxonomy.indices(form.labels)
    labels, positions, spellings = np.unique(columns, return_inverse=True, return_counts=True)
    if len(labels) == len(columns) and not taxonomy.heights[labels].any():
        return columns, None
    chosen = sp.eye_array(len(taxonomy), format="csr")[labels]
    above = (taxonomy.complete(chosen) == 1)[:, labels] - sp.eye_array(len(labels))
    inverse = term = chosen.T
    while (term := -term @ above).nnz:
        inverse = inverse + term
    return columns, sp.csc_array(inverse / spellings, dtype=np.float32)[:, positions].T
