"""The signs that a label is a term's parent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .._arrays import to_numpy
from .._messages import option, quoted
from ..taxonomy import Taxonomy
from ..text.encoders import unit_vectors
from ..text.pairs import label_term
from .evidence import Evidence
from .wording import Wording

OUTSIDE_CUES = {
    "meetings": 0.5,
    "statements": 1.5,
    "opposite statements": -0.4,
    "meetings with children": 3.0,
    "network's probability": 0.0,
}
PRIOR_WEIGHTS = {
    "similarity": 3.0,
    "vote of descendants": 0.32,
    "vote of the nearest descendants": 0.21,
    "similarity, with definitions": 3.1,
    "vote of descendants, with definitions": 0.58,
    "vote of the nearest descendants, with definitions": 0.22,
    "similarity to the predicted parent": 2.6,
    "similarity of children": 2.8,
    "similarity of path": 5.0,
    "has children": 0.18,
    "descendants": -0.34,
    "leaf children": 0.75,
    "spelling": 1.6,
    "spelling of parents": 1.1,
    "spelling of children": 0.36,
    "words in the term": -0.31,
    "words in the definition": 1.15,
    "holds the term": -2.0,
    "ends the term": 1.25,
    "named in the definition": 2.95,
    "descendants named in the definition": -1.05,
    "children with the same first word": 1.6,
    "children with the same last word": 0.25,
    **OUTSIDE_CUES,
}
"""Each cue's weight before a taxonomy has taught any. docs/growing.md says where they come from."""

type Table = dict[str, np.ndarray]


