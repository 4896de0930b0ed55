"""The signs that a label is a term's parent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .._messages import quoted
from ..taxonomy import Taxonomy
from ..text.encoders import unit_vectors
from ..text.pairs import label_term
from .evidence import Evidence
from .model_scores import ModelScores
from .wording import Wording

PRIOR_WEIGHTS = {
    "similarity": 5.0,
    "similarity rank": -0.3,
    "mean similarity of children": 3.0,
    "vote of similar children": 0.7,
    "vote of very similar children": 0.1,
    "similarity of parents": 1.5,
    "has children": 0.8,
    "number of children": 0.3,
    "ends the term": 0.3,
    "longest that ends the term": 1.3,
    "within the term": 0.9,
    "holds the term": -0.7,
    "children with the same last word": 0.4,
    "children with the same first word": -0.3,
    "meetings": 0.5,
    "statements": 1.5,
    "opposite statements": -0.4,
    "meetings with children": 3.0,
    "model's probability": 0.0,
}
"""Each cue's weight before a taxonomy has taught any, so a small taxonomy stays near these.

They are about the mean of those that five others teach: see docs/growing.md.
"""


class Cues:
    """Scores the labels as parents of any of ``[*labels, *terms]``, given by position.

    A label is scored as if it were new: it does not count among its parents' children.
    """

    def __init__(
        self,
        taxonomy: Taxonomy,
        terms: Sequence[str],
        encoder: Any,
        evidence: Evidence,
        embedding: Any,
    ) -> None:
        names, self.size = [*taxonomy.names, *terms], len(taxonomy)
        self.terms = [label_term(name) for name in names]
        codes = [name for name, term in zip(names, self.terms, strict=True) if not term]
        if 2 * len(codes) > len(names) or not all(self.terms[self.size :]):
            raise ValueError(
                f"Placing terms needs names in words, not {quoted(codes[::-1], most=3)}. A "
                "taxonomy of codes takes them from Taxonomy.read(path, names=...)."
            )
        self.vectors = unit_vectors(encoder, self.terms)
        self.parents = taxonomy.parent_matrix.astype(np.float32)
        self.evidence, self.evidence_rows = evidence, evidence.rows(names)
        self.model = None if embedding is None else ModelScores(embedding)
        self.wording = Wording(self.terms, self.size)

    def __call__(self, queries: np.ndarray) -> np.ndarray:
        """``[queries, labels, cues]``, in the order of ``PRIOR_WEIGHTS``."""
        others = queries[:, None] != np.arange(self.size)
        similarity = self.vectors[queries] @ self.vectors[: self.size].T
        children = others @ self.parents

        def over_children(values: np.ndarray) -> np.ndarray:
            return (values * others) @ self.parents

        def vote(temperature: float) -> np.ndarray:
            shares = softmax(np.where(others, similarity, -1) / temperature, axis=1)
            return np.log(over_children(shares) + 0.003)

        centred = similarity - similarity.mean(1, keepdims=True)
        of_parents = similarity @ normalize(self.parents, "l1").T
        ends, longest, within = self.wording.spans(queries)
        meetings = self._counts(self.evidence.meetings, queries)
        met = meetings > 0
        cues = {
            "similarity": similarity,
            "similarity rank": np.log1p(np.where(others, -similarity, 1).argsort(1).argsort(1)),
            "mean similarity of children": over_children(centred) / children.clip(1),
            "vote of similar children": vote(0.1),
            "vote of very similar children": vote(0.04),
            "similarity of parents": np.where(self.parents.sum(1) > 0, of_parents, similarity),
            "has children": children > 0,
            "number of children": np.log1p(children),
            "ends the term": ends,
            "longest that ends the term": longest,
            "within the term": within,
            "holds the term": self.wording.holds(queries),
            "children with the same last word": np.log1p(
                over_children(self.wording.share(queries, -1))
            ),
            "children with the same first word": np.log1p(
                over_children(self.wording.share(queries, 0))
            ),
            "meetings": np.log1p(meetings),
            "statements": np.log1p(self._counts(self.evidence.statements, queries)),
            "opposite statements": np.log1p(self._counts(self.evidence.statements.T, queries)),
            "meetings with children": over_children(met)
            / np.sqrt(children.clip(1) * (1 + met.sum(1, keepdims=True))),
            "model's probability": self._model_probabilities(queries),
        }
        return np.stack([cues[name] for name in PRIOR_WEIGHTS], axis=-1, dtype=np.float32)

    def _counts(self, matrix: sp.sparray, queries: np.ndarray) -> np.ndarray:
        return matrix[self.evidence_rows[queries]][:, self.evidence_rows[: self.size]].toarray()

    def _model_probabilities(self, queries: np.ndarray) -> np.ndarray:
        if self.model is None:
            return np.zeros((len(queries), self.size))
        hyponyms = [self.terms[query] for query in queries]
        return np.log1p(1000 * np.exp(self.model.table(self.terms[: self.size], hyponyms)))
