"""How well hidden leaves are put back into their taxonomy."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.stats import rankdata

from ..taxonomy import Taxonomy
from ..text.encoders import DEFAULT_ENCODER, load_encoder, unit_vectors
from ..text.extraction import Texts
from ..text.pairs import label_term
from .evidence import Evidence
from .growth import suggest_parents


def placement_ranks(
    taxonomy: Taxonomy,
    texts: Texts | Evidence | None = None,
    *,
    share: float = 0.2,
    seed: int = 0,
    encoder: Any = DEFAULT_ENCODER,
    embedding: Any = None,
) -> dict[str, float]:
    """Remove a random ``share`` of the leaves, and rank all other labels as parents of each.

    Args:
        taxonomy: The hidden leaves' descriptions serve as their definitions.
        texts: As for :func:`suggest_parents`.
        share: Of the leaves.
        seed: For the draw.
        encoder: As for :func:`suggest_parents`.
        embedding: As for :func:`suggest_parents`. No pair that it learned from may hold a leaf.

    Returns:
        The mean reciprocal rank of the first true parent, for :func:`suggest_parents` and three
        baselines. Labels that the suffix baseline cannot tell apart go by their number of children;
        other ties share their mean rank.
    """
    labels, names = taxonomy.labels, taxonomy.names
    taken = Counter(
        [*names, *(label for label, name in zip(labels, names, strict=True) if label != name)]
    )
    leaves = [labels[i] for i in taxonomy.leaves if taxonomy.depths[i] and taken[names[i]] == 1]
    hidden = np.random.default_rng(seed).permutation(leaves)[: round(share * len(leaves))].tolist()
    if not hidden:
        raise ValueError(f"A share of {share} of {len(leaves)} leaves is none. Hide more.")
    rest, new = taxonomy.remove(hidden), list(map(taxonomy.name, hidden))
    encoder = load_encoder(encoder)

    described = dict(zip(labels, taxonomy.descriptions, strict=True))
    definitions = {name: described[leaf] for name, leaf in zip(new, hidden, strict=True)}
    ours = np.zeros((len(new), len(rest)))
    ranked = suggest_parents(
        rest, new, texts, definitions=definitions, top=None, encoder=encoder, embedding=embedding
    )
    for row, suggestions in zip(ours, ranked.values(), strict=True):
        row[rest.indices([each.parent for each in suggestions])] = [
            each.score for each in suggestions
        ]
    terms, candidates = (list(map(label_term, side)) for side in (new, rest.names))
    vectors = [unit_vectors(encoder, side) for side in (terms, candidates)]
    children = np.broadcast_to(rest.parent_matrix.sum(0), ours.shape)
    endings = np.array(
        [[len(c) * f" {term}".endswith(f" {c}") for c in candidates] for term in terms]
    )
    methods = {
        "suggest_parents": ours,
        "nearest": vectors[0] @ vectors[1].T,
        "suffix": endings * len(rest) + children,
        "most-children": children,
    }
    is_parent = rest.marks(map(taxonomy.parents, hidden)).toarray()
    return {
        method: float(np.mean((is_parent / rankdata(-scores, axis=1)).max(1)))
        for method, scores in methods.items()
    }