class Cues:
    """Describes each label as a parent of any of ``[*labels, *terms]``, given by position.

    ``definitions`` has a string, which may be empty, for each of those too.
    """

    def __init__(
        self,
        taxonomy: Taxonomy,
        terms: Sequence[str],
        definitions: Sequence[str],
        encoder: Any,
        evidence: Evidence,
        embedding: Any,
    ) -> None:
        names, self.size = [*taxonomy.names, *terms], len(taxonomy)
        self.terms = [label_term(name) for name in names]
        codes = [name for name, term in zip(names, self.terms, strict=True) if not term]
        if 2 * len(codes) > len(names) or not all(self.terms[self.size :]):
            raise ValueError(
                f"Placing terms needs names in words, not {quoted(codes[::-1], most=3)}. Give a "
                f"taxonomy of codes its names with {option('names')} when you read or convert it."
            )
        self.names = unit_vectors(encoder, self.terms)
        self.meanings = self.names.copy()
        if defined := [row for row, text in enumerate(definitions) if text]:
            texts = [f"{self.terms[row]}: {definitions[row]}" for row in defined]
            self.meanings[defined] = unit_vectors(encoder, texts)
        self.parents = taxonomy.parent_matrix.astype(np.float32)
        self.lineage = taxonomy.possible.up(taxonomy.marks(taxonomy)).astype(np.float32)
        self.mean_of_parents = normalize(self.parents, "l1")
        self.centre = self.names[: self.size].mean(0)
        self.both = np.hstack([self.names, self.meanings])[: self.size] / 2**0.5
        identity = np.eye(self.both.shape[1], dtype=np.float32)
        self.whitened = self.both @ np.linalg.inv(self.both.T @ self.both + identity)
        self.evidence, self.evidence_rows = evidence, evidence.rows(names)
        self.embedding, self.wording = embedding, Wording(self.terms, definitions, self.size)

    def __call__(self, queries: np.ndarray, visible: np.ndarray, defined: np.ndarray) -> np.ndarray:
        """``[cues, queries, labels]``, in the order of ``PRIOR_WEIGHTS``.

        Args:
            visible: ``[queries, labels]``. Each query sees a taxonomy of these labels alone.
            defined: ``[queries]``: whether the query's definition may be used.
        """
        children = visible @ self.parents
        names, labels = self.names[queries], self.names[: self.size]
        meanings = np.where(defined[:, None], self.meanings[queries], names)
        by_name = self._similarities(names @ labels.T, visible)
        by_meaning = self._similarities(meanings @ self.meanings[: self.size].T, visible)
        similarity = by_name["similarity"]
        centred = (similarity - similarity.mean(1, keepdims=True)) * visible
        both = np.hstack([names, meanings]) / 2**0.5
        paths = normalize(normalize(self.lineage @ labels) - self.centre)
        cues = {
            **by_name,
            # As differences, these are zero wherever there is no definition.
            **{f"{cue}, with definitions": by_meaning[cue] - by_name[cue] for cue in by_name},
            "similarity to the predicted parent": self._regression(queries, both, visible),
            "similarity of children": centred @ self.parents / children.clip(1),
            "similarity of path": normalize(meanings - self.centre) @ paths.T,
            "has children": children > 0,
            "descendants": np.log1p(visible @ self.lineage),
            "leaf children": np.log1p((visible & (children == 0)) @ self.parents),
            **self._words(queries, visible, defined, children),
            **self._text(queries, visible, children),
            "network's probability": self._network(queries),
        }
        return np.stack([cues[name] for name in PRIOR_WEIGHTS], dtype=np.float32)

    def _similarities(self, similarity: np.ndarray, visible: np.ndarray) -> Table:
        """The similarity itself, and the votes that similar labels pass up the graph."""
        seen = np.where(visible, similarity, np.float32(-2))
        near, nearest = softmax(seen / 0.1, axis=1), softmax(seen / 0.04, axis=1)
        return {
            "similarity": similarity,
            "vote of descendants": np.log(near @ self.lineage + 0.003),
            "vote of the nearest descendants": np.log(nearest @ self.lineage + 0.003),
        }

    def _regression(self, queries: np.ndarray, x: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """A ridge regression from labels to their parents. A label is left out of its own."""
        weights, leverage = x @ self.whitened.T, np.vecdot(self.whitened, self.both)
        rows = np.flatnonzero(queries < self.size)
        own = queries[rows]
        correction = weights[rows, own] / (1 - leverage[own])
        weights[rows] += correction[:, None] * (self.both[own] @ self.whitened.T)
        weights *= visible
        labels = normalize(self.names[: self.size] - self.centre)
        return normalize(weights @ (self.mean_of_parents @ labels)) @ labels.T

    def _words(
        self, queries: np.ndarray, visible: np.ndarray, defined: np.ndarray, children: np.ndarray
    ) -> Table:
        spelling = self.wording.spelling(queries) * visible
        covered = self.wording.covered(queries, np.zeros_like(defined))
        mentioned = self.wording.mentioned(queries) * (visible & defined[:, None])
        first, last = (self.wording.share(queries, end) & visible for end in (0, -1))
        return {
            "spelling": spelling,
            "spelling of parents": spelling @ self.mean_of_parents.T,
            "spelling of children": np.sqrt(np.sqrt(np.square(spelling**2) @ self.parents)),
            "words in the term": covered,
            "words in the definition": self.wording.covered(queries, defined) - covered,
            "holds the term": self.wording.holds(queries),
            "ends the term": self.wording.ends(queries),
            "named in the definition": mentioned,
            "descendants named in the definition": np.log1p((mentioned > 0) @ self.lineage),
            "children with the same first word": first @ self.parents / (children + 1),
            "children with the same last word": last @ self.parents / (children + 1),
        }

    def _text(self, queries: np.ndarray, visible: np.ndarray, children: np.ndarray) -> Table:
        rows, columns = self.evidence_rows[queries], self.evidence_rows[: self.size]
        counts = self.evidence.meetings, self.evidence.statements, self.evidence.statements.T
        meetings, statements, opposite = (
            part[rows][:, columns].log1p().toarray() for part in counts
        )
        met = (meetings > 0) & visible
        spread = np.sqrt(children.clip(1) * (1 + met.sum(1, keepdims=True, dtype=np.float32)))
        return {
            "meetings": meetings,
            "statements": statements,
            "opposite statements": opposite,
            "meetings with children": met @ self.parents / spread,
        }

    def _network(self, queries: np.ndarray) -> np.ndarray:
        if self.embedding is None:
            return np.zeros((len(queries), self.size), dtype=np.float32)
        h = self.embedding.embed([self.terms[query] for query in queries])
        columns = self.embedding.hypernym_columns(self.terms[: self.size])
        chances = self.embedding.log_probabilities(h)[:, columns].exp()
        return np.log1p(1000 * to_numpy(chances * (columns >= 0) * h.any(1, keepdim=True)))
