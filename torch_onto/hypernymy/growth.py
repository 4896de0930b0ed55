"""Where new terms belong in a taxonomy, and which of its edges look wrong."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._messages import quoted
from ..taxonomy import Taxonomy
from ..taxonomy.dag import CycleError, neighbours
from ..text.encoders import DEFAULT_ENCODER, load_encoder
from ..text.extraction import Texts
from .cues import Cues
from .evidence import Evidence
from .ranking import Ranker


class Suggestion(NamedTuple):
    """An edge that may belong in a taxonomy."""

    parent: str
    """A label."""
    child: str
    """A new term, or a label."""
    score: float
    """The probability that this is the child's parent, were the child new."""
    sentences: list[str]
    """Up to three in which the two meet, those that state is-a first."""
    nothing_fits: float = 0.0
    """The probability that the child belongs nowhere in the taxonomy."""


class Review(NamedTuple):
    """What :func:`review_edges` found."""

    missing: list[Suggestion]
    """Edges to a likely parent that is not an ancestor yet, the likeliest first."""
    doubtful: list[Suggestion]
    """Existing edges that nothing supports, the least likely first."""


def suggest_parents(
    taxonomy: Taxonomy,
    terms: Iterable[str],
    texts: Texts | Evidence | None = None,
    *,
    definitions: Mapping[str, str] | None = None,
    top: int | None = 5,
    encoder: Any = DEFAULT_ENCODER,
    embedding: Any = None,
) -> dict[str, list[Suggestion]]:
    """Rank the labels as parents of each new term.

    The ranking is learned from the taxonomy itself, by placing its own leaves.

    Args:
        taxonomy: Its names must be words. Its descriptions serve as the labels' definitions.
        terms: The new terms.
        texts: Files or folders of English text, or the :class:`Evidence` from them.
        definitions: A sentence for any of the terms, and for any label by its id or name.
        top: How many parents for each term. None ranks every label.
        encoder: A sentence encoder: its hub name, its folder, or any object with ``encode(texts)``.
        embedding: A trained ``DynamicWeightingEmbedding``, whose probabilities then count too. It
            must not have been trained on this taxonomy's own pairs, or it is trusted too much.

    Returns:
        Each term's suggestions, the likeliest first.

    Example:
        >>> drinks = {"tea": ["green tea", "oolong"], "wine": ["red wine", "sherry"]}
        >>> tax, definitions = Taxonomy.from_dict(drinks), {"kombucha": "a fermented tea"}
        >>> ranked = suggest_parents(tax, ["kombucha"], definitions=definitions)
        >>> ranked["kombucha"][0].parent
        'tea'
    """
    if isinstance(terms, str):
        raise TypeError(f'terms must be a list, such as ["{terms}"], not one string.')
    if top is not None and top < 1:
        raise ValueError(f"top must be at least 1, or None, but is {top}.")
    new, known = list(dict.fromkeys(terms)), {*taxonomy, *taxonomy.names}
    if present := [term for term in new if term in known]:
        raise ValueError(f"The taxonomy already has {quoted(present)}. Give only new terms.")
    if not new:
        return {}
    ranker, evidence = _ranker(taxonomy, new, texts, definitions, encoder, embedding)
    rows = ranker.probabilities(len(taxonomy) + np.arange(len(new)))
    labels, names = taxonomy.labels, taxonomy.names
    return {
        term: [
            Suggestion(
                labels[p], term, fits * float(row[p]), evidence.sentences(names[p], term), 1 - fits
            )
            for p in np.argsort(-row, kind="stable")[:top]
        ]
        for term, (row, fits) in zip(new, rows, strict=True)
    }


def review_edges(
    taxonomy: Taxonomy,
    texts: Texts | Evidence | None = None,
    *,
    definitions: Mapping[str, str] | None = None,
    encoder: Any = DEFAULT_ENCODER,
    embedding: Any = None,
    likely: float = 0.5,
    unlikely: float = 0.01,
) -> Review:
    """Place each label as if it were new, and compare with where it is.

    Args:
        taxonomy: As for :func:`suggest_parents`.
        texts: As for :func:`suggest_parents`.
        definitions: As for :func:`suggest_parents`.
        encoder: As for :func:`suggest_parents`.
        embedding: As for :func:`suggest_parents`.
        likely: A parent of this probability or more is missing, if it is no ancestor.
        unlikely: An edge is doubtful if its parent, with all below it, has this or less.

    Returns:
        The missing and the doubtful edges.
    """
    ranker, evidence = _ranker(taxonomy, [], texts, definitions, encoder, embedding)
    labels, names, review = taxonomy.labels, taxonomy.names, Review([], [])
    lineage, below = ranker.cues.lineage, ranker.cues.lineage.T.tocsr()

    def edge(parent: int, child: int, score: float) -> Suggestion:
        sentences = evidence.sentences(names[parent], names[child])
        return Suggestion(labels[parent], labels[child], float(score), sentences)

    for child, (row, _) in enumerate(ranker.probabilities(np.arange(len(taxonomy)))):
        for parent in set(np.flatnonzero(row >= likely).tolist()) - set(neighbours(lineage, child)):
            review.missing.append(edge(parent, child, row[parent]))
        for parent in neighbours(taxonomy.parent_matrix, child):
            if row[neighbours(below, parent)].sum() <= unlikely:
                review.doubtful.append(edge(parent, child, row[parent]))
    review.missing.sort(key=lambda suggestion: -suggestion.score)
    review.doubtful.sort(key=lambda suggestion: suggestion.score)
    return review


def accept(taxonomy: Taxonomy, suggestions: Iterable[Suggestion]) -> Taxonomy:
    """Add suggested edges. One that would close a cycle is left out, with a warning.

    Args:
        taxonomy: It is not changed.
        suggestions: The edges. Of those that form a cycle, the likelier are added first.

    Returns:
        The larger taxonomy.
    """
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


def _ranker(
    taxonomy: Taxonomy,
    terms: list[str],
    texts: Any,
    definitions: Mapping[str, str] | None,
    encoder: Any,
    embedding: Any,
) -> tuple[Ranker, Evidence]:
    given = {} if definitions is None else dict(definitions)
    names, labels = [*taxonomy.names, *terms], [*taxonomy, *terms]
    if given and given.keys().isdisjoint([*names, *labels]):
        raise ValueError(f"No definition is of a term or a label: they are of {quoted(given)}.")
    # A data frame marks a missing definition as NaN.
    given = {key: text.strip() for key, text in given.items() if isinstance(text, str)}
    entries = zip(labels, names, [*taxonomy.descriptions, *[""] * len(terms)], strict=True)
    meanings = [given.get(label) or given.get(name) or own for label, name, own in entries]
    encoder = load_encoder(encoder)
    evidence = texts if isinstance(texts, Evidence) else Evidence(texts, names)
    cues = Cues(taxonomy, terms, meanings, encoder, evidence, embedding)
    defined = np.mean([bool(text) for text in meanings[len(taxonomy) :]] or [True])
    return Ranker(taxonomy, cues, float(defined)), evidence
