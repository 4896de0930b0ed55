"""Where new terms belong in a taxonomy, and which of its edges look wrong."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.preprocessing import normalize

from .._arrays import from_columns
from .._messages import quoted
from ..taxonomy import Taxonomy
from ..taxonomy.dag import CycleError, neighbours
from ..text.encoders import DEFAULT_ENCODER, load_encoder
from ..text.extraction import Texts
from .cues import PRIOR_WEIGHTS, Cues
from .evidence import Evidence

_CELLS = 2**21
"""How many pairs of a term and a label are held at once."""


class Suggestion(NamedTuple):
    parent: str
    child: str
    score: float
    """The parent's probability among all the labels, were the child new."""
    sentences: list[str]


class Review(NamedTuple):
    missing: list[Suggestion]
    """Edges to a likely parent that is not an ancestor yet, the likeliest first."""
    doubtful: list[Suggestion]
    """Existing edges that nothing supports, the least likely first."""


def suggest_parents(
    taxonomy: Taxonomy,
    terms: Iterable[str],
    texts: Texts | Evidence | None = None,
    *,
    top: int | None = 5,
    encoder: Any = DEFAULT_ENCODER,
    embedding: Any = None,
) -> dict[str, list[Suggestion]]:
    """Each new term's likeliest parents, with the sentences in which the two meet.

    The ranking is learned from the taxonomy itself, by placing its own leaves.

    Args:
        texts: Files or folders of English text, or the :class:`Evidence` from them.
        top: How many parents for each term. None ranks every label.
        encoder: A sentence encoder: its hub name, its folder, or any object with ``encode(texts)``.
        embedding: A trained ``DynamicWeightingEmbedding``, whose probabilities then count too. It
            must not have been trained on this taxonomy's own pairs, or it is trusted too much.
    """
    if isinstance(terms, str):
        raise TypeError(f'terms must be a list, such as ["{terms}"], not one string.')
    if top is not None and top < 1:
        raise ValueError(f"top must be at least 1, or None, but is {top}.")
    new, known = list(dict.fromkeys(terms)), {*taxonomy, *taxonomy.names}
    if present := [term for term in new if term in known]:
        raise ValueError(f"The taxonomy already has {quoted(present)}. Give only new terms.")
    ranker = _Ranker(taxonomy, new, texts, encoder, embedding)
    rows = ranker.probabilities(len(taxonomy) + np.arange(len(new)))
    return {
        term: [
            ranker.suggestion(parent, term, term, row)
            for parent in np.argsort(-row, kind="stable")[:top]
        ]
        for term, row in zip(new, rows, strict=True)
    }


def review_edges(
    taxonomy: Taxonomy,
    texts: Texts | Evidence | None = None,
    *,
    encoder: Any = DEFAULT_ENCODER,
    embedding: Any = None,
    likely: float = 0.5,
    unlikely: float = 0.01,
) -> Review:
    """Place each label as if it were new, and compare with where it is.

    A parent of probability ``likely`` or more is missing if it is no ancestor. An edge is doubtful
    if its parent, with the labels below that, has ``unlikely`` or less. The other arguments are as
    for :func:`suggest_parents`.
    """
    ranker, review = _Ranker(taxonomy, [], texts, encoder, embedding), Review([], [])
    lineage = taxonomy.possible.up(taxonomy.marks(taxonomy))
    below = lineage.T.tocsr()
    for column, row in enumerate(ranker.probabilities(np.arange(len(taxonomy)))):
        label, name, ancestors = (
            ranker.labels[column],
            ranker.names[column],
            neighbours(lineage, column),
        )
        for parent in set(np.flatnonzero(row >= likely).tolist()) - set(ancestors):
            review.missing.append(ranker.suggestion(parent, label, name, row))
        for parent in neighbours(taxonomy.parent_matrix, column):
            if row[neighbours(below, parent)].sum() <= unlikely:
                review.doubtful.append(ranker.suggestion(parent, label, name, row))
    review.missing.sort(key=lambda suggestion: -suggestion.score)
    review.doubtful.sort(key=lambda suggestion: suggestion.score)
    return review


def accept(taxonomy: Taxonomy, suggestions: Iterable[Suggestion]) -> Taxonomy:
    """The taxonomy with these edges. One that would close a cycle is left out, with a warning."""
    ordered = sorted(suggestions, key=lambda suggestion: -suggestion.score)
    try:
        return taxonomy.extend(suggestion[:2] for suggestion in ordered)
    except CycleError:
        pass
    for parent, child, *_ in ordered:
        try:
            taxonomy = taxonomy.extend([(parent, child)])
        except CycleError:
            warnings.warn(
                f'"{child}" is not put under "{parent}", which is below it.', stacklevel=2
            )
    return taxonomy


class _Ranker:
    """A softmax over the labels, of a weighted sum of cues."""

    def __init__(
        self, taxonomy: Taxonomy, terms: Sequence[str], texts: Any, encoder: Any, embedding: Any
    ) -> None:
        self.taxonomy, self.labels, self.names = taxonomy, taxonomy.labels, taxonomy.names
        encoder = load_encoder(encoder)
        self.evidence = (
            texts if isinstance(texts, Evidence) else Evidence(texts, [*self.names, *terms])
        )
        self.cues = Cues(taxonomy, terms, encoder, self.evidence, embedding)
        self.batch = max(_CELLS // len(taxonomy), 16)
        placed = np.setdiff1d(taxonomy.leaves, taxonomy.roots)
        examples = np.random.default_rng(0).permutation(placed)[: self.batch]
        self.weights = np.array(list(PRIOR_WEIGHTS.values()))
        if len(examples):
            self.weights = self._fitted(examples)

    def probabilities(self, queries: np.ndarray) -> Iterator[np.ndarray]:
        for start in range(0, len(queries), self.batch):
            part = queries[start : start + self.batch]
            allowed = self._allowed(part)
            scores = np.where(allowed, self.cues(part) @ self.weights, -1e9)
            yield from softmax(scores, axis=1) * allowed

    def suggestion(self, parent: int, child: str, name: str, row: np.ndarray) -> Suggestion:
        sentences = self.evidence.sentences(self.names[parent], name)
        return Suggestion(self.labels[parent], child, float(row[parent]), sentences)

    def _allowed(self, queries: np.ndarray) -> np.ndarray:
        """No label can go under itself, or under what is below it."""
        own = [[query] if query < len(self.labels) else [] for query in queries.tolist()]
        return ~self.taxonomy.possible.down(from_columns(own, len(self.labels))).toarray()

    def _fitted(self, leaves: np.ndarray) -> np.ndarray:
        cues, prior = self.cues(leaves), self.weights
        barred = np.where(self._allowed(leaves), 0, -1e9).astype(np.float32)
        truth = normalize(self.taxonomy.parent_matrix[leaves].astype(np.float32), "l1").toarray()
        flat = cues.reshape(-1, len(prior))

        def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(
                (flat @ weights.astype(np.float32)).reshape(truth.shape) + barred, axis=1
            )
            loss = -(truth * logs).sum(dtype=float) + np.square(weights - prior).sum() / 2
            return loss, (np.exp(logs) - truth).ravel() @ flat + weights - prior

        return minimize(
            loss_and_gradient, prior, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}
        ).x
