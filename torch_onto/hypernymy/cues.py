"""The signs that a label is a term's parent."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .._arrays import from_columns
from .._messages import quoted
from ..taxonomy import Taxonomy
from ..text.encoders import unit_vectors
from ..text.pairs import label_term
from ..text.terms import singulars
from .evidence import Evidence
from .features import ModelScores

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
        self.words = _stems(self.terms)
        self.labels_by_words: dict[tuple[str, ...], list[int]] = {}
        for label, words in enumerate(self.words[: self.size]):
            self.labels_by_words.setdefault(words, []).append(label)
        self.ends = [
            np.unique([(w or ("",))[end] for w in self.words], return_inverse=True)[1]
            for end in (-1, 0)
        ]
        self.bags = self._bags()

    def __call__(self, queries: np.ndarray) -> np.ndarray:
        """``[queries, labels, cues]``."""
        others = queries[:, None] != np.arange(self.size)
        similarity = self.vectors[queries] @ self.vectors[: self.size].T
        children = others @ self.parents
        has_children = children > 0

        def over_children(values: np.ndarray) -> np.ndarray:
            return (values * others) @ self.parents

        def vote(temperature: float) -> np.ndarray:
            shares = softmax(np.where(others, similarity, -1) / temperature, axis=1)
            return np.log(over_children(shares) + 0.003)

        ends, longest, within = self._spans(queries)
        last, first = (ids[queries, None] == ids[: self.size] for ids in self.ends)
        shared = (self.bags[queries] @ self.bags[: self.size].T).toarray()
        meetings = self._counts(self.evidence.meetings, queries)
        cues = [
            similarity,
            np.log1p(np.where(others, -similarity, 1).argsort(1).argsort(1)),
            over_children(similarity - similarity.mean(1, keepdims=True)) / np.maximum(children, 1),
            vote(0.1),
            vote(0.04),
            np.where(
                self.parents.sum(1) > 0, similarity @ normalize(self.parents, "l1").T, similarity
            ),
            has_children,
            np.log1p(children),
            ends,
            longest,
            within,
            shared == self.bags[queries].sum(1)[:, None],
            np.log1p(over_children(last)),
            np.log1p(over_children(first)),
            np.log1p(meetings),
            np.log1p(self._counts(self.evidence.statements, queries)),
            np.log1p(self._counts(self.evidence.statements.T, queries)),
            over_children(meetings > 0)
            / np.sqrt(np.maximum(children, 1) * (1 + (meetings > 0).sum(1, keepdims=True))),
            self._model_probabilities(queries),
        ]
        return np.stack(cues, axis=-1, dtype=np.float32)

    def _spans(self, queries: np.ndarray) -> np.ndarray:
        """Whether each label ends the term, is the longest that does, and lies anywhere in it."""
        found = np.zeros((3, len(queries), self.size), dtype=bool)
        for row, query in enumerate(queries):
            words = self.words[query]
            for start, stop in combinations(range(min(len(words), 12) + 1), 2):
                if stop - start < len(words) and (
                    labels := self.labels_by_words.get(words[-12:][start:stop])
                ):
                    is_end = stop == min(len(words), 12)
                    found[:, row, labels] |= np.array(
                        [[is_end], [is_end and not found[0, row].any()], [True]]
                    )
        return found

    def _bags(self) -> sp.csr_array:
        ids: dict[str, int] = {}
        rows = [[ids.setdefault(word, len(ids)) for word in words] for words in self.words]
        return from_columns(rows, len(ids)).astype(np.int32)

    def _counts(self, matrix: sp.sparray, queries: np.ndarray) -> np.ndarray:
        return matrix[self.evidence_rows[queries]][:, self.evidence_rows[: self.size]].toarray()

    def _model_probabilities(self, queries: np.ndarray) -> np.ndarray:
        if self.model is None:
            return np.zeros((len(queries), self.size))
        hyponyms = [self.terms[query] for query in queries]
        return np.log1p(1000 * np.exp(self.model.table(self.terms[: self.size], hyponyms)))


def _stems(terms: list[str]) -> list[tuple[str, ...]]:
    """Each term's words, in the singular if that is among the words too."""
    words = {word for term in terms for word in term.split() if word.isalnum()}
    stems = {word: next(filter(words.__contains__, singulars(word)), word) for word in words}
    return [tuple(stems[word] for word in term.split() if word in stems) for term in terms]
